// The same kernels, copies, memsets and graphs on every run, for comparing two profilers.
#include <vector>

#include "kernels.cuh"

constexpr size_t BUFFER_BYTES = 1 << 20;
constexpr int ROUNDS = 100;

int main()
{
    unsigned *state = new_state();
    cudaStream_t stream = new_stream(), copy_stream = new_stream();
    std::vector<char> pageable(BUFFER_BYTES);
    char *pinned, *first, *second;
    CHECK(cudaMallocHost(&pinned, BUFFER_BYTES));
    CHECK(cudaMalloc(&first, BUFFER_BYTES));
    CHECK(cudaMalloc(&second, BUFFER_BYTES));

    cudaGraphExec_t graph = capture_graph(stream, [&] {
        CHECK(cudaMemcpyAsync(second, pinned, BUFFER_BYTES, cudaMemcpyHostToDevice, stream));
        for (int i = 0; i < 8; i++)
            work<<<1, 1, 0, stream>>>(state, 20);
    });

    for (int round = 1; round <= ROUNDS; round++) {
        size_t bytes = BUFFER_BYTES / ROUNDS * round;
        CHECK(cudaMemsetAsync(first, round, bytes, copy_stream));
        CHECK(cudaMemcpyAsync(first, pinned, bytes, cudaMemcpyHostToDevice, copy_stream));
        for (int i = 0; i < 10; i++)
            work<<<1, 1, 0, stream>>>(state, 10 * i);
        CHECK(cudaGraphLaunch(graph, stream));
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaMemcpy(second, first, bytes, cudaMemcpyDeviceToDevice));
        CHECK(cudaMemcpy(pageable.data(), second, bytes, cudaMemcpyDeviceToHost));
    }
    print_state(state);
}
