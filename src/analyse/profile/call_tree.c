#include "analyse/profile/call_tree.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/util.h"

#define MOST_NODES (1 << 21)

const char *const label_kind_names[LABEL_KIND_COUNT] = {"own",   "library",  "group", "cause",
                                                        "range", "operator", "work"};

struct call_tree call_tree_make(void)
{
    struct call_tree tree = {0};
    VEC_PUSH(&tree.nodes, (struct tree_node){.label = -1});
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    VEC_EACH (label, &tree->labels)
        free(label->name);
    VEC_FREE(&tree->labels);
    VEC_FREE(&tree->nodes);
    map_free(&tree->label_index);
    map_free(&tree->node_index);
}

static int32_t find_label(struct call_tree *tree, enum label_kind kind, const char *name,
                          const char *file, int64_t line)
{
    uint64_t key = hash_text(hash_text(hash_mix(kind, line), name), file);
    int64_t number = map_get(&tree->label_index, key);
    if (!number) {
        VEC_PUSH(&tree->labels, (struct tree_label){kind, xstrdup(name), file, line});
        map_put(&tree->label_index, key, number = (int64_t)tree->labels.count);
    }
    return (int32_t)number - 1;
}

static int32_t find_child(struct call_tree *tree, int32_t parent, int32_t label)
{
    uint64_t key = hash_mix(parent, label);
    int64_t node = map_get(&tree->node_index, key);
    if (node)
        return (int32_t)node;
    tree->is_cut |= tree->nodes.count == MOST_NODES;
    if (tree->is_cut)
        return parent;
    node = (int64_t)tree->nodes.count;
    VEC_PUSH(&tree->nodes, (struct tree_node){.parent = parent, .label = label});
    map_put(&tree->node_index, key, node);
    return (int32_t)node;
}

int32_t call_tree_named(struct call_tree *tree, int32_t parent, enum label_kind kind,
                        const char *name)
{
    return find_child(tree, parent, find_label(tree, kind, *name ? name : "(no name)", "", 0));
}

const char *site_function_name(const struct trace *trace, const struct site_row *site)
{
    const char *module = trace_site_module(trace, site);
    const char *name = site->function_id ? trace_name(trace, site->function_id) : path_base(module);
    return *name ? name : "(unknown code)";
}

int32_t call_tree_site(struct call_tree *tree, int32_t parent, const struct trace *trace,
                       int64_t site_id)
{
    const struct site_row *site = &trace->sites.items[site_id];
    int32_t label =
        find_label(tree, site->own ? LABEL_OWN : LABEL_LIBRARY, site_function_name(trace, site),
                   site->line ? trace_name(trace, site->file_id) : "", site->line);
    return !site->function_id && tree->nodes.items[parent].label == label
               ? parent
               : find_child(tree, parent, label);
}

/* A sample of Python has the C library's first stack frames only if its native stack was read too.
 * With them, one function would stand in two places of a tree. */
static void drop_start_of_python(const struct trace *trace, struct site_list *sites)
{
    for (size_t count = sites->count; count; count--) {
        const struct site_row *site = &trace->sites.items[sites->items[count - 1]];
        const char *module = path_base(trace_site_module(trace, site));
        if (site->python)
            sites->count = count;
        if (site->python || !(starts_with(module, "libc.so") || starts_with(module, "libpthread")))
            return;
    }
}

void stack_read_sites(const struct trace *trace, struct lookup *lookup, int64_t stack_id,
                      struct site_list *sites)
{
    const struct stack_row *stack = &trace->stacks.items[stack_id];
    struct stack_frame_row stack_frame;
    sites->count = 0;
    while ((int64_t)sites->count < stack->frame_count &&
           lookup_row(lookup, TABLE_STACK_FRAME, stack->first_frame_id + (int64_t)sites->count,
                      &stack_frame))
        VEC_PUSH(sites, stack_frame.site_id);
    drop_start_of_python(trace, sites);
    for (size_t i = 0; i < sites->count / 2; i++) {
        int64_t inner = sites->items[i];
        sites->items[i] = sites->items[sites->count - 1 - i];
        sites->items[sites->count - 1 - i] = inner;
    }
}

/* The last of the native stack frames that have a name, and else the very last. */
static size_t find_innermost(const struct trace *trace, const struct site_list *sites)
{
    for (size_t i = sites->count; i--;) {
        const struct site_row *site = &trace->sites.items[sites->items[i]];
        if (site->own || site->python)
            break;
        if (site->function_id)
            return i;
    }
    return sites->count - 1;
}

static bool shows_source(const struct site_row *site)
{
    return site->own || site->python;
}

void stack_condense_sites(const struct trace *trace, struct site_list *sites, size_t most)
{
    bool has_source = false;
    VEC_EACH (site_id, sites)
        has_source |= shows_source(&trace->sites.items[*site_id]);
    size_t kept = 0, innermost = find_innermost(trace, sites);
    bool is_entry = false; /* the run that starts a thread has none worth showing */
    for (size_t i = 0; i < sites->count; i++) {
        const struct site_row *site = &trace->sites.items[sites->items[i]];
        if (shows_source(site) || i == innermost ||
            (site->function_id && (is_entry || !has_source))) {
            sites->items[kept++] = site->id;
            is_entry = shows_source(site);
        }
    }
    if (kept > most)
        memmove(sites->items + most / 2, sites->items + kept - (most - most / 2),
                (most - most / 2) * sizeof *sites->items);
    sites->count = kept > most ? most : kept;
}
