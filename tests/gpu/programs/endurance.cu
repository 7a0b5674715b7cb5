// Programs that are killed, or that run for long: one for each of --journal, --events and
// --seconds.
#include <thread>

#include "journal.h"
#include "kernels.cuh"

static unsigned *state;

static void keep_journal(const char *path)
{
    volatile journal *account = journal_open(path);
    CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    CHECK(cudaMalloc(&state, sizeof *state));
    journal_run(
        account, [](unsigned duration_us) { work<<<1, 1>>>(state, duration_us); },
        [] { CHECK(cudaStreamSynchronize(nullptr)); });
}

// Resident memory that no file on disk backs: the heap, the stacks and the spool.
static double resident_mb()
{
    double total_kb = 0, kb;
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (sscanf(line, "RssAnon: %lf", &kb) == 1 || sscanf(line, "RssShmem: %lf", &kb) == 1)
            total_kb += kb;
    if (status)
        fclose(status);
    return total_kb / 1024;
}

static void flood(int events)
{
    constexpr int NODES = 1000;
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture_graph(stream, [&] {
        for (int i = 0; i < NODES; i++)
            empty<<<1, 1, 0, stream>>>();
    });
    int launches = events / NODES;
    double early_mb = 0;
    for (int i = 0; i < launches; i++) {
        CHECK(cudaGraphLaunch(graph, stream));
        CHECK(cudaStreamSynchronize(stream));
        if (i == launches / 5)
            early_mb = resident_mb();
    }
    print_timings({{"early_mb", early_mb}, {"late_mb", resident_mb()}});
}

// The free waits 50 ms for the kernel, and holds the driver's lock all the while.
static void stall(cudaStream_t stream, unsigned *scratch)
{
    work<<<1, 1, 0, stream>>>(scratch, 50000);
    CHECK(cudaFree(scratch)); // the culprit
}

// 100 frames a second. Halfway through, another thread stalls one of them.
static void run_frames(int seconds)
{
    state = new_state();
    unsigned *scratch;
    CHECK(cudaMalloc(&scratch, 9 << 20));
    cudaStream_t stream = new_stream(), other_stream = new_stream();
    std::thread culprit([=] {
        sleep_ms(seconds * 500.0);
        stall(other_stream, scratch);
    });
    double start_ms = now_ms();
    for (int frame = 1; frame <= seconds * 100; frame++) {
        for (int i = 0; i < 30; i++) {
            work<<<1, 1, 0, stream>>>(state, 20);
            CHECK(cudaStreamSynchronize(stream));
        }
        sleep_ms(start_ms + frame * 10.0 - now_ms());
    }
    culprit.join();
    print_state(state);
}

int main(int argc, char **argv)
{
    const char *journal_path = nullptr;
    int events = 0, seconds = 0;
    parse_options(argc, argv,
                  {{"--journal", &journal_path, "launch and wait, keeping an account in this file"},
                   {"--events", &events, 1000, "run this many graph nodes"},
                   {"--seconds", &seconds, 1, "run a frame loop with one stall for this long"}});
    if (journal_path)
        keep_journal(journal_path);
    else if (events)
        flood(events);
    else
        run_frames(seconds);
}
