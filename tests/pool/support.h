/* What the tests of the pool and the swap share. They run on tests/double/memory. */
#ifndef CUWHY_TESTS_POOL_SUPPORT_H
#define CUWHY_TESTS_POOL_SUPPORT_H

#include <cuwhy/pool.h>
#include <stdlib.h>

#include "double/memory/fake.h"
#include "unit/test.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* For a CUresult or a pool's status. */
#define OK(call) assert_int_equal((call), 0)

/* Makes the device's primary context current. */
static inline CUcontext use_device(CUdevice device)
{
    CUcontext context;
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
    return context;
}

static inline CUstream new_stream(void)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static inline void set_flag(void *flag)
{
    *(bool *)flag = true;
}

/* Queues work that sets `*done` when it runs. */
static inline void queue_work(CUstream stream, bool *done)
{
    *done = false;
    OK(cuLaunchHostFunc(stream, set_flag, done));
}

static inline struct cuwhy_pool *new_pool(struct cuwhy_pool_options options)
{
    struct cuwhy_pool *pool;
    options.struct_size = sizeof options;
    OK(cuwhy_pool_create(&options, &pool));
    return pool;
}

static inline struct cuwhy_pool_stats totals(void)
{
    struct cuwhy_pool_stats stats = {.struct_size = sizeof stats};
    cuwhy_pool_totals_v1(&stats);
    return stats;
}

#endif
