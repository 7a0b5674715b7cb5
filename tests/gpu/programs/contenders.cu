// One thread launches and synchronises, first alone and then beside a contender. From its two
// rates it knows how much time the contender cost it, with no help from a profiler.
#include <atomic>
#include <map>
#include <string>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

#include "kernels.cuh"

constexpr size_t BUFFER_BYTES = 9 << 20;
constexpr unsigned LONG_KERNEL_US = 5000;

static unsigned *state;
static cudaStream_t contender_stream;

static void only_sleep()
{
    sleep_ms(1);
}

static void run_kernel()
{
    work<<<1, 1, 0, contender_stream>>>(state, LONG_KERNEL_US);
    CHECK(cudaStreamSynchronize(contender_stream));
}

static void allocate_device()
{
    void *buffer;
    CHECK(cudaMalloc(&buffer, BUFFER_BYTES));
    CHECK(cudaFree(buffer));
}

static void free_while_busy()
{
    void *scratch;
    CHECK(cudaMalloc(&scratch, BUFFER_BYTES));
    work<<<1, 1, 0, contender_stream>>>(state, LONG_KERNEL_US);
    CHECK(cudaFree(scratch));
}

static void allocate_pinned()
{
    void *buffer;
    CHECK(cudaMallocHost(&buffer, BUFFER_BYTES));
    CHECK(cudaFreeHost(buffer));
}

struct Rate {
    double iterations = 0;
    double duration_ms = 0;
};

static Rate launch_for(double duration_ms, cudaStream_t stream)
{
    Rate rate;
    for (double start_ms = now_ms(); rate.duration_ms < duration_ms; rate.iterations++) {
        empty<<<1, 1, 0, stream>>>();
        CHECK(cudaStreamSynchronize(stream));
        rate.duration_ms = now_ms() - start_ms;
    }
    return rate;
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> contenders = {
        {"sleep", only_sleep},          {"kernels", run_kernel},     {"device", allocate_device},
        {"busy-free", free_while_busy}, {"pinned", allocate_pinned},
    };
    const char *name = "device";
    int duration_ms = 500;
    parse_options(argc, argv,
                  {{"--contender", &name, "sleep, kernels, device, busy-free or pinned (device)"},
                   {"--ms", &duration_ms, 1, "how long to contend (500)"}});
    if (!contenders.count(name)) {
        fprintf(stderr, "no contender is called %s: see --help\n", name);
        return 2;
    }

    state = new_state();
    contender_stream = new_stream();
    cudaStream_t stream = new_stream();
    launch_for(20, stream);
    Rate alone = launch_for(80, stream);

    std::atomic<bool> done{false};
    std::thread contender([&done, contend = contenders.at(name)] {
        while (!done)
            contend();
    });
    Rate beside = launch_for(duration_ms, stream);
    done = true;
    contender.join();

    double needed_ms = beside.iterations * alone.duration_ms / alone.iterations;
    print_timings({{"steady_ms", beside.duration_ms},
                   {"lost_ms", beside.duration_ms - needed_ms},
                   {"iterations", beside.iterations},
                   {"launcher_tid", double(syscall(SYS_gettid))}});
}
