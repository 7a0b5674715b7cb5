/* Collectives: work that no rank finishes before every rank has begun it. They are the one thing
 * that the ranks of a job are known to do at the same time, whatever their clocks say. */
#ifndef CUWHY_STORE_COLLECTIVE_H
#define CUWHY_STORE_COLLECTIVE_H

#include "store/trace.h"

struct collective {
    int64_t start_ns, duration_ns;
    int64_t name_id;
    int64_t op_id, call_id; /* 0 for a range */
    int64_t thread_id;      /* 0 for a kernel */
};

/* Those of one process on one GPU, or on the host, in order of time. A long series is thinned to
 * every `stride`th pair of neighbours, alike in series that match. */
struct collective_series {
    int64_t process_id, device; /* -1 for ranges */
    int64_t count, total_ns;    /* of all, kept or not */
    int64_t stride;
    uint64_t signature; /* equal in series that have as many of each name */
    VEC(struct collective) kept;
};

struct collectives {
    struct collective_series *items;
    size_t count, capacity;
};

/* A kernel that spins until its peers arrive: also broadcasts, sends and receives. */
bool kernel_communicates(const char *name);
/* An NVTX range that is named after one of MPI's symmetric calls. */
bool range_is_collective(const char *name);

/* Reads NCCL's symmetric kernels, and NVTX ranges named after MPI's symmetric calls, from the whole
 * trace: a filter could cut two ranks at different collectives. */
bool collectives_read(const struct trace *trace, struct collectives *found, struct error *error);
void collectives_free(struct collectives *found);

/* Whether the kept items of two series are taken to be the same collectives. */
static inline bool collectives_match(const struct collective_series *a,
                                     const struct collective_series *b)
{
    return a->count == b->count && a->signature == b->signature && a->kept.count == b->kept.count;
}

#endif
