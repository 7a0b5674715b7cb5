// Large uploads from pageable memory go through the driver's staging buffer. The fixed form pins
// the source.
#include <vector>

#include "kernels.cuh"

constexpr size_t BATCH_BYTES = 64 << 20;

int main(int argc, char **argv)
{
    bool fixed = false;
    parse_options(argc, argv, {{"--fixed", &fixed, "pin the host buffer"}});
    std::vector<char> batch(BATCH_BYTES, 1);
    unsigned *state = new_state();
    cudaStream_t stream = new_stream();
    void *device_batch;
    CHECK(cudaMalloc(&device_batch, BATCH_BYTES));
    if (fixed)
        CHECK(cudaHostRegister(batch.data(), BATCH_BYTES, cudaHostRegisterDefault));

    double start_ms = now_ms();
    for (int step = 0; step < 40; step++) {
        CHECK(cudaMemcpyAsync(device_batch, batch.data(), BATCH_BYTES, cudaMemcpyDefault, stream));
        work<<<1, 1, 0, stream>>>(state, 1000);
        CHECK(cudaStreamSynchronize(stream));
    }
    double steady_ms = now_ms() - start_ms;

    if (fixed)
        CHECK(cudaHostUnregister(batch.data()));
    print_state(state);
    print_timings({{"steady_ms", steady_ms}});
}
