/* A CUDA program for the test double: `scenario NAME [ARGUMENT...]`. */
#include <fcntl.h>
#include <unistd.h>

#include "double/scenarios/scenario.h"

#define FATBIN_OF(entry_kind, target)                                                              \
    {                                                                                              \
        .magic = FATBIN_MAGIC, .version = 1, .header_size = 16,                                    \
        .entries_size = sizeof(struct fatbin_entry),                                               \
        .entry = {.kind = (entry_kind),                                                            \
                  .header_size = sizeof(struct fatbin_entry),                                      \
                  .architecture = (target)},                                                       \
    }

static const struct fatbin machine_code = FATBIN_OF(ENTRY_CUBIN, DEVICE_ARCHITECTURE);
static const struct fatbin ptx = FATBIN_OF(ENTRY_PTX, 75);
static struct registered_module compiled = {.wrapper = {WRAPPER_MAGIC, 1, &machine_code, NULL}};
static struct registered_module ptx_only = {.wrapper = {WRAPPER_MAGIC, 1, &ptx, NULL}};
struct registered_kernel step_kernel = {.name = "_Z4stepl", .module = &compiled};
struct registered_kernel denoise_kernel = {.name = "_Z7denoisePf", .module = &compiled};
struct registered_kernel ptx_kernel = {.name = "_Z8from_ptxv", .module = &ptx_only};

char **arguments;
static struct scenario *scenarios;

void scenario_add(struct scenario *scenario)
{
    scenario->next = scenarios;
    scenarios = scenario;
}

int64_t number_argument(int index, int64_t otherwise)
{
    for (int i = 0; i <= index; i++)
        if (!arguments[i])
            return otherwise;
    return strtoll(arguments[index], NULL, 0);
}

void check(int result, const char *call)
{
    if (result != 0) {
        printf("error %d from %.*s\n", result, (int)strcspn(call, "("), call);
        exit(1);
    }
}

void start_cuda(void)
{
    CHECK(cudaFree(NULL));
}

cudaStream_t new_stream(void)
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void run_steps(int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        LAUNCH(step_kernel, NULL, 10 * NS_PER_US); /* site: step */
        CHECK(cudaStreamSynchronize(NULL));
    }
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument));
    return thread;
}

void make_file(const char *path)
{
    CHECK(close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)));
}

/* Gives up after a minute, so that a failed test leaves nothing running. */
void await_file(const char *path)
{
    int64_t deadline_ns = clock_now_ns() + 280 * NS_PER_S;
    while (access(path, F_OK) != 0) {
        CHECK(clock_now_ns() > deadline_ns);
        clock_sleep_ns(2 * NS_PER_MS);
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (struct scenario *scenario = scenarios; scenario && argc > 1; scenario = scenario->next) {
        if (strcmp(scenario->name, argv[1]) == 0) {
            arguments = argv + 2;
            scenario->run();
            puts("done");
            return 0;
        }
    }
    fputs("usage: scenario NAME [ARGUMENT...], where NAME is one of:\n", stderr);
    for (struct scenario *scenario = scenarios; scenario; scenario = scenario->next)
        fprintf(stderr, "  %s\n", scenario->name);
    return 2;
}
