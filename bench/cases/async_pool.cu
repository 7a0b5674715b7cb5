// cudaMallocAsync's pool gives its memory back at each synchronise, unless its release threshold is
// raised. The fixed form raises it.
#include <cstdint>

#include "kernels.cuh"

int main(int argc, char **argv)
{
    bool fixed = false;
    parse_options(argc, argv, {{"--fixed", &fixed, "raise the release threshold"}});
    unsigned *state = new_state();
    cudaStream_t stream = new_stream();
    cudaMemPool_t pool;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    uint64_t threshold = UINT64_MAX;
    if (fixed)
        CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));

    double start_ms = now_ms();
    for (int step = 0; step < 200; step++) {
        void *scratch;
        CHECK(cudaMallocAsync(&scratch, 96 << 20, stream));
        work<<<1, 1, 0, stream>>>(state, 500);
        CHECK(cudaFreeAsync(scratch, stream));
        CHECK(cudaStreamSynchronize(stream));
    }
    double steady_ms = now_ms() - start_ms;

    print_state(state);
    print_timings({{"steady_ms", steady_ms}});
}
