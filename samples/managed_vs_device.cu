// A benchmark that finds managed memory far slower than cudaMalloc or Thrust. The managed case runs
// first, and so pays for the context. The fixed form makes the context before it starts the clock,
// and prefetches the managed pages.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <vector>

#include "runtime.cuh"

__global__ void transform(unsigned *values, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = mix(values[i], i);
}

static void launch_transform(unsigned *values, int count)
{
    transform<<<(count - 1) / 256 + 1, 256>>>(values, count);
    CHECK(cudaGetLastError());
}

static void fill(unsigned *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = 3u * i + 1;
}

static void prefetch(const void *memory, size_t bytes, bool to_device)
{
    int can_prefetch;
    CHECK(cudaDeviceGetAttribute(&can_prefetch, cudaDevAttrConcurrentManagedAccess, 0));
    if (!can_prefetch)
        return;
#if CUDART_VERSION >= 13000
    cudaMemLocation target = {to_device ? cudaMemLocationTypeDevice : cudaMemLocationTypeHost, 0};
    CHECK(cudaMemPrefetchAsync(memory, bytes, target, 0));
#else
    CHECK(cudaMemPrefetchAsync(memory, bytes, to_device ? 0 : cudaCpuDeviceId));
#endif
}

static unsigned with_managed(int count, bool prefetching)
{
    size_t bytes = count * sizeof(unsigned);
    unsigned *values;
    CHECK(cudaMallocManaged(&values, bytes));
    fill(values, count);
    if (prefetching)
        prefetch(values, bytes, true);
    launch_transform(values, count);
    if (prefetching)
        prefetch(values, bytes, false);
    CHECK(cudaDeviceSynchronize());
    unsigned sum = checksum(values, count);
    CHECK(cudaFree(values));
    return sum;
}

static unsigned with_device(int count)
{
    size_t bytes = count * sizeof(unsigned);
    std::vector<unsigned> values(count);
    unsigned *device_values;
    CHECK(cudaMalloc(&device_values, bytes));
    fill(values.data(), count);
    CHECK(cudaMemcpy(device_values, values.data(), bytes, cudaMemcpyHostToDevice));
    launch_transform(device_values, count);
    CHECK(cudaMemcpy(values.data(), device_values, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device_values));
    return checksum(values.data(), count);
}

static unsigned with_thrust(int count)
{
    std::vector<unsigned> values(count);
    fill(values.data(), count);
    thrust::device_vector<unsigned> device_values(values.begin(), values.end());
    launch_transform(thrust::raw_pointer_cast(device_values.data()), count);
    thrust::copy(device_values.begin(), device_values.end(), values.begin());
    return checksum(values.data(), count);
}

int main(int argc, char **argv)
{
    bool fixed = false;
    int count = 1 << 20;
    parse_options(argc, argv,
                  {{"--fixed", &fixed, "make the context first, and prefetch"},
                   {"--elements", &count, 1, "length of the array (1048576)"}});

    if (fixed)
        CHECK(cudaFree(nullptr));
    double start_ms = now_ms();
    unsigned managed_sum = with_managed(count, fixed);
    double managed_end_ms = now_ms();
    unsigned device_sum = with_device(count);
    double device_end_ms = now_ms();
    unsigned thrust_sum = with_thrust(count);
    double thrust_end_ms = now_ms();

    printf("managed: checksum %08x\n", managed_sum);
    printf("device: checksum %08x\n", device_sum);
    printf("thrust: checksum %08x\n", thrust_sum);
    print_timings({{"managed_ms", managed_end_ms - start_ms},
                   {"device_ms", device_end_ms - managed_end_ms},
                   {"thrust_ms", thrust_end_ms - device_end_ms},
                   {"steady_ms", thrust_end_ms - managed_end_ms}});
}
