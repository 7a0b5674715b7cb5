#include "analyse/model/origin.h"

#include "analyse/model/tuned_kernels.h"
#include "base/memory.h"
#include "base/util.h"

struct origins {
    const struct trace *trace;
    struct lookup *lookup;
    struct origin *by_stack; /* not yet worked out while `library` is NULL */
};

/* Looked for in a stack frame's function, file and module. */
static const struct {
    const char *mark, *library;
    enum caller caller;
} frameworks[] = {
    {"libtorch", "PyTorch", CALLER_PYTORCH},
    {"libc10", "PyTorch", CALLER_PYTORCH},
    {"/torch/lib/", "PyTorch", CALLER_PYTORCH},
    {"/cupy/", "CuPy", CALLER_CUPY},
    {"/cupy_backends/", "CuPy", CALLER_CUPY},
    {"xla_cuda", "JAX", CALLER_XLA},
    {"/jaxlib/", "JAX", CALLER_XLA},
    {"thrust::", "Thrust", CALLER_THRUST},
    {"/thrust/", "Thrust", CALLER_THRUST},
};

/* Every call passes through some of these, whoever makes it. Triton's helpers launch the
 * user's own kernels. */
static const char *const plumbing[] = {"libcuda.", "libcudart", "libcupti",          "libcuwhy",
                                       "libc.so",  "libstdc++", "libpthread",        "libpython",
                                       "python",   "ld-linux",  "__triton_launcher", "cuda_utils."};

/* Its operators' ranges, or its kernels. */
static bool names_pytorch(const struct trace *trace)
{
    VEC_EACH (name, &trace->names)
        if (*name && (starts_with(*name, "aten::") || strstr(*name, "at::native::")))
            return true;
    return false;
}

struct origins *origins_open(const struct trace *trace, struct lookup *lookup)
{
    struct origins *origins = xcalloc(1, sizeof *origins);
    *origins = (struct origins){trace, lookup, xcalloc(trace->stacks.count, sizeof(struct origin))};
    /* The files of nsys and nvprof seldom have stacks. */
    if (trace_is_imported(trace) && names_pytorch(trace))
        origins->by_stack[0] = (struct origin){.caller = CALLER_PYTORCH, .library = "PyTorch"};
    return origins;
}

void origins_close(struct origins *origins)
{
    free(origins->by_stack);
    free(origins);
}

static bool is_plumbing(const char *module)
{
    for (size_t i = 0; i < COUNT_OF(plumbing); i++)
        if (starts_with(module, plumbing[i]))
            return true;
    return false;
}

static bool is_setup_function(const char *module, const char *function)
{
    return starts_with(module, "libcu") && !is_plumbing(module) && starts_with(function, "cu") &&
           (strstr(function, "Create") || strstr(function, "Plan") || strstr(function, "Destroy"));
}

/* Stack frames come innermost first, and the outermost library decides: it is what the user called.
 */
static void add_stack_frame(const struct trace *trace, const struct site_row *site,
                            struct origin *origin)
{
    const char *function = trace_name(trace, site->function_id),
               *path = trace_site_module(trace, site);
    const char *module = path_base(path);
    origin->launches_tuned |=
        launches_tuned_kernels(path) || launches_tuned_kernels(trace_name(trace, site->file_id));
    if (is_setup_function(module, function))
        origin->setup_function = function;
    for (size_t i = 0; i < COUNT_OF(frameworks); i++) {
        const char *mark = frameworks[i].mark;
        if (strstr(path, mark) || starts_with(function, mark) ||
            strstr(trace_name(trace, site->file_id), mark)) {
            origin->caller = frameworks[i].caller;
            origin->library = frameworks[i].library;
            return;
        }
    }
    bool named = origin->caller != CALLER_OWN && origin->caller != CALLER_LIBRARY;
    if (!named && !site->python && strstr(module, ".so") && !is_plumbing(module)) {
        origin->caller = CALLER_LIBRARY;
        origin->library = module;
    }
}

struct origin origin_of(struct origins *origins, int64_t stack_id)
{
    const struct trace *trace = origins->trace;
    struct origin *origin = &origins->by_stack[stack_id];
    if (origin->library)
        return *origin;
    origin->library = "";
    const struct stack_row *stack = &trace->stacks.items[stack_id];
    const struct site_row *own = &trace->sites.items[stack->site_id];
    struct stack_frame_row stack_frame;
    for (int64_t depth = 0; depth < stack->frame_count; depth++) {
        if (!lookup_row(origins->lookup, TABLE_STACK_FRAME, stack->first_frame_id + depth,
                        &stack_frame) ||
            (stack_frame.site_id == own->id && own->own))
            break;
        const struct site_row *site = &trace->sites.items[stack_frame.site_id];
        /* The runtime is usually linked into the user's own shared library. */
        bool runtime_inside = own->own && !own->python && site->module_id == own->module_id;
        struct origin found = *origin;
        add_stack_frame(trace, site, &found);
        if (!runtime_inside || found.caller != CALLER_LIBRARY)
            *origin = found;
        if (stack_frame.site_id == own->id)
            break;
    }
    return *origin;
}
