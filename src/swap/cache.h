/* The swap's books: which driver allocations the program holds, and which wait to be reused. It
 * makes no driver call. One lock guards it, and no function returns with that held. */
#ifndef CUWHY_SWAP_CACHE_H
#define CUWHY_SWAP_CACHE_H

#include <stdint.h>

#include "cuda/driver.h"

enum kind {
    KIND_DEVICE,
    KIND_PITCHED,
    KIND_MANAGED,
    KIND_HOST,
    KIND_HOST_WITH_FLAGS,
};

/* All that a request says. An allocation is reused only for an equal one, in the same context. */
struct shape {
    enum kind kind;
    unsigned flags;
    uint64_t row_bytes, rows;
};

static inline bool kind_is_host(enum kind kind)
{
    return kind == KIND_HOST || kind == KIND_HOST_WITH_FLAGS;
}

static inline bool kind_is_device(enum kind kind)
{
    return kind == KIND_DEVICE || kind == KIND_PITCHED;
}

/* The id is the identity: a handle is used again after a reset, or for a new context. */
struct context {
    unsigned long long id;
    CUcontext handle;
    bool described; /* the fields below are known */
    CUdevice device;
    uint64_t limit_bytes;
};

struct allocation {
    struct shape shape;
    struct context context;
    uint64_t address;
    uint64_t pitch_bytes; /* the length of a row as allocated */
};

static inline uint64_t allocation_bytes(const struct allocation *allocation)
{
    return allocation->pitch_bytes * allocation->shape.rows;
}

/* For good. `why` is shown by `cuwhy compare`. */
void cache_switch_off(const char *why);
bool cache_is_off(void);
/* For `cuwhy compare`, which tells by launches and allocations how far a program has got. */
void cache_count_launch(void);

/* Takes the most recently cached allocation of this shape, if there is one. */
bool cache_reuse(const struct shape *shape, unsigned long long context_id,
                 struct allocation *allocation);
/* Books what the driver has just allocated. With no memory to do so, it will just not be pooled. */
void cache_add(const struct allocation *allocation);
/* The allocations in this range are never to be reused. */
void cache_mark(uint64_t address, uint64_t bytes);

enum booking {
    BOOKED_NOT,
    BOOKED_LIVE,
    BOOKED_MARKED, /* live, and not to be reused */
    BOOKED_FREED,
};

/* Says what `address` was. A live allocation now counts as freed, and awaits one of the next two.
 */
enum booking cache_begin_free(uint64_t address, struct allocation *allocation);
/* False if it cannot be kept after all. */
bool cache_keep(uint64_t address, bool *over_limit);
void cache_forget(uint64_t address);

/* Strikes out the context's oldest cached allocation, for the caller to free, if more than
 * `keep_bytes` are cached. */
bool cache_evict(unsigned long long context_id, uint64_t keep_bytes, struct allocation *allocation);
uint64_t cache_device_bytes(CUdevice device);

/* A context of which nothing but its id and handle need be known. */
void cache_add_context(const struct context *context);
size_t cache_context_count(void);
/* To go through them while they change: the one with the least id from `least_id` up. */
bool cache_next_context(unsigned long long least_id, struct context *context);
/* Strikes out a context with all its allocations. */
void cache_forget_context(unsigned long long context_id);

#endif
