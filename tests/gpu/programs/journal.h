/* A loop that keeps its own account of its CUDA calls in a shared mapping, which outlives it. It is
 * C and C++, for the test double and the real GPU; tests/gpu/checks/kill_trials.py reads it. */
#ifndef CUWHY_GPU_PROGRAMS_JOURNAL_H
#define CUWHY_GPU_PROGRAMS_JOURNAL_H

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define JOURNAL_STEPS 65536

struct journal {
    int64_t pid;
    int64_t stop;       /* set by the reader */
    int64_t returned;   /* calls: a launch, a synchronise, a launch... */
    int64_t entered_ns; /* of the call in progress, or 0 */
    int64_t synchronised_ns[JOURNAL_STEPS];
};

static inline int64_t journal_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The reader makes the file, at its full size. */
static inline volatile struct journal *journal_open(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *memory = mmap(NULL, sizeof(struct journal), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        abort();
    close(fd);
    ((volatile struct journal *)memory)->pid = getpid();
    return (volatile struct journal *)memory;
}

/* Now and then a kernel is long, so that CUPTI withholds a buffer and a call stays in progress. */
static inline void journal_run(volatile struct journal *journal, void (*launch)(unsigned us),
                               void (*synchronise)(void))
{
    for (int step = 0; step < JOURNAL_STEPS && !journal->stop; step++) {
        launch(step % 128 == 127 ? 60000 : 200);
        journal->returned = 2 * step + 1;
        journal->entered_ns = journal_now_ns();
        synchronise();
        journal->entered_ns = 0;
        journal->synchronised_ns[step] = journal_now_ns();
        journal->returned = 2 * step + 2;
    }
}

#endif
