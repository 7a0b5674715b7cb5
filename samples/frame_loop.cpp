// A real-time pipeline on the driver API: 36 kernels a frame, each followed by a synchronise so
// that a watchdog can time it. The watchdog's log is never trimmed and is searched after every
// kernel, so each frame is slower than the last. The fixed form queues a whole frame, spins on one
// synchronise, and keeps a short log.
#include <algorithm>
#include <cuda.h>
#include <list>
#include <string>
#include <vector>

#include "program.h"

#define CHECK(call) check_driver((call), #call, __LINE__)

// The fat binary of frame_loop_kernels.cu.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "kernels_fatbin: .incbin \"samples/frame_loop_kernels.fatbin\"\n"
    ".popsection");
extern "C" const char kernels_fatbin[];

static void check_driver(CUresult result, const char *call, int line)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *reason = nullptr;
    cuGetErrorString(result, &reason);
    fprintf(stderr, "%s:%d: %s failed: %s\n", __FILE__, line, call, reason ? reason : "unknown");
    exit(1);
}

struct Stage {
    const char *name;
    int launches;
    unsigned duration_us;
    CUfunction kernel;
};

static Stage stages[] = {
    {"demosaic", 1, 140, nullptr},    {"downsample", 5, 12, nullptr},
    {"find_corners", 5, 20, nullptr}, {"track_features", 12, 35, nullptr},
    {"refine_pose", 11, 6, nullptr},  {"draw_overlay", 2, 60, nullptr},
};

// Counts the steps that took over twice their usual time.
struct Watchdog {
    struct Entry {
        std::string step;
        double duration_ms;
    };

    void observe(const std::string &step, double duration_ms)
    {
        log.push_back({step, duration_ms});
        std::vector<double> history;
        for (const Entry &entry : log)
            if (entry.step == step)
                history.push_back(entry.duration_ms);
        auto median = history.begin() + history.size() / 2;
        std::nth_element(history.begin(), median, history.end());
        alarms += duration_ms > 2 * *median;
    }

    void keep_last(size_t count)
    {
        while (log.size() > count)
            log.pop_front();
    }

    std::list<Entry> log;
    int alarms = 0;
};

struct Pipeline {
    CUcontext context;
    CUmodule module;
    CUstream stream;
    CUdeviceptr state;
    Watchdog watchdog;
};

static void launch(Pipeline &pipeline, Stage &stage)
{
    void *arguments[] = {&pipeline.state, &stage.duration_us};
    CHECK(cuLaunchKernel(stage.kernel, 1, 1, 1, 1, 1, 1, 0, pipeline.stream, arguments, nullptr));
}

static void run_frame_slow(Pipeline &pipeline)
{
    for (Stage &stage : stages) {
        for (int i = 0; i < stage.launches; i++) {
            double start_ms = now_ms();
            launch(pipeline, stage);
            CHECK(cuStreamSynchronize(pipeline.stream));
            pipeline.watchdog.observe(stage.name, now_ms() - start_ms);
        }
    }
}

static void run_frame_fixed(Pipeline &pipeline)
{
    double start_ms = now_ms();
    for (Stage &stage : stages)
        for (int i = 0; i < stage.launches; i++)
            launch(pipeline, stage);
    CHECK(cuStreamSynchronize(pipeline.stream));
    pipeline.watchdog.observe("frame", now_ms() - start_ms);
    pipeline.watchdog.keep_last(32);
}

static unsigned scheduling_flag(const std::string &name)
{
    if (name == "spin")
        return CU_CTX_SCHED_SPIN;
    if (name == "yield")
        return CU_CTX_SCHED_YIELD;
    if (name == "blocking")
        return CU_CTX_SCHED_BLOCKING_SYNC;
    fprintf(stderr, "frame_loop: --sched is spin, yield or blocking, not %s\n", name.c_str());
    exit(2);
}

static void open_pipeline(Pipeline &pipeline, unsigned flags)
{
    CUdevice device;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&pipeline.context, nullptr, flags, device));
#else
    CHECK(cuCtxCreate(&pipeline.context, flags, device));
#endif
    CHECK(cuModuleLoadData(&pipeline.module, kernels_fatbin));
    for (Stage &stage : stages)
        CHECK(cuModuleGetFunction(&stage.kernel, pipeline.module, stage.name));
    CHECK(cuStreamCreate(&pipeline.stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&pipeline.state, sizeof(unsigned)));
    CHECK(cuMemsetD32Async(pipeline.state, 1, 1, pipeline.stream));
    CHECK(cuStreamSynchronize(pipeline.stream));
}

static unsigned close_pipeline(Pipeline &pipeline)
{
    unsigned state;
    CHECK(cuMemcpyDtoH(&state, pipeline.state, sizeof state));
    CHECK(cuMemFree(pipeline.state));
    CHECK(cuStreamDestroy(pipeline.stream));
    CHECK(cuModuleUnload(pipeline.module));
    CHECK(cuCtxDestroy(pipeline.context));
    return state;
}

int main(int argc, char **argv)
{
    bool fixed = false;
    int frames = 200, rate_hz = 250;
    const char *sched = nullptr;
    parse_options(argc, argv,
                  {{"--fixed", &fixed, "one synchronise a frame, and a short log"},
                   {"--frames", &frames, 1, "frames to run (200)"},
                   {"--rate", &rate_hz, 0, "frames a second; 0 does not pause (250)"},
                   {"--sched", &sched, "spin, yield or blocking (blocking; spin when fixed)"}});

    Pipeline pipeline;
    open_pipeline(pipeline, scheduling_flag(sched ? sched : fixed ? "spin" : "blocking"));

    double period_ms = rate_hz ? 1e3 / rate_hz : 0;
    std::vector<double> frame_ms;
    double missed = 0, start_ms = now_ms();
    for (int frame = 0; frame < frames; frame++) {
        double frame_start_ms = now_ms();
        if (fixed)
            run_frame_fixed(pipeline);
        else
            run_frame_slow(pipeline);
        frame_ms.push_back(now_ms() - frame_start_ms);
        missed += rate_hz && frame_ms.back() > period_ms;
        sleep_ms(start_ms + (frame + 1) * period_ms - now_ms());
    }
    double steady_ms = now_ms() - start_ms;

    printf("checksum %08x\n", close_pipeline(pipeline));
    print_timings({{"steady_ms", steady_ms},
                   {"early_frame_ms", frame_ms[frames / 10]},
                   {"last_frame_ms", frame_ms.back()},
                   {"missed_deadlines", missed},
                   {"alarms", double(pipeline.watchdog.alarms)}});
}
