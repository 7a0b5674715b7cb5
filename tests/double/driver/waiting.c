/* The driver's locks, and its ways of spending time. */
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "double/driver/driver.h"

pthread_rwlock_t driver_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_flag model = ATOMIC_FLAG_INIT;
static int device_file[2];

void model_lock(void)
{
    while (atomic_flag_test_and_set(&model))
        sched_yield();
}

void model_unlock(void)
{
    atomic_flag_clear(&model);
}

void compute_for(int64_t duration_ns)
{
    int64_t until_ns = clock_now_ns() + duration_ns;
    while (clock_now_ns() < until_ns)
        continue;
}

static void open_device_file(void)
{
    if (pipe2(device_file, O_CLOEXEC) != 0)
        misuse("no descriptor left", "");
}

/* No harmless ioctl blocks for a chosen time, so this makes many short ones. */
void ioctl_for(int64_t duration_ns)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_device_file);
    int64_t until_ns = clock_now_ns() + duration_ns;
    do {
        int pending;
        for (int i = 0; i < 8; i++)
            ioctl(device_file[0], FIONREAD, &pending);
    } while (clock_now_ns() < until_ns);
}

void wait_for_gpu(CUcontext context, int64_t until_ns)
{
    unsigned schedule = context->flags & CU_CTX_SCHED_MASK;
    if (schedule == CU_CTX_SCHED_BLOCKING_SYNC && clock_now_ns() < until_ns)
        until_ns += knob("DOUBLE_WAKEUP_US", 50) * NS_PER_US;
    for (int64_t left_ns; (left_ns = until_ns - clock_now_ns()) > 0;) {
        if (schedule == CU_CTX_SCHED_BLOCKING_SYNC)
            clock_sleep_ns(left_ns);
        else if (schedule == CU_CTX_SCHED_YIELD)
            sched_yield();
    }
}
