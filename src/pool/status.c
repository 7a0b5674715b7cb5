/* The library's error codes. */
#include "pool/internal.h"

static _Thread_local CUresult last_driver_error;

enum cuwhy_pool_status status_of(CUresult result)
{
    switch (result) {
    case CUDA_SUCCESS:
        return CUWHY_POOL_OK;
    case CUDA_ERROR_OUT_OF_MEMORY:
        return CUWHY_POOL_OUT_OF_MEMORY;
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        return CUWHY_POOL_CONTEXT_LOST;
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return CUWHY_POOL_CAPTURING;
    default:
        last_driver_error = result;
        return CUWHY_POOL_DRIVER_ERROR;
    }
}

int cuwhy_pool_driver_error(void)
{
    return (int)last_driver_error;
}

const char *cuwhy_pool_strerror(enum cuwhy_pool_status status)
{
    switch (status) {
    case CUWHY_POOL_OK:
        return "no error";
    case CUWHY_POOL_INVALID_ARGUMENT:
        return "invalid argument: a null pointer, a size of zero, an unknown option, or a stream "
               "that this pool cannot use";
    case CUWHY_POOL_OUT_OF_MEMORY:
        return "out of memory, even after trimming: free some blocks, or raise the pool's limit";
    case CUWHY_POOL_NOT_ALLOCATED:
        return "not a live block of this pool: it was freed already, or came from elsewhere";
    case CUWHY_POOL_CAPTURING:
        return "the stream is being captured: allocate before the capture, and free after the "
               "graph's last launch";
    case CUWHY_POOL_CONTEXT_LOST:
        return "the pool's context was destroyed or reset: destroy the pool and create another";
    case CUWHY_POOL_NO_DRIVER:
        return "cannot load " DRIVER_LIBRARY ": install an NVIDIA driver for CUDA 12.0 or later";
    case CUWHY_POOL_DRIVER_ERROR:
        return "a CUDA driver call failed: cuwhy_pool_driver_error() has its code";
    }
    return "unknown status";
}
