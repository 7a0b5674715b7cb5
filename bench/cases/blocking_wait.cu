// A thread that sleeps on short kernels wakes long after each has ended. The fixed form spins.
#include "kernels.cuh"

int main(int argc, char **argv)
{
    bool fixed = false;
    parse_options(argc, argv, {{"--fixed", &fixed, "spin while waiting"}});
    CHECK(cudaSetDeviceFlags(fixed ? cudaDeviceScheduleSpin : cudaDeviceScheduleBlockingSync));
    unsigned *state = new_state();
    cudaStream_t stream = new_stream();

    double start_ms = now_ms();
    for (int step = 0; step < 1500; step++) {
        work<<<1, 1, 0, stream>>>(state, 140);
        CHECK(cudaStreamSynchronize(stream));
    }
    double steady_ms = now_ms() - start_ms;

    print_state(state);
    print_timings({{"steady_ms", steady_ms}});
}
