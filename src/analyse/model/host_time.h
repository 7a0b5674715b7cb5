/* Where the host's time between calls went, by cause and line: in the steady phase while the GPU
 * idled, and in start-up. The first pass adds it up.
 *
 * The lengths of the gaps are measured, and the samples only share them out. Few gaps have a sample
 * of their own, so each is taken to be like the others of its thread and size. */
#ifndef CUWHY_ANALYSE_MODEL_HOST_TIME_H
#define CUWHY_ANALYSE_MODEL_HOST_TIME_H

#include "analyse/host/pieces.h"
#include "analyse/model/late_ranks.h"

enum host_scope {
    SCOPE_BEFORE_CUDA,
    SCOPE_STARTUP,
    SCOPE_DISPATCH, /* in gaps too short to be anything but the way to the next launch */
    SCOPE_GAP,
};

struct host_amounts {
    int64_t duration_ns, samples;
    int64_t inferred_ns;
    int64_t stretches;            /* the gaps, or the library calls, in which it was seen */
    int64_t library_ns, launches; /* of the duration, between a library's own CUDA calls */
};

void host_amounts_add(struct host_amounts *to, const struct host_amounts *from);

/* The time of one thread with one cause at one line. */
struct host_line {
    enum host_scope scope;
    enum host_cause cause;
    int64_t thread_id, site_id;
    int64_t own_site_id;    /* where the thread itself was */
    int64_t blamed_site_id; /* where the thread that it waited for, or a loader, was; or 0 */
    int64_t lock_site_id;   /* where that thread took the lock, if that is known */
    int64_t object_id;      /* the file that was read or written */
    enum host_state state;  /* of the thread that it waited for, or else its own */
    struct stack_activity activity;
    bool fetches; /* a loader, or the worker that it waited for, was reading its dataset */

    struct host_amounts amounts;
    struct instance worst; /* the stretch that has most of it */
    int64_t worst_ns;      /* its own part of that */
    /* Of one piece of that. */
    int64_t stack_id, blamed_stack_id, blamed_thread_id, system_call_id;
    bool blames_several; /* other pieces waited for other threads */
};

struct cause_time {
    int64_t idle_ns, whole_ns; /* the second includes what overlapped the GPU's work */
    int64_t samples;
    bool is_timed; /* in part at least, and not just sampled */
};

/* What a fix of one cause would take out of one gap. */
struct gap_share {
    int64_t duration_ns, awaited_ns; /* the second is of the first, and another thread's */
};

struct host_time {
    /* After host_time_finish(). The lines are in order of duration, the longest first. */
    VEC(struct host_line) lines;
    struct cause_time causes[HOST_CAUSE_COUNT]; /* of SCOPE_GAP; HOST_CAUSE_NONE is the rest */
    int64_t sampled_ns, samples;                /* the gaps that were shared out by samples */
    int64_t before_cuda_ns;                     /* of the main process, as far as it was sampled */

    struct host_tally *tally;
};

/* It reads the other parts for as long as it is open. */
void host_time_open(struct host_time *time, const struct trace *trace, struct host *host,
                    const struct phases *phases, const struct late_ranks *late);
void host_time_add_step(struct host_time *time, const struct step *step);
void host_time_finish(struct host_time *time, const struct workload *workload);
void host_time_close(struct host_time *time);

/* How much of the step's gap the program was awake for, if that is long enough to be a fault. */
int64_t host_time_awake_ns(const struct host_time *time, const struct step *step);
/* After host_time_finish(). */
struct gap_share host_time_share(const struct host_time *time, const struct step *step,
                                 enum host_cause cause);

#endif
