/* Programs that work untraced, and that a careless tracer would hang or change. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "double/scenarios/scenario.h"

static atomic_bool stopping;

static void *allocate_until_stopped(void *unused)
{
    while (!stopping) {
        void *block;
        CHECK(cudaMalloc(&block, 1));
        CHECK(cudaFree(block));
    }
    return unused;
}

static int stop_walking(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    return 1;
}

/* Each child needs the loader's lock, which the other thread's stacks take. */
SCENARIO(forks_beside_stacks)
{
    start_cuda();
    pthread_t allocator = start_thread(allocate_until_stopped, NULL);
    for (int64_t i = 0; i < number_argument(0, 1000); i++) {
        pid_t child = fork();
        if (!child) {
            alarm(20);
            _exit(dl_iterate_phdr(stop_walking, NULL) != 1);
        }
        int status;
        CHECK(waitpid(child, &status, 0) != child || status);
    }
    stopping = true;
    pthread_join(allocator, NULL);
}

static atomic_bool is_stepping;

static void *step_until_cancelled(void *unused)
{
    for (;;) {
        is_stepping = true;
        LAUNCH(step_kernel, NULL, 2 * NS_PER_MS);
        CHECK(cudaStreamSynchronize(NULL));
        is_stepping = false;
        pthread_testcancel();
    }
    return unused;
}

SCENARIO(cancels)
{
    start_cuda();
    run_steps(1);
    for (int i = 0; i < 10; i++) {
        pthread_t worker = start_thread(step_until_cancelled, NULL);
        clock_sleep_ns(10 * NS_PER_MS);
        pthread_cancel(worker);
        pthread_join(worker, NULL);
        CHECK(is_stepping);
    }
}

SCENARIO(reuses_stderr)
{
    start_cuda();
    run_steps(1);
    close(STDERR_FILENO);
    CHECK(open("data", O_WRONLY | O_CREAT, 0600) != STDERR_FILENO);
}

/* As a container's first process does, it inherits orphans and waits for them all. */
SCENARIO(reaps)
{
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    start_cuda();
    run_steps(1);
    CHECK(waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD);
}
