#include "tracer/start_collector.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/install.h"
#include "base/util.h"

#define READY_PATIENCE_MS 10000
#define MOST_DESCRIPTORS 65536
#define STACK_BYTES ((size_t)256 * 1024)

struct launch {
    char *argv[5];
    char **environment;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    int status;
    atomic_bool is_over; /* the go-between has done with this */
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

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static void spawn_detached(struct launch *launch)
{
    spawn_collector(launch); /* the sanitizers cannot follow a clone onto another stack */
}
#else
static bool inherits_orphans(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

/* It shares the calling thread's errno, so once that thread runs on, nothing here may fail. */
static int spawn_and_stay(void *argument)
{
    struct launch *launch = argument;
    signal(SIGCHLD, SIG_DFL);
    spawn_collector(launch);
    bool has_child = launch->status == 0;
    for (long fd = min_i64(sysconf(_SC_OPEN_MAX), MOST_DESCRIPTORS); fd-- > 0;)
        syscall(SYS_close, fd);
    atomic_store(&launch->is_over, true);
    if (has_child)
        syscall(SYS_wait4, -1, NULL, 0, NULL);
    return 0;
}

static bool start_lasting_go_between(struct launch *launch, char *stack_top)
{
    pid_t between = clone(spawn_and_stay, stack_top, CLONE_VM, launch);
    while (between > 0 && !atomic_load(&launch->is_over) &&
           waitpid(between, NULL, __WALL | WNOHANG) == 0)
        clock_sleep_ns(NS_PER_MS);
    return between > 0;
}

static void run_brief_go_between(struct launch *launch, char *stack_top)
{
    int flags = CLONE_VM | CLONE_VFORK;
    pid_t between = clone(spawn_collector, stack_top, flags, launch);
    if (between < 0) /* emulators insist on the usual signal */
        between = clone(spawn_collector, stack_top, flags | SIGCHLD, launch);
    if (between < 0)
        launch->status = errno;
    else
        waitpid(between, NULL, __WALL);
}

/* A go-between spawns the collector. It has no exit signal, so the program gets no SIGCHLD for it
 * and its wait() never sees it. It ends at once, unless the program would inherit the orphan. */
static void spawn_detached(struct launch *launch)
{
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        launch->status = errno;
        return;
    }
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    if (!inherits_orphans() || !start_lasting_go_between(launch, stack + STACK_BYTES)) {
        run_brief_go_between(launch, stack + STACK_BYTES);
        munmap(stack, STACK_BYTES);
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}
#endif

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
