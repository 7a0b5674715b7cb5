/* The least that any tracer built on CUPTI can cost: an injection library that turns kernel
 * activity on and throws the records away. FLOOR_CUPTI names the CUPTI to load. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 1 << 20
};

#define CUPTI_FUNCTION(name) ((__typeof__(name) *)dlsym(cupti, #name))

static void *cupti;
static atomic_size_t delivered_bytes;

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t valid_bytes)
{
    (void)context;
    (void)stream;
    (void)size;
    delivered_bytes += valid_bytes;
    free(buffer);
}

/* bench/overhead takes this line as proof that kernels were traced. */
static void report(void)
{
    CUPTI_FUNCTION(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    fprintf(stderr, "floor: %zu bytes of records\n", (size_t)delivered_bytes);
}

/* Two copies of CUPTI clash, so the program's own comes first. */
static void *load_cupti(const char *path)
{
    const char *slash = strrchr(path, '/');
    void *loaded = dlopen(slash ? slash + 1 : path, RTLD_NOW | RTLD_NOLOAD);
    return loaded ? loaded : dlopen(path, RTLD_NOW);
}

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    const char *path = getenv("FLOOR_CUPTI");
    cupti = path ? load_cupti(path) : NULL;
    if (!cupti || CUPTI_FUNCTION(cuptiActivityRegisterCallbacks)(give_buffer, take_buffer) ||
        CUPTI_FUNCTION(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
        atexit(report))
        fprintf(stderr, "floor: cannot start CUPTI: set FLOOR_CUPTI to its path\n");
    return 1;
}
