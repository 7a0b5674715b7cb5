/* Giving streams their lanes, and ordering one lane behind another. */
#include <stdlib.h>
#include <string.h>

#include "pool/internal.h"

/* Past this many, a new stream takes over a finished lane: the pool is never told when a raw
 * stream is destroyed, and some programs make one for each request. */
enum {
    RAW_LANES_KEPT = 64
};

enum cuwhy_pool_status stream_check_capture(const struct driver *driver, CUstream handle)
{
    CUstreamCaptureStatus capture;
    CUresult result = driver->stream_capturing(handle, &capture);
    if (result != CUDA_SUCCESS)
        return status_of(result);
    return capture == CU_STREAM_CAPTURE_STATUS_NONE ? CUWHY_POOL_OK : CUWHY_POOL_CAPTURING;
}

/* An event recorded during a capture would become part of the graph, and mark nothing. */
static enum cuwhy_pool_status record_now(struct lane *lane)
{
    const struct driver *driver = lane->pool->driver;
    enum cuwhy_pool_status status = stream_check_capture(driver, lane->handle);
    return status ? status : status_of(driver->event_record(lane->event, lane->handle));
}

bool lane_move(struct lane *from, struct lane *to, struct block *block)
{
    spin_lock(&to->pool->moving);
    bool moved = heap_move(&from->heap, &to->heap, block);
    spin_unlock(&to->pool->moving);
    return moved;
}

bool lane_finished(struct lane *lane)
{
    const struct driver *driver = lane->pool->driver;
    if (lane->kind == LANE_REGISTERED)
        return stream_check_capture(driver, lane->handle) == CUWHY_POOL_OK &&
               driver->stream_query(lane->handle) == CUDA_SUCCESS;
    return lane->kind == LANE_IDLE || driver->event_query(lane->event) == CUDA_SUCCESS;
}

enum cuwhy_pool_status lane_order(struct lane *taker, CUstream handle, struct lane *giver)
{
    const struct driver *driver = taker->pool->driver;
    if (giver->kind == LANE_IDLE)
        return CUWHY_POOL_OK;
    enum cuwhy_pool_status status = giver->kind == LANE_REGISTERED ? record_now(giver) : 0;
    if (status)
        return status;
    if (taker->kind == LANE_IDLE)
        return status_of(driver->event_synchronize(giver->event));
    CUresult result = driver->stream_wait(handle, giver->event, 0);
    /* What a raw lane takes and does not use, a third lane may take from it without a free in
     * between. Its event has to cover the wait that was just queued. */
    if (result == CUDA_SUCCESS && taker->kind == LANE_RAW)
        result = driver->event_record(taker->event, handle);
    return status_of(result);
}

static enum cuwhy_pool_status add_lane(struct cuwhy_pool *pool, struct lane **added)
{
    struct lane *lane = aligned_alloc(_Alignof(struct lane), sizeof *lane);
    if (!lane)
        return CUWHY_POOL_OUT_OF_MEMORY;
    memset(lane, 0, sizeof *lane);
    CUresult result = pool->driver->event_create(&lane->event, CU_EVENT_DISABLE_TIMING);
    if (result != CUDA_SUCCESS) {
        free(lane);
        return status_of(result);
    }
    lane->pool = pool;
    lane->kind = LANE_RETIRED;
    spin_lock(&lane->lock);
    lane->next = pool->idle.next;
    pool->idle.next = lane;
    *added = lane;
    return CUWHY_POOL_OK;
}

/* A locked lane that any stream may have, with whatever blocks it holds; or NULL. */
static struct lane *find_vacant(struct cuwhy_pool *pool)
{
    size_t raw_count = 0;
    LANE_EACH (lane, pool->idle.next)
        raw_count += lane->kind == LANE_RAW;
    LANE_EACH (lane, pool->idle.next) {
        if (lane->kind != LANE_RETIRED && (lane->kind != LANE_RAW || raw_count < RAW_LANES_KEPT))
            continue;
        spin_lock(&lane->lock);
        if (lane_finished(lane))
            return lane;
        spin_unlock(&lane->lock);
    }
    return NULL;
}

static enum cuwhy_pool_status assign(struct cuwhy_pool *pool, enum lane_kind kind, CUstream handle,
                                     unsigned long long stream_id, struct lane **assigned)
{
    CUcontext context;
    enum cuwhy_pool_status status = status_of(pool->driver->stream_context(handle, &context));
    if (status)
        return status;
    if (context != pool->options.context)
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct lane *lane = find_vacant(pool);
    status = lane ? CUWHY_POOL_OK : add_lane(pool, &lane);
    if (!lane)
        return status;
    lane->kind = kind;
    lane->handle = kind == LANE_REGISTERED ? handle : NULL;
    lane->stream_id = stream_id;
    lane->producer = lane->consumer = NULL;
    spin_unlock(&lane->lock);
    *assigned = lane;
    return CUWHY_POOL_OK;
}

enum cuwhy_pool_status lane_for_raw(struct cuwhy_pool *pool, CUstream handle,
                                    unsigned long long stream_id, struct lane **found)
{
    *found = NULL;
    LANE_EACH (lane, pool->idle.next)
        if (lane->kind == LANE_RAW && lane->stream_id == stream_id)
            *found = lane;
    enum cuwhy_pool_status status = *found ? 0 : assign(pool, LANE_RAW, handle, stream_id, found);
    if (!status)
        pool->raw_hints[stream_id % RAW_LANE_HINTS] = *found;
    return status;
}

enum cuwhy_pool_status cuwhy_pool_register(struct cuwhy_pool *pool, CUstream handle,
                                           struct cuwhy_pool_stream **stream)
{
    if (stream)
        *stream = NULL;
    /* The per-thread handle would name another stream in the thread that records the event. */
    if (!pool || !stream || handle == CU_STREAM_PER_THREAD)
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct driver_visit visit;
    enum cuwhy_pool_status status = pool_enter(pool, &visit);
    if (status)
        return status;
    struct lane *lane = NULL;
    status = stream_check_capture(pool->driver, handle);
    if (!status)
        status = assign(pool, LANE_REGISTERED, handle, 0, &lane);
    *stream = (struct cuwhy_pool_stream *)lane;
    pool_leave(pool, &visit);
    return status;
}

enum cuwhy_pool_status cuwhy_pool_unregister(struct cuwhy_pool_stream *stream)
{
    struct lane *lane = lane_of(stream);
    if (!lane)
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct driver_visit visit;
    enum cuwhy_pool_status status = pool_enter(lane->pool, &visit);
    if (status)
        return status;
    spin_lock(&lane->lock);
    status = lane->kind == LANE_REGISTERED ? record_now(lane) : CUWHY_POOL_INVALID_ARGUMENT;
    if (!status)
        lane->kind = LANE_RETIRED;
    spin_unlock(&lane->lock);
    pool_leave(lane->pool, &visit);
    return status;
}
