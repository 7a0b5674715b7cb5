#include "tracer/loader_guard.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/clock.h"

/* The thread that forks may itself be inside, by way of a signal handler. */
#define FORK_PATIENCE_NS NS_PER_S

static atomic_int inside, forking;

static void before_fork(void)
{
    int saved_errno = errno;
    atomic_fetch_add(&forking, 1);
    int64_t deadline_ns = clock_now_ns() + FORK_PATIENCE_NS;
    while (atomic_load(&inside) > 0 && clock_now_ns() < deadline_ns)
        sched_yield();
    errno = saved_errno;
}

static void after_fork_in_parent(void)
{
    atomic_fetch_sub(&forking, 1);
}

static void after_fork_in_child(void)
{
    atomic_store(&forking, 0);
    atomic_store(&inside, 0);
}

void loader_guard_set_up(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool loader_guard_enter(void)
{
    atomic_fetch_add(&inside, 1);
    if (!atomic_load(&forking))
        return true;
    loader_guard_leave();
    return false;
}

void loader_guard_leave(void)
{
    atomic_fetch_sub(&inside, 1);
}
