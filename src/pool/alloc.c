/* Allocating and freeing. The fast paths lock one lane; the others start again under the pool's
 * mutex, which comes first in the lock order. */
#include "pool/internal.h"

/* The lane that a call is for, as the caller named it. */
struct target {
    struct cuwhy_pool *pool;
    enum lane_kind kind;
    struct lane *lane; /* for a raw stream only a guess, and possibly NULL */
    CUstream handle;   /* these two only for a raw stream */
    unsigned long long stream_id;
};

/* False, with nothing locked, if the lane is not or no longer the target's. */
static inline bool lock_target(const struct target *target)
{
    struct lane *lane = target->lane;
    if (!lane)
        return false;
    spin_lock(&lane->lock);
    if (lane->kind == target->kind &&
        (lane->kind != LANE_RAW || lane->stream_id == target->stream_id))
        return true;
    spin_unlock(&lane->lock);
    return false;
}

/* The lane is locked. */
static inline CUstream handle_of(const struct target *target)
{
    return target->kind == LANE_RAW ? target->handle : target->lane->handle;
}

/* The pool is entered. */
static enum cuwhy_pool_status find_and_lock(struct target *target)
{
    enum cuwhy_pool_status status =
        target->kind == LANE_RAW
            ? lane_for_raw(target->pool, target->handle, target->stream_id, &target->lane)
            : CUWHY_POOL_OK;
    return status || lock_target(target) ? status : CUWHY_POOL_INVALID_ARGUMENT;
}

static enum cuwhy_pool_status alloc_slowly(struct target target, uint64_t bytes, void **block)
{
    struct driver_visit visit;
    enum cuwhy_pool_status status = pool_enter(target.pool, &visit);
    if (status)
        return status;
    uint64_t address = 0;
    status = find_and_lock(&target);
    if (!status) {
        CUstream handle = handle_of(&target);
        if (target.kind == LANE_REGISTERED)
            status = stream_check_capture(target.pool->driver, handle);
        if (!status)
            status = supply_alloc(target.lane, handle, bytes, &address);
        spin_unlock(&target.lane->lock);
    }
    pool_leave(target.pool, &visit);
    *block = (void *)(uintptr_t)address;
    return status;
}

static inline enum cuwhy_pool_status alloc_on(const struct target *target, size_t bytes,
                                              void **block)
{
    if (!bytes)
        return CUWHY_POOL_INVALID_ARGUMENT;
    if (bytes > target->pool->options.limit_bytes)
        return CUWHY_POOL_OUT_OF_MEMORY;
    bytes = (bytes + CUWHY_POOL_ALIGNMENT - 1) / CUWHY_POOL_ALIGNMENT * CUWHY_POOL_ALIGNMENT;
    if (lock_target(target)) {
        struct block *found = heap_alloc(&target->lane->heap, bytes);
        if (!found && supply_take_back(target->lane, handle_of(target), bytes))
            found = heap_alloc(&target->lane->heap, bytes);
        if (found) {
            *block = (void *)(uintptr_t)found->entry.key;
            gauge_add(&target->lane->hits, 1);
        }
        spin_unlock(&target->lane->lock);
        if (found)
            return CUWHY_POOL_OK;
    }
    return alloc_slowly(*target, bytes, block);
}

/* The lane stays locked from before the event is recorded until the block is free, so no other
 * stream can see the one without the other. If recording fails, the block stays live. */
static inline enum cuwhy_pool_status free_locked(const struct target *target, struct block *block)
{
    if (target->kind == LANE_RAW) {
        CUresult result = target->pool->driver->event_record(target->lane->event, target->handle);
        if (result != CUDA_SUCCESS)
            return status_of(result);
    }
    heap_free(&target->lane->heap, block);
    return CUWHY_POOL_OK;
}

/* Moves the live block at `address`, if `owner` has it. Both lanes are locked. */
static enum cuwhy_pool_status adopt_from(struct lane *owner, struct lane *lane, uint64_t address,
                                         struct block **block)
{
    struct block *found = heap_find_live(&owner->heap, address);
    if (!found)
        return CUWHY_POOL_NOT_ALLOCATED;
    if (!lane_move(owner, lane, found))
        return CUWHY_POOL_OUT_OF_MEMORY;
    lane->producer = owner;
    owner->consumer = lane;
    *block = found;
    return CUWHY_POOL_OK;
}

/* The live block at `address`, if a locked lane has it or can get it from its producer at once. */
static inline struct block *find_nearby(struct lane *lane, uint64_t address)
{
    struct block *block = heap_find_live(&lane->heap, address);
    struct lane *owner = block ? NULL : lane->producer;
    if (owner && spin_try_lock(&owner->lock)) {
        adopt_from(owner, lane, address, &block);
        spin_unlock(&owner->lock);
    }
    return block;
}

/* Brings a live block to a locked lane from whichever has it, under the pool's mutex. */
static enum cuwhy_pool_status adopt(struct lane *lane, uint64_t address, struct block **block)
{
    *block = heap_find_live(&lane->heap, address);
    enum cuwhy_pool_status status = *block ? CUWHY_POOL_OK : CUWHY_POOL_NOT_ALLOCATED;
    LANE_EACH (owner, &lane->pool->idle) {
        if (status != CUWHY_POOL_NOT_ALLOCATED)
            break;
        if (owner == lane || !gauge_read(&owner->heap.live_bytes))
            continue;
        spin_lock(&owner->lock);
        status = adopt_from(owner, lane, address, block);
        spin_unlock(&owner->lock);
    }
    return status;
}

/* Takes the mutex and the target's lock. Only giving a raw stream a lane needs the driver. */
static enum cuwhy_pool_status lock_pool_and_target(struct target *target)
{
    for (;;) {
        pthread_mutex_lock(&target->pool->mutex);
        if (lock_target(target))
            return CUWHY_POOL_OK;
        pthread_mutex_unlock(&target->pool->mutex);
        if (target->kind != LANE_RAW)
            return CUWHY_POOL_INVALID_ARGUMENT;
        struct driver_visit visit;
        enum cuwhy_pool_status status = pool_enter(target->pool, &visit);
        if (status)
            return status;
        status = lane_for_raw(target->pool, target->handle, target->stream_id, &target->lane);
        pool_leave(target->pool, &visit);
        if (status)
            return status;
    }
}

static enum cuwhy_pool_status free_slowly(struct target target, uint64_t address)
{
    enum cuwhy_pool_status status = lock_pool_and_target(&target);
    if (status)
        return status;
    struct block *block;
    status = adopt(target.lane, address, &block);
    pthread_mutex_unlock(&target.pool->mutex);
    if (!status)
        status = free_locked(&target, block);
    spin_unlock(&target.lane->lock);
    return status;
}

static inline enum cuwhy_pool_status free_on(const struct target *target, void *address)
{
    if (lock_target(target)) {
        struct block *block = find_nearby(target->lane, (uintptr_t)address);
        enum cuwhy_pool_status status = block ? free_locked(target, block) : CUWHY_POOL_OK;
        spin_unlock(&target->lane->lock);
        if (block)
            return status;
    }
    return address ? free_slowly(*target, (uintptr_t)address) : CUWHY_POOL_OK;
}

/* Clears the result, so that it is NULL after any failure. */
static inline bool can_alloc(const void *source, void **block)
{
    if (block)
        *block = NULL;
    return source && block;
}

enum cuwhy_pool_status cuwhy_pool_alloc(struct cuwhy_pool_stream *stream, size_t bytes,
                                        void **block)
{
    if (!can_alloc(stream, block))
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct lane *lane = lane_of(stream);
    struct target target = {.pool = lane->pool, .kind = LANE_REGISTERED, .lane = lane};
    return alloc_on(&target, bytes, block);
}

enum cuwhy_pool_status cuwhy_pool_free(struct cuwhy_pool_stream *stream, void *block)
{
    if (!stream)
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct lane *lane = lane_of(stream);
    struct target target = {.pool = lane->pool, .kind = LANE_REGISTERED, .lane = lane};
    return free_on(&target, block);
}

enum cuwhy_pool_status cuwhy_pool_alloc_idle(struct cuwhy_pool *pool, size_t bytes, void **block)
{
    if (!can_alloc(pool, block))
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct target target = {.pool = pool, .kind = LANE_IDLE, .lane = &pool->idle};
    return alloc_on(&target, bytes, block);
}

enum cuwhy_pool_status cuwhy_pool_free_idle(struct cuwhy_pool *pool, void *block)
{
    if (!pool)
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct target target = {.pool = pool, .kind = LANE_IDLE, .lane = &pool->idle};
    return free_on(&target, block);
}

/* The default streams' handles mean the current context's, and the thread may have another
 * context current, or none. */
static enum cuwhy_pool_status push_context(struct cuwhy_pool *pool, CUstream handle, bool *pushed)
{
    CUcontext current;
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD)
        return CUWHY_POOL_OK;
    CUresult result = pool->driver->context_current(&current);
    if (result == CUDA_SUCCESS && current != pool->options.context) {
        result = pool->driver->context_push(pool->options.context);
        *pushed = result == CUDA_SUCCESS;
    }
    return status_of(result);
}

/* Whatever it returns, end_raw must follow. */
static inline enum cuwhy_pool_status begin_raw(struct cuwhy_pool *pool, CUstream handle,
                                               struct target *target, bool *pushed)
{
    *target = (struct target){.pool = pool, .kind = LANE_RAW, .handle = handle};
    *pushed = false;
    enum cuwhy_pool_status status = push_context(pool, handle, pushed);
    /* First, because asking a stream for its id spoils its capture. */
    if (!status)
        status = stream_check_capture(pool->driver, handle);
    if (!status)
        status = status_of(pool->driver->stream_id(handle, &target->stream_id));
    target->lane = pool->raw_hints[target->stream_id % RAW_LANE_HINTS];
    return status;
}

static inline void end_raw(struct cuwhy_pool *pool, bool pushed)
{
    CUcontext popped;
    if (pushed)
        pool->driver->context_pop(&popped);
}

enum cuwhy_pool_status cuwhy_pool_alloc_async(struct cuwhy_pool *pool, CUstream handle,
                                              size_t bytes, void **block)
{
    if (!can_alloc(pool, block))
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct target target;
    bool pushed;
    enum cuwhy_pool_status status = begin_raw(pool, handle, &target, &pushed);
    if (!status)
        status = alloc_on(&target, bytes, block);
    end_raw(pool, pushed);
    return status;
}

enum cuwhy_pool_status cuwhy_pool_free_async(struct cuwhy_pool *pool, CUstream handle, void *block)
{
    if (!pool)
        return CUWHY_POOL_INVALID_ARGUMENT;
    if (!block)
        return CUWHY_POOL_OK;
    struct target target;
    bool pushed;
    enum cuwhy_pool_status status = begin_raw(pool, handle, &target, &pushed);
    if (!status)
        status = free_on(&target, block);
    end_raw(pool, pushed);
    return status;
}
