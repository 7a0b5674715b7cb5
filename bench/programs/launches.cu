// The native workloads of bench/overhead. With --turns it is a worker, as bench/turns.py describes;
// otherwise it launches and synchronises --count times.
#include <atomic>
#include <pthread.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#include "kernels.cuh"

constexpr int LAUNCHES_A_BATCH = 200;
constexpr int REPLAYS_A_BATCH = 20;
constexpr int GRAPH_NODES = 100;

// The launching threads live as long as the process, since a tracer pays once for each new thread.
static struct {
    pthread_barrier_t barrier;
    double deadline_ms;
    std::atomic<long> steps;
} turn;

static int run_batch(cudaStream_t stream, cudaGraphExec_t graph)
{
    int steps = graph ? REPLAYS_A_BATCH : LAUNCHES_A_BATCH;
    for (int i = 0; i < steps; i++) {
        if (graph)
            CHECK(cudaGraphLaunch(graph, stream));
        else
            empty<<<1, 1, 0, stream>>>();
    }
    CHECK(cudaStreamSynchronize(stream));
    return steps;
}

static void take_part(cudaStream_t stream, cudaGraphExec_t graph)
{
    pthread_barrier_wait(&turn.barrier);
    do
        turn.steps += run_batch(stream, graph);
    while (now_ms() < turn.deadline_ms);
    CHECK(cudaGetLastError());
    pthread_barrier_wait(&turn.barrier);
}

static double time_step_ns(double duration_ms, cudaStream_t stream, cudaGraphExec_t graph)
{
    double start_ms = now_ms();
    turn.steps = 0;
    turn.deadline_ms = start_ms + duration_ms;
    take_part(stream, graph);
    return (now_ms() - start_ms) * 1e6 / turn.steps;
}

static void start_other_launchers(int threads, cudaGraphExec_t graph)
{
    pthread_barrier_init(&turn.barrier, nullptr, threads);
    for (int i = 1; i < threads; i++) {
        std::thread other([graph, stream = new_stream()] {
            for (;;)
                take_part(stream, graph);
        });
        pthread_setname_np(other.native_handle(), "launcher");
        other.detach();
    }
}

static int serve(const std::string &path, cudaStream_t stream, cudaGraphExec_t graph)
{
    FILE *orders = fopen((path + ".in").c_str(), "r");
    FILE *answers = fopen((path + ".out").c_str(), "w");
    if (!orders || !answers) {
        perror(path.c_str());
        return 1;
    }
    setlinebuf(answers);
    fprintf(answers, "%d %f\n", getpid(), now_ms() - program_start_ms);
    for (double duration_ms; fscanf(orders, "%lf", &duration_ms) == 1 && duration_ms > 0;) {
        time_step_ns(2, stream, graph);
        fprintf(answers, "%f\n", time_step_ns(duration_ms, stream, graph));
    }
    return 0;
}

int main(int argc, char **argv)
{
    const char *turns = nullptr;
    bool replay = false;
    int threads = 1, count = 167000;
    parse_options(argc, argv,
                  {{"--turns", &turns, "take turns over the named pipes WORD.in and WORD.out"},
                   {"--threads", &threads, 1, "launching threads in a turn (1)"},
                   {"--graph", &replay, "in a turn, replay a graph of 100 kernels"},
                   {"--count", &count, 1, "launches, where no turns are taken (167000)"}});

    cudaStream_t stream = new_stream();
    for (int i = 0; i < (turns ? 1 : count); i++) {
        empty<<<1, 1, 0, stream>>>();
        CHECK(cudaStreamSynchronize(stream));
    }
    CHECK(cudaGetLastError());
    if (!turns) {
        print_timings({{"end_at_ms", now_ms()}});
        return 0;
    }

    cudaGraphExec_t graph = nullptr;
    if (replay) {
        graph = capture_graph(stream, [&] {
            for (int i = 0; i < GRAPH_NODES; i++)
                empty<<<1, 1, 0, stream>>>();
        });
    }
    start_other_launchers(threads, graph);
    return serve(turns, stream, graph);
}
