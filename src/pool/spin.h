/* A lock for short, rarely contended stretches. It costs one atomic operation where a mutex costs
 * two, and those are most of what an allocation costs. Zero is unlocked. */
#ifndef CUWHY_POOL_SPIN_H
#define CUWHY_POOL_SPIN_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"

struct spin {
    atomic_bool held;
};

/* One turn of a wait. It soon sleeps: a real-time thread that only yielded would starve the thread
 * that it waits for. */
static inline void spin_pause(unsigned turn)
{
    if (turn >= 2000)
        clock_sleep_ns(20 * NS_PER_US);
}

static inline void spin_lock(struct spin *spin)
{
    while (atomic_exchange_explicit(&spin->held, true, memory_order_acquire))
        for (unsigned turn = 0; atomic_load_explicit(&spin->held, memory_order_relaxed); turn++)
            spin_pause(turn);
}

static inline bool spin_try_lock(struct spin *spin)
{
    return !atomic_exchange_explicit(&spin->held, true, memory_order_acquire);
}

static inline void spin_unlock(struct spin *spin)
{
    atomic_store_explicit(&spin->held, false, memory_order_release);
}

/* A figure that is changed under a lock and read without it. */
typedef _Atomic uint64_t gauge;

static inline uint64_t gauge_read(const gauge *figure)
{
    return atomic_load_explicit(figure, memory_order_relaxed);
}

static inline void gauge_set(gauge *figure, uint64_t value)
{
    atomic_store_explicit(figure, value, memory_order_relaxed);
}

static inline void gauge_add(gauge *figure, uint64_t amount)
{
    gauge_set(figure, gauge_read(figure) + amount);
}

static inline void gauge_subtract(gauge *figure, uint64_t amount)
{
    gauge_set(figure, gauge_read(figure) - amount);
}

#endif
