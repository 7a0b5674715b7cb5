#include "analyse/memory/caches.h"

#include "base/util.h"

/* An allocator calls CUDA through no more stack frames than this. */
#define DEEPEST_ALLOCATOR 16

/* Looked for in a stack frame's function and module. */
static const struct {
    const char *mark, *framework;
} marks[] = {
    {"libc10_cuda", CACHE_PYTORCH},
    {"CachingHostAllocator", CACHE_PYTORCH},
    {"BFCAllocator", "XLA"},
    {"SingleDeviceMemoryPool", "CuPy"},
};

struct caches caches_open(const struct trace *trace)
{
    return (struct caches){.trace = trace, .lookup = lookup_open(trace)};
}

bool caches_close(struct caches *caches, struct error *error)
{
    map_free(&caches->by_stack);
    return lookup_close(caches->lookup, error);
}

static const struct site_row *site_at(struct caches *caches, int64_t stack_id, int64_t depth)
{
    const struct stack_row *stack = &caches->trace->stacks.items[stack_id];
    struct stack_frame_row frame;
    return depth < min_i64(stack->frame_count, DEEPEST_ALLOCATOR) &&
                   lookup_row(caches->lookup, TABLE_STACK_FRAME, stack->first_frame_id + depth,
                              &frame)
               ? &caches->trace->sites.items[frame.site_id]
               : NULL;
}

static size_t find_mark(struct caches *caches, int64_t stack_id)
{
    const struct trace *trace = caches->trace;
    const struct site_row *site;
    for (int64_t depth = 0; (site = site_at(caches, stack_id, depth)); depth++)
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            if (strstr(trace_name(trace, site->function_id), marks[i].mark) ||
                strstr(trace_site_module(trace, site), marks[i].mark))
                return i;
    return COUNT_OF(marks);
}

const char *cache_of(struct caches *caches, int64_t stack_id)
{
    if (!map_get(&caches->by_stack, stack_id))
        map_put(&caches->by_stack, stack_id, (int64_t)find_mark(caches, stack_id) + 1);
    size_t mark = (size_t)map_get(&caches->by_stack, stack_id) - 1;
    return mark < COUNT_OF(marks) ? marks[mark].framework : NULL;
}

bool cache_gives_up(struct caches *caches, int64_t stack_id)
{
    if (!cache_of(caches, stack_id))
        return false;
    const struct site_row *site;
    for (int64_t depth = 0; (site = site_at(caches, stack_id, depth)); depth++) {
        const char *function = trace_name(caches->trace, site->function_id);
        if (starts_with(function, "c10::"))
            return strstr(function, "CachingAllocator") && strstr(function, "::malloc");
    }
    return false;
}
