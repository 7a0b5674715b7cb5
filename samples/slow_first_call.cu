// A program whose first calls take seconds: the driver starts, a context is made, and the kernel's
// module, which holds PTX only, is compiled unless the JIT cache has it. The fixed form launches
// the same kernel from a module with machine code.
#include "runtime.cuh"

// Both come from slow_first_call_kernel.cu.
__global__ void scramble(unsigned *digests);
__global__ void scramble_precompiled(unsigned *digests);

constexpr int BLOCKS = 16;
constexpr int THREADS = 64;

int main(int argc, char **argv)
{
    bool fixed = false;
    parse_options(argc, argv, {{"--fixed", &fixed, "use the module that has machine code"}});

    unsigned digests[BLOCKS * THREADS];
    unsigned *device_digests;
    double start_ms = now_ms();
    CHECK(cudaMalloc(&device_digests, sizeof digests));
    double allocated_ms = now_ms();
    if (fixed)
        scramble_precompiled<<<BLOCKS, THREADS>>>(device_digests);
    else
        scramble<<<BLOCKS, THREADS>>>(device_digests);
    double launched_ms = now_ms();
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(digests, device_digests, sizeof digests, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device_digests));

    printf("checksum %08x\n", checksum(digests, BLOCKS * THREADS));
    print_timings({{"first_calls_ms", launched_ms - start_ms},
                   {"first_malloc_ms", allocated_ms - start_ms},
                   {"first_launch_ms", launched_ms - allocated_ms},
                   {"steady_ms", now_ms() - launched_ms}});
}
