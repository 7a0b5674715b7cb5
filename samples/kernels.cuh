// Stand-in kernels and streams for the GPU tests and benchmarks.
#ifndef CUWHY_SAMPLES_KERNELS_CUH
#define CUWHY_SAMPLES_KERNELS_CUH

#include "runtime.cuh"

__global__ void empty()
{
}

// Takes a known time, then updates one word. Launch it with one thread.
__global__ void work(unsigned *state, unsigned duration_us)
{
    busy_for_us(duration_us);
    *state = mix(*state, duration_us + 1);
}

// A stream that the legacy default stream does not wait for.
inline cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

// A zeroed word for `work`. Running that kernel here keeps its loading out of the timed part.
inline unsigned *new_state()
{
    unsigned *state;
    CHECK(cudaFree(nullptr));
    CHECK(cudaMalloc(&state, sizeof *state));
    CHECK(cudaMemset(state, 0, sizeof *state));
    work<<<1, 1>>>(state, 0);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    return state;
}

inline void print_state(const unsigned *state)
{
    unsigned value;
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&value, state, sizeof value, cudaMemcpyDeviceToHost));
    printf("checksum %08x\n", value);
}

// Returns a graph of what `enqueue` puts on the stream.
template <typename Enqueue>
cudaGraphExec_t capture_graph(cudaStream_t stream, Enqueue enqueue)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    enqueue();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return executable;
}

#endif
