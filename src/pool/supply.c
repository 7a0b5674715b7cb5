/* Where a lane gets memory when it has none: from other lanes, or from the driver. And trimming. */
#include "pool/internal.h"

/* The driver maps memory in pages of this size. */
#define SLAB_STEP_BYTES (UINT64_C(2) << 20)
/* A slab is at least this share of the pool, so that growth takes few driver calls. */
#define GROWTH_DIVISOR 16
#define MAX_GROWTH_BYTES (UINT64_C(64) << 20)

struct request {
    struct cuwhy_pool *pool;
    struct lane *lane; /* locked */
    CUstream handle;
    uint64_t bytes;
};

static uint64_t unused_bytes(const struct lane *lane)
{
    /* Of a lane that is not locked, the two may be from different moments. */
    uint64_t owned_bytes = gauge_read(&lane->heap.owned_bytes);
    uint64_t live_bytes = gauge_read(&lane->heap.live_bytes);
    return owned_bytes > live_bytes ? owned_bytes - live_bytes : 0;
}

static CUresult driver_alloc(struct cuwhy_pool *pool, uint64_t bytes, CUdeviceptr *address)
{
    if (pool->options.memory == CUWHY_POOL_DEVICE)
        return pool->driver->alloc_device(address, bytes);
    if (pool->options.memory == CUWHY_POOL_MANAGED)
        return pool->driver->alloc_managed(address, bytes, CU_MEM_ATTACH_GLOBAL);
    void *host = NULL;
    CUresult result = pool->driver->alloc_pinned(&host, bytes, pool->options.pinned_flags);
    *address = (uintptr_t)host;
    return result;
}

static CUresult driver_free(struct cuwhy_pool *pool, CUdeviceptr address)
{
    return pool->options.memory == CUWHY_POOL_PINNED
               ? pool->driver->free_pinned((void *)(uintptr_t)address)
               : pool->driver->free_device(address);
}

static uint64_t room_bytes(const struct cuwhy_pool *pool)
{
    return pool->options.limit_bytes - gauge_read(&pool->reserved_bytes);
}

/* Adds a slab with `bytes` that can be used. */
static enum cuwhy_pool_status add_slab(struct lane *lane, uint64_t bytes)
{
    struct cuwhy_pool *pool = lane->pool;
    CUdeviceptr address;
    if (bytes > room_bytes(pool))
        return CUWHY_POOL_OUT_OF_MEMORY;
    CUresult result = driver_alloc(pool, bytes, &address);
    if (result == CUDA_SUCCESS && address % CUWHY_POOL_ALIGNMENT) {
        /* The driver promises only 256. */
        driver_free(pool, address);
        bytes += CUWHY_POOL_ALIGNMENT;
        result = bytes > room_bytes(pool) ? CUDA_ERROR_OUT_OF_MEMORY
                                          : driver_alloc(pool, bytes, &address);
    }
    if (result != CUDA_SUCCESS)
        return status_of(result);
    struct block *slab = heap_add_slab(&lane->heap, address, bytes);
    if (!slab) {
        driver_free(pool, address);
        return CUWHY_POOL_OUT_OF_MEMORY;
    }
    slab->next = pool->slabs;
    if (slab->next)
        slab->next->previous = slab;
    pool->slabs = slab;
    stats_reserve(pool, (int64_t)bytes);
    return CUWHY_POOL_OK;
}

static void forget_slab(struct cuwhy_pool *pool, struct block *slab)
{
    if (slab->next)
        slab->next->previous = slab->previous;
    *(slab->previous ? &slab->previous->next : &pool->slabs) = slab->next;
    stats_reserve(pool, -(int64_t)slab->bytes);
    heap_destroy_slab(slab);
}

static enum cuwhy_pool_status grow(const struct request *request)
{
    struct cuwhy_pool *pool = request->pool;
    uint64_t bytes = gauge_read(&pool->reserved_bytes) / GROWTH_DIVISOR;
    bytes = bytes < MAX_GROWTH_BYTES ? bytes : MAX_GROWTH_BYTES;
    bytes = bytes > request->bytes ? bytes : request->bytes;
    bytes = (bytes + SLAB_STEP_BYTES - 1) / SLAB_STEP_BYTES * SLAB_STEP_BYTES;
    uint64_t room = room_bytes(pool) / CUWHY_POOL_ALIGNMENT * CUWHY_POOL_ALIGNMENT;
    if (bytes > room && room >= request->bytes)
        bytes = room;
    enum cuwhy_pool_status status = add_slab(request->lane, bytes);
    if (status == CUWHY_POOL_OUT_OF_MEMORY && bytes > request->bytes)
        status = add_slab(request->lane, request->bytes);
    if (!status)
        gauge_add(&pool->misses, 1);
    return status;
}

/* Moves a block that fits, and then more, so that one event serves many allocations: all of them
 * from a giver that only frees, and up to half from one that allocates too. */
static bool take_from(const struct request *request, struct lane *giver, bool only_finished)
{
    struct lane *taker = request->lane;
    struct block *block = heap_fit(&giver->heap, request->bytes);
    if (!block || (only_finished ? !lane_finished(giver)
                                 : lane_order(taker, request->handle, giver) != CUWHY_POOL_OK))
        return false;
    bool allocates = gauge_read(&giver->hits) != giver->hits_when_taken_from;
    uint64_t keep_bytes = allocates ? unused_bytes(giver) / 2 : 0;
    giver->hits_when_taken_from = gauge_read(&giver->hits);
    if (!lane_move(giver, taker, block))
        return false;
    while (giver->kind != LANE_IDLE && (block = heap_fit(&giver->heap, request->bytes)) &&
           unused_bytes(giver) - block->bytes >= keep_bytes && lane_move(giver, taker, block))
        continue;
    return true;
}

enum givers {
    /* Lanes that no stream will reuse, and that cost no wait. For the idle lane, which has no other
     * way to get its blocks back, any lane that has finished. */
    GIVERS_AT_NO_COST,
    GIVERS_ALL,
};

static bool take(const struct request *request, enum givers givers)
{
    bool only_finished = givers == GIVERS_AT_NO_COST;
    LANE_EACH (giver, &request->pool->idle) {
        bool in_use = giver->kind == LANE_REGISTERED || giver->kind == LANE_RAW;
        if (giver == request->lane || unused_bytes(giver) < request->bytes ||
            (only_finished && in_use && request->lane->kind != LANE_IDLE))
            continue;
        spin_lock(&giver->lock);
        bool taken = take_from(request, giver, only_finished);
        spin_unlock(&giver->lock);
        if (taken)
            return true;
    }
    return false;
}

static bool slack_is_used_up(const struct request *request)
{
    uint64_t bytes = 0;
    LANE_EACH (lane, &request->pool->idle)
        bytes += lane == request->lane ? 0 : unused_bytes(lane);
    return bytes >= request->pool->options.slack_bytes;
}

bool supply_take_back(struct lane *lane, CUstream handle, uint64_t bytes)
{
    struct request request = {lane->pool, lane, handle, bytes};
    struct lane *giver = lane->consumer;
    struct driver_visit visit;
    if (!giver || lane->kind == LANE_IDLE || unused_bytes(giver) < bytes ||
        !slack_is_used_up(&request) || pool_visit(lane->pool, &visit) != CUWHY_POOL_OK)
        return false;
    bool taken = false;
    if (stream_check_capture(lane->pool->driver, handle) == CUWHY_POOL_OK &&
        spin_try_lock(&giver->lock)) {
        taken = take_from(&request, giver, false);
        spin_unlock(&giver->lock);
    }
    driver_leave(lane->pool->driver, &visit);
    return taken;
}

/* Waits for a lane's work, and moves its free blocks to the idle lane. Both are locked. */
static enum cuwhy_pool_status drain(struct lane *lane)
{
    struct lane *idle = &lane->pool->idle;
    if (!heap_largest(&lane->heap))
        return CUWHY_POOL_OK;
    enum cuwhy_pool_status status = lane_order(idle, NULL, lane);
    for (struct block *block; !status && (block = heap_largest(&lane->heap));)
        if (!lane_move(lane, idle, block))
            status = CUWHY_POOL_OUT_OF_MEMORY;
    return status == CUWHY_POOL_CAPTURING ? CUWHY_POOL_OK : status;
}

/* Brings all free blocks together in the idle lane, where the parts of a slab merge again; then,
 * unless that makes a block of `wanted_bytes`, releases slabs. The caller has locked `held`. */
static enum cuwhy_pool_status trim(struct lane *held, uint64_t keep_bytes, uint64_t wanted_bytes)
{
    struct cuwhy_pool *pool = held->pool;
    struct heap *idle = &pool->idle.heap;
    enum cuwhy_pool_status status = CUWHY_POOL_OK;
    if (held != &pool->idle)
        spin_lock(&pool->idle.lock);
    for (struct lane *lane = pool->idle.next; lane && !status; lane = lane->next) {
        if (lane != held)
            spin_lock(&lane->lock);
        status = drain(lane);
        if (lane != held)
            spin_unlock(&lane->lock);
    }
    struct block *fit = wanted_bytes ? heap_fit(idle, wanted_bytes) : NULL;
    if (fit && held != &pool->idle)
        lane_move(&pool->idle, held, fit);
    for (struct block *slab; !status && !fit && gauge_read(&pool->reserved_bytes) > keep_bytes &&
                             (slab = heap_unused_slab(idle));) {
        status = status_of(driver_free(pool, slab->entry.key));
        if (!status) {
            heap_remove_slab(idle, slab);
            forget_slab(pool, slab);
        }
    }
    if (held != &pool->idle)
        spin_unlock(&pool->idle.lock);
    return status;
}

/* Tries the cheapest source first. */
static enum cuwhy_pool_status refill(const struct request *request)
{
    if (take(request, GIVERS_AT_NO_COST) ||
        (slack_is_used_up(request) && take(request, GIVERS_ALL)))
        return CUWHY_POOL_OK;
    enum cuwhy_pool_status status = grow(request);
    if (status != CUWHY_POOL_OUT_OF_MEMORY)
        return status;
    if (take(request, GIVERS_ALL))
        return CUWHY_POOL_OK;
    status = trim(request->lane, 0, request->bytes);
    return status || heap_fit(&request->lane->heap, request->bytes) ? status : grow(request);
}

enum cuwhy_pool_status supply_alloc(struct lane *lane, CUstream handle, uint64_t bytes,
                                    uint64_t *address)
{
    struct request request = {lane->pool, lane, handle, bytes};
    uint64_t misses_before = gauge_read(&lane->pool->misses);
    enum cuwhy_pool_status status = heap_fit(&lane->heap, bytes) ? 0 : refill(&request);
    if (status)
        return status;
    struct block *block = heap_fit(&lane->heap, bytes);
    heap_claim(&lane->heap, block, bytes);
    gauge_add(&lane->hits, gauge_read(&lane->pool->misses) == misses_before);
    *address = block->entry.key;
    return CUWHY_POOL_OK;
}

void supply_release_all(struct cuwhy_pool *pool, bool context_lives)
{
    while (pool->slabs) {
        if (context_lives)
            driver_free(pool, pool->slabs->entry.key);
        forget_slab(pool, pool->slabs);
    }
}

enum cuwhy_pool_status cuwhy_pool_trim(struct cuwhy_pool *pool, size_t keep_bytes)
{
    if (!pool)
        return CUWHY_POOL_INVALID_ARGUMENT;
    if (gauge_read(&pool->reserved_bytes) <= keep_bytes)
        return CUWHY_POOL_OK;
    struct driver_visit visit;
    enum cuwhy_pool_status status = pool_enter(pool, &visit);
    if (status)
        return status;
    spin_lock(&pool->idle.lock);
    status = trim(&pool->idle, keep_bytes, 0);
    spin_unlock(&pool->idle.lock);
    pool_leave(pool, &visit);
    return status;
}
