/* The entry points of PyTorch's pluggable allocator. It has no way to report an error but a null
 * pointer, so the reason goes to stderr. */
#include <stdio.h>

#include "pool/internal.h"

enum {
    MAX_DEVICES = 128 /* PyTorch keeps a device's index in a signed byte */
};

static _Atomic(struct cuwhy_pool *) pools[MAX_DEVICES];

static enum cuwhy_pool_status pool_of(int device, struct cuwhy_pool **pool)
{
    if (device < 0 || device >= MAX_DEVICES)
        return CUWHY_POOL_INVALID_ARGUMENT;
    *pool = pools[device];
    if (*pool)
        return CUWHY_POOL_OK;
    struct cuwhy_pool *created;
    enum cuwhy_pool_status status = pool_create_on_device(NULL, device, &created);
    if (!status && atomic_compare_exchange_strong(&pools[device], pool, created))
        *pool = created;
    else
        cuwhy_pool_destroy(created);
    return status;
}

static void complain(const char *action, size_t bytes, int device, enum cuwhy_pool_status status)
{
    if (status == CUWHY_POOL_DRIVER_ERROR)
        fprintf(stderr, "cuwhy-pool: cannot %s %zu bytes on device %d: CUDA driver error %d\n",
                action, bytes, device, cuwhy_pool_driver_error());
    else
        fprintf(stderr, "cuwhy-pool: cannot %s %zu bytes on device %d: %s\n", action, bytes, device,
                cuwhy_pool_strerror(status));
}

void *cuwhy_torch_alloc(size_t bytes, int device, CUstream handle)
{
    struct cuwhy_pool *pool;
    void *block = NULL;
    if (!bytes)
        return NULL;
    enum cuwhy_pool_status status = pool_of(device, &pool);
    if (!status)
        status = cuwhy_pool_alloc_async(pool, handle, bytes, &block);
    if (status)
        complain("allocate", bytes, device, status);
    return block;
}

void cuwhy_torch_free(void *block, size_t bytes, int device, CUstream handle)
{
    struct cuwhy_pool *pool;
    if (!block)
        return;
    enum cuwhy_pool_status status = pool_of(device, &pool);
    if (!status)
        status = cuwhy_pool_free_async(pool, handle, block);
    /* Tensors can outlive the driver at exit. */
    bool exiting =
        status == CUWHY_POOL_DRIVER_ERROR && cuwhy_pool_driver_error() == CUDA_ERROR_DEINITIALIZED;
    if (status && !exiting)
        complain("free", bytes, device, status);
}
