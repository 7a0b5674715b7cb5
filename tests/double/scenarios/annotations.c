/* Scenarios that mark their work, or that a test steers. */
#include <nvtx3/nvToolsExt.h>

#include "double/scenarios/scenario.h"

static void *end_range(void *range)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void push_in_domain(void)
{
    nvtxDomainHandle_t domain = nvtxDomainCreateA("engine");
    nvtxEventAttributes_t attributes = {
        .version = NVTX_VERSION,
        .size = sizeof attributes,
        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
        .message.registered = nvtxDomainRegisterStringA(domain, "registered"),
    };
    nvtxDomainRangePushEx(domain, &attributes);
    nvtxDomainRangePop(domain);
}

/* Every form of range, the first of them opened before CUDA starts. */
SCENARIO(nvtx)
{
    nvtxRangePushA("outer");
    start_cuda();
    nvtxRangeId_t handed_over = nvtxRangeStartA("handed over");
    for (int i = 0; i < 3; i++) {
        nvtxRangePushA("inner");
        run_steps(1);
        nvtxRangePop();
    }
    nvtxMarkA("mark");
    nvtxRangePushW(L"wide");
    nvtxRangePop();
    push_in_domain();
    pthread_join(start_thread(end_range, &handed_over), NULL);
    nvtxRangePop();
    nvtxRangePop(); /* one too many */
    nvtxRangePushA("never closed");
}

static void run_denoise(int count)
{
    for (int i = 0; i < count; i++) {
        LAUNCH(denoise_kernel, NULL, 10 * NS_PER_US);
        CHECK(cudaStreamSynchronize(NULL));
    }
}

/* In these, 7 denoise(float*) are inside the bounds and every step(long) is outside. */
SCENARIO(in_range)
{
    start_cuda();
    nvtxRangePushA("warm-up");
    run_steps(5);
    nvtxRangePop();
    /* Each domain has a stack of its own, so this pop does not end the later range. */
    nvtxDomainHandle_t library = nvtxDomainCreateA("library");
    nvtxDomainRangePushEx(library, &(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                                            .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE});
    nvtxRangePushA("measured");
    nvtxRangePushA("inner");
    nvtxRangePop();
    nvtxDomainRangePop(library);
    run_denoise(7);
    nvtxRangePop();
    run_steps(5);
}

SCENARIO(in_profiler_calls)
{
    start_cuda();
    run_steps(5);
    CHECK(cudaProfilerStart());
    run_denoise(7);
    CHECK(cudaProfilerStop());
    run_steps(5);
}

/* After each of its first two parts and at its end it makes the file done-N, and awaits go-N. */
SCENARIO(in_turns)
{
    start_cuda();
    run_steps(5);
    make_file("done-1");
    await_file("go-1");
    run_denoise(7);
    make_file("done-2");
    await_file("go-2");
    run_steps(5);
    make_file("done-3");
    await_file("go-3");
}

/* frames COUNT [STALLED]: frames of about 2 ms; in one, cudaFree waits 200 ms for a kernel. */
SCENARIO(frames)
{
    void *memory;
    CHECK(cudaMalloc(&memory, MEGABYTE));
    for (int64_t frame = 0; frame < number_argument(0, 100); frame++) {
        nvtxRangePushA("frame");
        run_steps(3);
        if (frame == number_argument(1, -1)) {
            LAUNCH(denoise_kernel, NULL, 200 * NS_PER_MS);
            CHECK(cudaFree(memory)); /* site: stall */
        }
        nvtxRangePop();
        clock_sleep_ns(2 * NS_PER_MS);
    }
}

/* One frame is slow in the program's own code, and no call is. */
SCENARIO(slow_frame)
{
    start_cuda();
    for (int frame = 0; frame < 20; frame++) {
        nvtxRangePushA("frame");
        run_steps(1);
        clock_sleep_ns((frame == 10 ? 300 : 2) * NS_PER_MS);
        nvtxRangePop();
    }
}
