// A server captures and instantiates the same graph for each request. The fixed form keeps it.
#include "kernels.cuh"

static cudaGraphExec_t build_model(unsigned *state, cudaStream_t stream)
{
    return capture_graph(stream, [&] {
        for (int layer = 0; layer < 30; layer++)
            work<<<1, 1, 0, stream>>>(state, 10 + layer % 5);
    });
}

int main(int argc, char **argv)
{
    bool fixed = false;
    parse_options(argc, argv, {{"--fixed", &fixed, "build the graph once"}});
    unsigned *state = new_state();
    cudaStream_t stream = new_stream();

    double start_ms = now_ms();
    cudaGraphExec_t kept = fixed ? build_model(state, stream) : nullptr;
    for (int request = 0; request < 400; request++) {
        cudaGraphExec_t model = kept ? kept : build_model(state, stream);
        CHECK(cudaGraphLaunch(model, stream));
        CHECK(cudaStreamSynchronize(stream));
        if (!kept)
            CHECK(cudaGraphExecDestroy(model));
    }
    double steady_ms = now_ms() - start_ms;

    print_state(state);
    print_timings({{"steady_ms", steady_ms}});
}
