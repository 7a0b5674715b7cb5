/* The statistics of each pool and of the process. Reading them takes no pool's lock, since those
 * are held across driver calls, and a profiler asks from a thread that such calls may wait for. */
#include "pool/stats.h"
#include "pool/internal.h"

static struct {
    pthread_mutex_t mutex; /* last in the lock order */
    struct cuwhy_pool *pools;
    struct cuwhy_pool_stats totals; /* all reserved bytes, and the counts of destroyed pools */
} process = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void lock_process(void)
{
    pthread_mutex_lock(&process.mutex);
}

static void unlock_process(void)
{
    pthread_mutex_unlock(&process.mutex);
}

__attribute__((constructor)) static void survive_fork(void)
{
    pthread_atfork(lock_process, unlock_process, unlock_process);
}

static void add_use(const struct cuwhy_pool *pool, struct cuwhy_pool_stats *stats)
{
    stats->misses += gauge_read(&pool->misses);
    for (const struct lane *lane = &pool->idle; lane; lane = lane->next) {
        stats->hits += gauge_read(&lane->hits);
        stats->live_bytes += gauge_read(&lane->heap.live_bytes);
    }
    /* A block that changes lanes meanwhile can be counted twice. */
    if (stats->live_bytes > stats->reserved_bytes)
        stats->live_bytes = stats->reserved_bytes;
}

void stats_add_pool(struct cuwhy_pool *pool)
{
    lock_process();
    pool->next = process.pools;
    process.pools = pool;
    unlock_process();
}

void stats_remove_pool(struct cuwhy_pool *pool)
{
    lock_process();
    struct cuwhy_pool **link = &process.pools;
    while (*link != pool)
        link = &(*link)->next;
    *link = pool->next;
    add_use(pool, &process.totals);
    process.totals.live_bytes = 0;
    unlock_process();
}

void stats_reserve(struct cuwhy_pool *pool, int64_t change_bytes)
{
    gauge_add(&pool->reserved_bytes, (uint64_t)change_bytes);
    if (gauge_read(&pool->reserved_bytes) > gauge_read(&pool->peak_reserved_bytes))
        gauge_set(&pool->peak_reserved_bytes, gauge_read(&pool->reserved_bytes));
    lock_process();
    process.totals.reserved_bytes += (uint64_t)change_bytes;
    if (process.totals.reserved_bytes > process.totals.peak_reserved_bytes)
        process.totals.peak_reserved_bytes = process.totals.reserved_bytes;
    unlock_process();
}

enum cuwhy_pool_status cuwhy_pool_get_stats(const struct cuwhy_pool *pool,
                                            struct cuwhy_pool_stats *stats)
{
    if (!pool)
        return CUWHY_POOL_INVALID_ARGUMENT;
    struct cuwhy_pool_stats ours = {.reserved_bytes = gauge_read(&pool->reserved_bytes),
                                    .peak_reserved_bytes = gauge_read(&pool->peak_reserved_bytes)};
    add_use(pool, &ours);
    return stats_deliver(ours, stats) ? CUWHY_POOL_OK : CUWHY_POOL_INVALID_ARGUMENT;
}

void cuwhy_pool_totals_v1(struct cuwhy_pool_stats *stats)
{
    lock_process();
    struct cuwhy_pool_stats ours = process.totals;
    for (const struct cuwhy_pool *pool = process.pools; pool; pool = pool->next)
        add_use(pool, &ours);
    unlock_process();
    stats_deliver(ours, stats);
}
