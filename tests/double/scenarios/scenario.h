/* What scenarios are written with. A comment "site: NAME" marks a line that a test looks up. */
#ifndef CUWHY_DOUBLE_SCENARIOS_SCENARIO_H
#define CUWHY_DOUBLE_SCENARIOS_SCENARIO_H

#include <pthread.h>

#include "double/double.h"

#define MEGABYTE ((size_t)1 << 20)

struct scenario {
    struct scenario *next;
    const char *name;
    void (*run)(void);
};
void scenario_add(struct scenario *scenario);

/* Begins the definition of a scenario, which `scenario NAME` runs. */
#define SCENARIO(scenario_name)                                                                    \
    static void scenario_name(void);                                                               \
    __attribute__((constructor)) static void add_##scenario_name(void)                             \
    {                                                                                              \
        static struct scenario entry = {.name = #scenario_name, .run = (scenario_name)};           \
        scenario_add(&entry);                                                                      \
    }                                                                                              \
    static void scenario_name(void)

/* The words after the scenario's name, ending in NULL. */
extern char **arguments;
int64_t number_argument(int index, int64_t otherwise);

/* Ends the program with status 1 if a call failed. */
#define CHECK(call) check((int)(call), #call)
void check(int result, const char *call);

/* step(long) and denoise(float*) are machine code; from_ptx() has to be compiled. */
extern struct registered_kernel step_kernel, denoise_kernel, ptx_kernel;

/* A macro, so that the call's site is the scenario's line. */
#define LAUNCH_TOUCHING(kernel, stream, duration_ns, managed)                                      \
    CHECK(cudaLaunchKernel(&(kernel), (dim3){4, 2, 1}, (dim3){128, 1, 1},                          \
                           (void *[]){&(int64_t){duration_ns}, &(void *){managed}}, 0, stream))
#define LAUNCH(kernel, stream, duration_ns) LAUNCH_TOUCHING(kernel, stream, duration_ns, NULL)

/* Starts the runtime and makes a context with one cudaFree(NULL). */
void start_cuda(void);
cudaStream_t new_stream(void); /* non-blocking */
/* `count` times: launches step(long) for 10 us on the default stream, and waits for it. */
void run_steps(int64_t count);
pthread_t start_thread(void *(*run)(void *), void *argument);
/* Files are how a test and a scenario take turns. */
void make_file(const char *path);
void await_file(const char *path);

#endif
