#include "tracer/start_collector.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/install.h"
#include "base/util.h"

#define READY_PATIENCE_MS 10000
#define STACK_BYTES ((size_t)256 * 1024)

struct launch {
    char *argv[5];
    char **environment;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int status;
};

static char **environment_without_injection(void)
{
    static const char *const dropped[] = {
        "CUDA_INJECTION64_PATH=", "NVTX_INJECTION64_PATH=", "LD_PRELOAD="};
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **environment = calloc(count + 1, sizeof *environment);
    for (size_t i = 0; environment && i < count; i++) {
        bool drop = false;
        for (size_t j = 0; j < COUNT_OF(dropped); j++)
            drop |= starts_with(environ[i], dropped[j]);
        if (!drop)
            environment[kept++] = environ[i];
    }
    return environment;
}

static int spawn_collector(void *argument)
{
    struct launch *launch = argument;
    pid_t pid;
    launch->status = posix_spawn(&pid, launch->argv[0], &launch->actions, &launch->attributes,
                                 launch->argv, launch->environment);
    return 0;
}

/* A go-between spawns the collector and ends at once. It has no exit signal, so the program gets
 * no SIGCHLD for it and its wait() never sees it. */
static void spawn_detached(struct launch *launch)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    spawn_collector(launch); /* the sanitizers cannot follow a clone onto another stack */
#else
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        launch->status = errno;
        return;
    }
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int flags = CLONE_VM | CLONE_VFORK;
    pid_t between = clone(spawn_collector, stack + STACK_BYTES, flags, launch);
    if (between < 0) /* emulators insist on the usual signal */
        between = clone(spawn_collector, stack + STACK_BYTES, flags | SIGCHLD, launch);
    if (between < 0)
        launch->status = errno;
    else
        waitpid(between, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    munmap(stack, STACK_BYTES);
#endif
}

/* The collector closes every other descriptor and drops any real-time priority itself. */
static void spawn_with_stdout(struct launch *launch, int fd)
{
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&launch->actions);
    posix_spawn_file_actions_adddup2(&launch->actions, fd, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&launch->actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&launch->actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_init(&launch->attributes);
    posix_spawnattr_setflags(&launch->attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&launch->attributes, &none);
    spawn_detached(launch);
    posix_spawnattr_destroy(&launch->attributes);
    posix_spawn_file_actions_destroy(&launch->actions);
}

/* The collector answers in one write: a newline when it is ready, else why it is not. */
static bool read_answer(int fd, struct error *error)
{
    char answer[sizeof error->message] = "";
    int ready;
    do
        ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, READY_PATIENCE_MS);
    while (ready < 0 && errno == EINTR);
    if (ready <= 0 || read(fd, answer, sizeof answer - 1) <= 0)
        return FAIL(error, "the collector did not start: try 'cuwhy doctor'");
    return answer[0] == '\n' || FAIL(error, "%s", answer);
}

bool start_collector(const char *output, int64_t origin_ns, struct error *error)
{
    char command[PATH_MAX], origin[24];
    snprintf(origin, sizeof origin, "%" PRId64, origin_ns);
    int channel[2];
    if (!install_find_command(command, error))
        return false;
    if (pipe2(channel, O_CLOEXEC) != 0)
        return FAIL(error, "cannot start the collector: %m");
    struct launch launch = {.argv = {command, "collect", (char *)output, origin},
                            .environment = environment_without_injection()};
    if (launch.environment)
        spawn_with_stdout(&launch, channel[1]);
    else
        launch.status = ENOMEM;
    free(launch.environment);
    close(channel[1]);
    bool ok = launch.status == 0
                  ? read_answer(channel[0], error)
                  : FAIL(error, "cannot start %s: %s", command, strerror(launch.status));
    close(channel[0]);
    return ok;
}
