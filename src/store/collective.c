#include "store/collective.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/util.h"
#include "store/cursor.h"

#define MOST_KEPT 4096

bool kernel_communicates(const char *name)
{
    name += starts_with(name, "void ") ? 5 : 0;
    return starts_with(name, "nccl") && strcasestr(name, "Kernel");
}

static bool kernel_is_collective(const char *name)
{
    return kernel_communicates(name) && (strstr(name, "AllReduce") || strstr(name, "AllGather") ||
                                         strstr(name, "ReduceScatter"));
}

bool range_is_collective(const char *name)
{
    return starts_with(name, "MPI_All") ? !starts_with(name, "MPI_Alloc")
                                        : strcmp(name, "MPI_Barrier") == 0;
}

struct reading {
    const struct trace *trace;
    struct collectives *found;
    struct map places;
    uint64_t *hashes; /* by name: of a collective's name, or 0 */
};

/* Keeps pairs, so that the stretch from one collective to the next is still known. */
static void thin(struct collective_series *series)
{
    size_t count = 0;
    for (size_t i = 0; i < series->kept.count; i++)
        if (i / 2 % 2 == 0)
            series->kept.items[count++] = series->kept.items[i];
    series->kept.count = count;
    series->stride *= 2;
}

static void add(struct reading *reading, int64_t process_id, int64_t device, struct collective item)
{
    uint64_t key = hash_mix(process_id, device);
    if (!map_get(&reading->places, key)) {
        VEC_PUSH(reading->found, (struct collective_series){
                                     .process_id = process_id, .device = device, .stride = 1});
        map_put(&reading->places, key, (int64_t)reading->found->count);
    }
    struct collective_series *series = &reading->found->items[map_get(&reading->places, key) - 1];
    if (series->kept.count == MOST_KEPT)
        thin(series);
    if (series->count++ / 2 % series->stride == 0)
        VEC_PUSH(&series->kept, item);
    series->total_ns = min_i64(series->total_ns + item.duration_ns, INT64_MAX / 2);
    series->signature += reading->hashes[item.name_id];
}

/* False if no name passes, which saves reading the events. */
static bool select_names(struct reading *reading, bool (*passes)(const char *name))
{
    bool any = false;
    for (size_t id = 0; id < reading->trace->names.count; id++) {
        const char *name = reading->trace->names.items[id];
        reading->hashes[id] = passes(name) ? hash_text(0, name) | 1 : 0;
        any |= reading->hashes[id] != 0;
    }
    return any;
}

static bool read_kernels(struct reading *reading, struct error *error)
{
    const struct trace *trace = reading->trace;
    if (!select_names(reading, kernel_is_collective))
        return true;
    struct cursor *ops = cursor_open(trace, TABLE_OP);
    struct op_row op;
    while (cursor_next(ops, &op)) {
        const struct queue_row *queue = &trace->queues.items[op.queue_id];
        int64_t name_id = trace->shapes.items[op.shape_id].name_id;
        if (reading->hashes[name_id])
            add(reading, queue->process_id, queue->device,
                (struct collective){op.start_ns, op.duration_ns, name_id, op.id, op.call_id, 0});
    }
    return cursor_close(ops, error);
}

static bool read_ranges(struct reading *reading, struct error *error)
{
    if (!select_names(reading, range_is_collective))
        return true;
    struct cursor *ranges = cursor_open(reading->trace, TABLE_ANNOTATION);
    struct annotation_row range;
    while (cursor_next(ranges, &range))
        if (reading->hashes[range.name_id] && range.finished && range.kind != RANGE_MARK)
            add(reading, reading->trace->threads.items[range.thread_id].process_id, -1,
                (struct collective){range.start_ns, range.duration_ns, range.name_id, 0, 0,
                                    range.thread_id});
    return cursor_close(ranges, error);
}

static int earliest_first(const void *left, const void *right)
{
    const struct collective *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns);
}

bool collectives_read(const struct trace *trace, struct collectives *found, struct error *error)
{
    struct trace whole = *trace;
    whole.filter = TRACE_FILTER_ALL;
    struct reading reading = {&whole, found, {0}, xcalloc(trace->names.count, sizeof(uint64_t))};
    bool ok = read_kernels(&reading, error) && read_ranges(&reading, error);
    VEC_EACH (series, found)
        VEC_SORT(&series->kept, earliest_first);
    map_free(&reading.places);
    free(reading.hashes);
    return ok;
}

void collectives_free(struct collectives *found)
{
    VEC_EACH (series, found)
        VEC_FREE(&series->kept);
    VEC_FREE(found);
}
