#include "analyse/host/activities.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/util.h"

const struct library_activity activity_table[ACTIVITY_LIMIT] = {
    [ACTIVITY_NONE] = {HOST_CAUSE_NONE, "", NULL},
#define ACTIVITY(id, cause, name, fix) [ACTIVITY_##id] = {HOST_CAUSE_##cause, name, fix},
#define FRAME(...)
#include "analyse/host/activities.def"
#undef ACTIVITY
#undef FRAME
};

static const struct {
    enum activity_id id;
    const char *place, *function;
} library_frames[] = {
#define ACTIVITY(...)
#define FRAME(id, place, function) {ACTIVITY_##id, place, function},
#include "analyse/host/activities.def"
#undef ACTIVITY
#undef FRAME
};

struct known_stack {
    bool known;
    struct stack_activity activity;
};

struct activities {
    const struct trace *trace;
    struct lookup *lookup;
    struct known_stack *by_stack;
    unsigned char *by_site; /* its activity plus 1, once that is worked out */
};

struct activities *activities_open(const struct trace *trace, struct lookup *lookup)
{
    struct activities *activities = xcalloc(1, sizeof *activities);
    *activities =
        (struct activities){trace, lookup, xcalloc(trace->stacks.count, sizeof(struct known_stack)),
                            xcalloc(trace->sites.count, 1)};
    return activities;
}

void activities_close(struct activities *activities)
{
    free(activities->by_stack);
    free(activities->by_site);
    free(activities);
}

static enum activity_id match_site(const struct trace *trace, const struct site_row *site)
{
    const char *function = trace_name(trace, site->function_id);
    const char *place = trace_name(
        trace, site->python ? site->file_id : trace->modules.items[site->module_id].path_id);
    /* A method may be named with its class. */
    const char *dot = site->python ? strrchr(function, '.') : NULL;
    for (size_t i = 0; i < COUNT_OF(library_frames); i++)
        if ((fnmatch(library_frames[i].function, function, 0) == 0 ||
             (dot && fnmatch(library_frames[i].function, dot + 1, 0) == 0)) &&
            fnmatch(library_frames[i].place, place, 0) == 0)
            return library_frames[i].id;
    return ACTIVITY_NONE;
}

static enum activity_id activity_of_site(struct activities *activities, int64_t site_id)
{
    const struct trace *trace = activities->trace;
    if (!activities->by_site[site_id])
        activities->by_site[site_id] = 1 + match_site(trace, &trace->sites.items[site_id]);
    return (enum activity_id)(activities->by_site[site_id] - 1);
}

/* A forked worker has the stack frames that started it outside its own. */
static bool is_refined_by(enum activity_id outer, enum activity_id inner)
{
    return (outer == ACTIVITY_TORCH_LOADER && inner < outer) ||
           (outer == ACTIVITY_TORCH_LOADER_START && inner == ACTIVITY_TORCH_WORKERS);
}

static const char *module_of(const struct trace *trace, const struct site_row *site)
{
    return path_base(trace_site_module(trace, site));
}

static bool is_cuda(const struct trace *trace, const struct site_row *site)
{
    const char *module = module_of(trace, site);
    return starts_with(module, "libcuda.") || starts_with(module, "libcudart");
}

/* For each stack frame from the outermost. */
static enum interpreter_wait next_wait(const struct trace *trace, const struct site_row *site,
                                       const struct site_row **python, enum interpreter_wait wait)
{
    const char *module = module_of(trace, site);
    if (site->python || !(starts_with(module, "libc.so") || starts_with(module, "libpthread")))
        *python = site->python ? site : NULL;
    if (site->python || !*python)
        return INTERPRETER_RUNS;
    if (wait == INTERPRETER_TAKES_GIL ||
        strstr(trace_name(trace, site->function_id), "pthread_cond_timedwait"))
        return INTERPRETER_TAKES_GIL;
    return (*python)->own ? INTERPRETER_TAKES_LOCK : INTERPRETER_RUNS;
}

static struct stack_activity read_stack(struct activities *activities,
                                        const struct stack_row *stack)
{
    const struct trace *trace = activities->trace;
    struct stack_activity found = {0};
    bool importing = false;
    int64_t own_site_id = 0;
    const struct site_row *python = NULL;
    struct stack_frame_row stack_frame;
    for (int64_t depth = stack->frame_count - 1; depth >= 0; depth--) {
        if (!lookup_row(activities->lookup, TABLE_STACK_FRAME, stack->first_frame_id + depth,
                        &stack_frame))
            break;
        const struct site_row *site = &trace->sites.items[stack_frame.site_id];
        enum activity_id id = activity_of_site(activities, site->id);
        if (id && !found.id) {
            found.library_site_id = site->id;
            found.caller_site_id = own_site_id;
        }
        if (id && (!found.id || is_refined_by(found.id, id))) {
            found.id = id;
            found.inner_site_id = 0;
        }
        found.fetches |= id == ACTIVITY_TORCH_FETCH;
        if (found.id && (site->own || (site->python && site->line &&
                                       !trace->sites.items[found.inner_site_id].own)))
            found.inner_site_id = site->id;
        found.in_cuda = is_cuda(trace, site) || (found.in_cuda && !site->own);
        found.wait = next_wait(trace, site, &python, found.wait);
        if (site->own)
            found.callee_site_id = 0;
        else if (own_site_id && !found.callee_site_id && site->function_id)
            found.callee_site_id = site->id;
        own_site_id = site->own ? site->id : own_site_id;
        if (!site->python || site->own || found.import_site_id)
            continue;
        importing |= starts_with(trace_name(trace, site->file_id), "<frozen importlib");
        if (importing && strcmp(trace_name(trace, site->function_id), "<module>") == 0)
            found.import_site_id = site->id;
    }
    return found;
}

struct stack_activity activity_of(struct activities *activities, int64_t stack_id)
{
    struct known_stack *stack = &activities->by_stack[stack_id];
    if (!stack->known)
        *stack = (struct known_stack){
            true, read_stack(activities, &activities->trace->stacks.items[stack_id])};
    return stack->activity;
}

enum host_cause host_sample_cause(struct activities *activities,
                                  const struct host_sample_row *sample)
{
    static const enum host_cause of_state[HOST_STATE_COUNT] = {
        [HOST_RUNNING] = HOST_CAUSE_COMPUTE, [HOST_SLEEP] = HOST_CAUSE_SLEEP,
        [HOST_IO] = HOST_CAUSE_IO,           [HOST_LOCK] = HOST_CAUSE_LOCK,
        [HOST_WAIT] = HOST_CAUSE_SLEEP,
    };
    const struct trace *trace = activities->trace;
    enum activity_id activity = activity_of(activities, sample->stack_id).id;
    enum host_cause library = activity_table[activity].cause;
    /* A compiler's garbage and threads go away with the compilation. */
    if (library == HOST_CAUSE_COMPILE || library == HOST_CAUSE_AUTOTUNE)
        return library;
    if (sample->state == HOST_GIL)
        return HOST_CAUSE_GIL;
    if (sample->flags & HOST_COLLECTS_GARBAGE)
        return HOST_CAUSE_GC;
    if (sample->state == HOST_RUNNING && activity == ACTIVITY_TRANSFER)
        return HOST_CAUSE_IO;
    /* Another tool's file may show the line, and not whether the thread ran. */
    if (sample->state == HOST_UNKNOWN && !sample->count && !activity &&
        trace->sites.items[trace->stacks.items[sample->stack_id].site_id].line)
        return HOST_CAUSE_COMPUTE;
    return library ? library : of_state[sample->state];
}
