// Thrust allocates and frees scratch memory in every sort. The fixed form lends it one block.
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include "kernels.cuh"

constexpr int KEYS = 1 << 19;
constexpr int SORTS = 400;

__global__ void shuffle(unsigned *keys, unsigned round)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    keys[i] = mix(i, round);
}

// Serves one allocation at a time, which is what a sort of plain keys makes.
struct Scratch {
    using value_type = char;

    char *allocate(size_t bytes)
    {
        if (bytes > capacity) {
            CHECK(cudaFree(block));
            CHECK(cudaMalloc(&block, bytes));
            capacity = bytes;
        }
        return block;
    }

    void deallocate(char *, size_t)
    {
    }

    char *block = nullptr;
    size_t capacity = 0;
};

int main(int argc, char **argv)
{
    bool fixed = false;
    parse_options(argc, argv, {{"--fixed", &fixed, "keep the scratch memory"}});
    unsigned *keys;
    CHECK(cudaFree(nullptr));
    CHECK(cudaMalloc(&keys, KEYS * sizeof *keys));

    Scratch scratch;
    double start_ms = 0;
    for (int round = 0; round <= SORTS; round++) {
        shuffle<<<KEYS / 256, 256>>>(keys, round);
        if (fixed)
            thrust::sort(thrust::cuda::par(scratch), keys, keys + KEYS);
        else
            thrust::sort(thrust::device, keys, keys + KEYS);
        if (round == 0) // It loaded the kernels.
            start_ms = now_ms();
    }
    double steady_ms = now_ms() - start_ms;

    print_state(keys + KEYS / 2);
    print_timings({{"steady_ms", steady_ms}});
}
