/* The fake driver's cuGetProcAddress, with enough names to have every kind of versioning. */
#include <string.h>

#include "base/util.h"
#include "double/memory/state.h"

/* NOLINTNEXTLINE(readability-redundant-declaration): headers before CUDA 13.0 lack it */
FAKE_API CUresult cuCtxSynchronize_v2(CUcontext context);
FAKE_API CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode);
FAKE_API CUresult cuStreamEndCapture_ptsz(CUstream stream, CUgraph *graph);

static CUresult alloc_32_bits(unsigned *address, unsigned bytes)
{
    (void)address, (void)bytes;
    return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult future_free(unsigned flags, CUdeviceptr address)
{
    return flags ? CUDA_ERROR_INVALID_VALUE : cuMemFree_v2(address);
}

/* The last row that applies wins. */
static const struct {
    const char *name;
    int version;
    bool per_thread;
    void *function;
} rows[] = {
    {"cuGetProcAddress", 11030, false, cuGetProcAddress},
    {"cuGetProcAddress", 12000, false, cuGetProcAddress_v2},
    {"cuMemAlloc", 2000, false, alloc_32_bits},
    {"cuMemAlloc", 3020, false, cuMemAlloc_v2},
    {"cuMemFree", 3020, false, cuMemFree_v2},
    {"cuMemFree", FAKE_FUTURE_VERSION, false, future_free},
    {"cuCtxSynchronize", 2000, false, cuCtxSynchronize},
    {"cuCtxSynchronize", 13000, false, cuCtxSynchronize_v2},
    {"cuStreamBeginCapture", 10010, false, cuStreamBeginCapture_v2},
    {"cuStreamBeginCapture", 10010, true, cuStreamBeginCapture_v2_ptsz},
    {"cuStreamEndCapture", 10000, false, cuStreamEndCapture},
    {"cuStreamEndCapture", 10000, true, cuStreamEndCapture_ptsz},
};

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    DRIVER_CALL;
    *function = NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (strcmp(rows[i].name, name) == 0 && rows[i].version <= version &&
            (!rows[i].per_thread || flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
            *function = rows[i].function;
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    cuGetProcAddress_v2(name, function, version, flags, NULL);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
