#include "tracer/pool_samples.h"

#include <dlfcn.h>
#include <link.h>

#include <cuwhy/pool.h>

#include "base/util.h"
#include "tracer/loader_guard.h"
#include "tracer/thread.h"
#include "tracer/tracer.h"

typedef void (*totals_function)(struct cuwhy_pool_stats *);

/* The pool first: its slabs may come through the swap, and would then be counted twice. */
static const char *const libraries[] = {"libcuwhy-pool.so.0", "libcuwhy-swap.so"};
static totals_function totals[COUNT_OF(libraries)];

static int note_if_loaded(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    bool *loaded = context;
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        loaded[i] |= starts_with(path_base(module->dlpi_name), libraries[i]);
    return 0;
}

/* dlopen would search the disk for a library that is not loaded, with the loader locked. */
static void find_libraries(void)
{
    bool loaded[COUNT_OF(libraries)] = {false};
    dl_iterate_phdr(note_if_loaded, loaded);
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        void *library =
            loaded[i] && !totals[i] ? dlopen(libraries[i], RTLD_NOLOAD | RTLD_LAZY) : NULL;
        if (library)
            totals[i] = (totals_function)dlsym(library, "cuwhy_pool_totals_v1");
    }
}

static void append_sample(struct thread *thread, enum sample_kind kind, uint64_t value)
{
    struct sample_record record = {
        .kind = kind, .time_ns = clock_now_ns(), .value = (int64_t)value};
    lane_append(&thread->evidence, RECORD_SAMPLE, &record, sizeof record);
}

void pool_samples_take(bool is_last)
{
    static unsigned calls;
    if ((calls++ % 10 == 0 || is_last) && loader_guard_enter()) {
        find_libraries();
        loader_guard_leave();
    }
    for (size_t i = 0; i < COUNT_OF(libraries) && tracer_is_capturing(); i++) {
        struct cuwhy_pool_stats stats = {.struct_size = sizeof stats};
        if (totals[i])
            totals[i](&stats);
        struct thread *thread = stats.hits || stats.misses ? thread_get() : NULL;
        if (thread) {
            append_sample(thread, SAMPLE_POOL_HITS, stats.hits);
            append_sample(thread, SAMPLE_POOL_MISSES, stats.misses);
            append_sample(thread, SAMPLE_POOL_LIVE_BYTES, stats.live_bytes);
            append_sample(thread, SAMPLE_POOL_RESERVED_BYTES, stats.reserved_bytes);
            return;
        }
    }
}
