/* Scenarios in which one thread waits, for a cause that the scenario forces. */
#include <sched.h>

#include "double/scenarios/scenario.h"

#define LONG_NS (100 * NS_PER_MS)

/* The first call pays for start-up, and the first launch for compiling. Prints what they took. */
SCENARIO(first_call)
{
    void *memory;
    int64_t start_ns = clock_now_ns();
    CHECK(cudaMalloc(&memory, MEGABYTE)); /* site: start-up */
    int64_t started_ns = clock_now_ns();
    make_file("launching");
    LAUNCH(ptx_kernel, NULL, NS_PER_US); /* site: compile */
    int64_t launched_ns = clock_now_ns();
    CHECK(cudaDeviceSynchronize());
    printf("%ld %ld\n", (long)(started_ns - start_ns), (long)(launched_ns - started_ns));
}

/* The call that pays for start-up is a getter. */
SCENARIO(getter_first)
{
    CHECK(cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, &step_kernel));
    run_steps(3);
}

/* Five kinds of call each wait for a long denoise(float*). */
SCENARIO(gpu_waits)
{
    char result[8];
    void *memory;
    cudaEvent_t event;
    CHECK(cudaMalloc(&memory, MEGABYTE));
    CHECK(cudaEventCreate(&event));
    LAUNCH(denoise_kernel, NULL, LONG_NS);
    CHECK(cudaStreamSynchronize(NULL));
    LAUNCH(denoise_kernel, NULL, LONG_NS);
    CHECK(cudaDeviceSynchronize());
    LAUNCH(denoise_kernel, NULL, LONG_NS);
    CHECK(cudaEventRecord(event, NULL));
    CHECK(cudaEventSynchronize(event));
    LAUNCH(denoise_kernel, NULL, LONG_NS);
    CHECK(cudaMemcpy(result, memory, sizeof result, cudaMemcpyDeviceToHost));
    LAUNCH(denoise_kernel, NULL, LONG_NS);
    CHECK(cudaFree(memory));
    CHECK(cudaEventDestroy(event));
}

/* A synchronise waits for step(long) on its own stream while a longer kernel runs on another. */
SCENARIO(two_streams)
{
    start_cuda();
    cudaStream_t mine = new_stream(), other = new_stream();
    LAUNCH(denoise_kernel, other, 4 * LONG_NS);
    LAUNCH(step_kernel, mine, LONG_NS);
    CHECK(cudaStreamSynchronize(mine));
    CHECK(cudaDeviceSynchronize());
}

/* The GPU idles twice: while the program sleeps, and while it is in cudaMallocHost. */
SCENARIO(gaps)
{
    void *pinned;
    start_cuda();
    run_steps(1);
    clock_sleep_ns(LONG_NS);
    run_steps(1);
    CHECK(cudaMallocHost(&pinned, MEGABYTE));
    run_steps(1);
}

SCENARIO(blocking_sync)
{
    CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    start_cuda();
    for (int i = 0; i < 3; i++) {
        LAUNCH(step_kernel, NULL, LONG_NS);
        CHECK(cudaStreamSynchronize(NULL));
    }
}

/* More launches than the queue holds, behind a long kernel. */
SCENARIO(full_queue)
{
    start_cuda();
    LAUNCH(denoise_kernel, NULL, 6 * LONG_NS);
    for (int i = 0; i < 1100; i++)
        LAUNCH(step_kernel, NULL, NS_PER_US);
    CHECK(cudaDeviceSynchronize());
}

static void *hog(void *stop)
{
    while (!*(atomic_bool *)stop)
        continue;
    return NULL;
}

/* Waits by yielding, on one core with a busy thread. */
SCENARIO(shared_core)
{
    CHECK(cudaSetDeviceFlags(cudaDeviceScheduleYield));
    start_cuda();
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    CHECK(sched_setaffinity(0, sizeof core, &core));
    atomic_bool stop = false;
    pthread_t busy = start_thread(hog, &stop);
    for (int i = 0; i < 40; i++) {
        LAUNCH(step_kernel, NULL, 100 * NS_PER_US);
        CHECK(cudaStreamSynchronize(NULL));
    }
    stop = true;
    pthread_join(busy, NULL);
}
