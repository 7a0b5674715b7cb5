// Lets CHECK take a status of libcuwhy-pool too.
#ifndef CUWHY_SAMPLES_POOL_CUH
#define CUWHY_SAMPLES_POOL_CUH

#include <cuwhy/pool.h>

#include "runtime.cuh"

inline void check_runtime(cuwhy_pool_status status, const char *call, const char *file, int line)
{
    if (status == CUWHY_POOL_OK)
        return;
    fprintf(stderr, "%s:%d: %s failed: %s (driver error %d)\n", file, line, call,
            cuwhy_pool_strerror(status), cuwhy_pool_driver_error());
    _Exit(1);
}

#endif
