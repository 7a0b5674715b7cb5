// A thread launches a kernel for the first time while a long kernel runs. Its code cannot run until
// that has ended, nor can a third thread's work. The fixed form loads the kernel at start-up.
#include <thread>

#include "kernels.cuh"

constexpr int JOBS = 150;
constexpr unsigned JOB_US = 2000;

__global__ void compress(unsigned *state)
{
    busy_for_us(JOB_US);
    *state = mix(*state, 7);
}

static void simulate(unsigned *state, cudaStream_t stream)
{
    sleep_ms(30);
    work<<<1, 1, 0, stream>>>(state, JOBS * JOB_US);
    CHECK(cudaStreamSynchronize(stream));
}

static void archive(unsigned *state, cudaStream_t stream)
{
    sleep_ms(50);
    for (int job = 0; job < JOBS; job++) {
        compress<<<1, 1, 0, stream>>>(state);
        CHECK(cudaStreamSynchronize(stream));
    }
}

static void serve(unsigned *state, cudaStream_t stream)
{
    for (int job = 0; job < JOBS; job++) {
        work<<<1, 1, 0, stream>>>(state, JOB_US);
        CHECK(cudaStreamSynchronize(stream));
    }
}

int main(int argc, char **argv)
{
    bool fixed = false;
    parse_options(argc, argv, {{"--fixed", &fixed, "load every kernel at start-up"}});
    unsigned *states[] = {new_state(), new_state(), new_state()};
    cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
    cudaFuncAttributes attributes;
    if (fixed)
        CHECK(cudaFuncGetAttributes(&attributes, compress));

    double start_ms = now_ms();
    std::thread simulator(simulate, states[0], streams[0]);
    std::thread archiver(archive, states[1], streams[1]);
    serve(states[2], streams[2]);
    simulator.join();
    archiver.join();
    double steady_ms = now_ms() - start_ms;

    for (unsigned *state : states)
        print_state(state);
    print_timings({{"steady_ms", steady_ms}});
}
