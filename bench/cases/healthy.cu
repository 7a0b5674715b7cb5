// Programs with long calls or an idle GPU, and nothing to fix.
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "kernels.cuh"

constexpr int THREADS = 4;

struct Lane {
    unsigned *state = new_state();
    cudaStream_t stream = new_stream();
};

static void keep_gpu_busy(const Lane *lane)
{
    for (int step = 0; step < 40; step++) {
        for (unsigned duration_us : {3000, 1000, 2000})
            work<<<1, 1, 0, lane->stream>>>(lane->state, duration_us);
        CHECK(cudaStreamSynchronize(lane->stream));
    }
}

static void run_threads(const Lane *lanes)
{
    std::vector<std::thread> threads;
    for (int i = 0; i < THREADS; i++)
        threads.emplace_back(keep_gpu_busy, &lanes[i]);
    for (std::thread &thread : threads)
        thread.join();
}

static void serve_rare_requests(const Lane *lane)
{
    for (unsigned request = 0; request < 20; request++) {
        sleep_ms(10 + mix(request, 99) % 70);
        for (unsigned duration_us : {300, 500, 200})
            work<<<1, 1, 0, lane->stream>>>(lane->state, duration_us);
        CHECK(cudaStreamSynchronize(lane->stream));
    }
}

static void replay_graph(const Lane *lane)
{
    cudaGraphExec_t graph = capture_graph(lane->stream, [&] {
        for (int node = 0; node < 40; node++)
            work<<<1, 1, 0, lane->stream>>>(lane->state, 40);
    });
    for (int replay = 0; replay < 150; replay++)
        CHECK(cudaGraphLaunch(graph, lane->stream));
    CHECK(cudaStreamSynchronize(lane->stream));
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)(const Lane *)> shapes = {
        {"busy", keep_gpu_busy},
        {"threads", run_threads},
        {"server", serve_rare_requests},
        {"graph", replay_graph},
    };
    const char *shape = "busy";
    parse_options(argc, argv, {{"--shape", &shape, "busy, threads, server or graph (busy)"}});
    if (!shapes.count(shape)) {
        fprintf(stderr, "no shape is called %s: see --help\n", shape);
        return 2;
    }
    std::vector<Lane> lanes(strcmp(shape, "threads") == 0 ? THREADS : 1);

    double start_ms = now_ms();
    shapes.at(shape)(lanes.data());
    double steady_ms = now_ms() - start_ms;

    for (const Lane &lane : lanes)
        print_state(lane.state);
    print_timings({{"steady_ms", steady_ms}});
}
