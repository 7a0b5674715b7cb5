/* Links the driver and no runtime. Under the swap, checks that its calls are pooled, and that the
 * driver's cuGetProcAddress leads to the right wrapper for every row of the swap's table. */
#include <cuda.h>
#include <cuwhy/pool.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum {
    PLAIN = CU_GET_PROC_ADDRESS_LEGACY_STREAM,
    PER_THREAD = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
};

static int wrong;

#define EXPECT(condition) ((condition) ? (void)0 : (wrong++, (void)puts("wrong: " #condition)))

static struct cuwhy_pool_stats swap_totals(void)
{
    struct cuwhy_pool_stats stats = {.struct_size = sizeof stats};
    __typeof__(cuwhy_pool_totals_v1) *totals = dlsym(RTLD_DEFAULT, "cuwhy_pool_totals_v1");
    if (totals)
        totals(&stats);
    return stats;
}

static void expect_pooling(void)
{
    uint64_t hits = swap_totals().hits;
    for (int i = 0; i < 3; i++) {
        CUdeviceptr address;
        EXPECT(!cuMemAlloc(&address, 4096) && !cuMemsetD8(address, 1, 4096) && !cuMemFree(address));
    }
    EXPECT(swap_totals().hits == hits + 2);
}

static void check_row(const char *symbol, const char *name, int version, int form)
{
    void *function = NULL;
    Dl_info where = {0};
    cuGetProcAddress(name, &function, version, (cuuint64_t)form, NULL);
    if (function && !(dladdr(function, &where) && strstr(where.dli_fname, "libcuwhy-swap") &&
                      where.dli_sname && strcmp(where.dli_sname, symbol) == 0)) {
        printf("wrong: %s at %d, form %d, is %s in %s\n", name, version, form,
               where.dli_sname ? where.dli_sname : "?", where.dli_fname);
        wrong++;
    }
}

#undef cuCtxDestroy
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset
#undef cuGetProcAddress
#undef cuMemAdvise
#undef cuStreamBeginCapture

int main(void)
{
    CUcontext context;
    EXPECT(!cuInit(0));
#define HOOK(symbol, name, version, form, ...) check_row(#symbol, name, version, form);
#include "swap/hooks.def"
    for (int round = 0; round < 2; round++) {
        EXPECT(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
        expect_pooling();
        EXPECT(!cuDevicePrimaryCtxRetain(&context, 0) && !cuDevicePrimaryCtxRelease_v2(0));
        EXPECT(swap_totals().reserved_bytes == 4096);
        EXPECT(!cuDevicePrimaryCtxRelease_v2(0));
        EXPECT(swap_totals().reserved_bytes == 0);
    }
    printf("%d wrong\n", wrong);
    return wrong > 0;
}
