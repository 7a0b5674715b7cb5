// Device functions that the samples, GPU tests and benchmarks share.
#ifndef CUWHY_SAMPLES_DEVICE_CUH
#define CUWHY_SAMPLES_DEVICE_CUH

// Stands in for arithmetic. Whole numbers make every result the same on every GPU.
__host__ __device__ inline unsigned mix(unsigned value, unsigned salt)
{
    value = (value ^ salt) * 2654435761u;
    return value ^ (value >> 15);
}

__device__ inline unsigned long long device_now_ns()
{
    unsigned long long now_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    return now_ns;
}

// Stands in for work that takes a known time, whatever the GPU and its clocks.
__device__ inline void busy_for_us(unsigned duration_us)
{
    unsigned long long end_ns = device_now_ns() + duration_us * 1000ull;
    while (device_now_ns() < end_ns)
        continue;
}

#endif
