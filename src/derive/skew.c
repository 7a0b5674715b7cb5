/* Estimates the skew between a GPU's clock and the host's from cause and effect: work cannot start
 * before its call, nor end after the sync that waited for it. The correction stays as it is while
 * it satisfies both, and otherwise moves by the least that does. */
#include "base/util.h"
#include "derive/window.h"

struct bounds {
    int64_t process_id, ordinal;
    int64_t least_ns, most_ns;
    int64_t start_ns, end_ns;
};

struct bounds_list {
    struct bounds *items;
    size_t count, capacity;
};

static struct bounds *bounds_for(struct bounds_list *list, const struct queue_row *queue)
{
    VEC_EACH (bounds, list)
        if (bounds->process_id == queue->process_id && bounds->ordinal == queue->ordinal)
            return bounds;
    VEC_PUSH(list, (struct bounds){queue->process_id, queue->ordinal, INT64_MIN, INT64_MAX,
                                   INT64_MAX, 0});
    return VEC_LAST(list);
}

static bool surely_waits_for(const struct ingest *ingest, const struct live_call *sync,
                             const struct queue_row *queue)
{
    if (sync->row.result != 0 || (sync->row.flags & CALL_UNFINISHED) || !sync->row.queue_id)
        return false;
    return sync->class == CLASS_SYNC_STREAM
               ? sync->row.queue_id == queue->id
               : sync->class == CLASS_SYNC_DEVICE &&
                     ingest->queues.items[sync->row.queue_id].ordinal == queue->ordinal;
}

static void narrow(struct ingest *ingest, struct bounds *bounds, const struct staged_op *op)
{
    bounds->start_ns = min_i64(bounds->start_ns, op->row.start_ns);
    bounds->end_ns = max_i64(bounds->end_ns, END_NS(&op->row));
    const struct live_call *call = window_call(ingest, op->call);
    if (!call)
        return;
    bounds->least_ns =
        max_i64(bounds->least_ns, call->row.start_ns + call->row.tracer_head_ns - op->row.start_ns);
    const struct live_thread *thread = &ingest->threads.items[call->row.thread_id];
    const struct live_call *next = call + 1;
    if (call != VEC_LAST(&thread->calls) &&
        surely_waits_for(ingest, next, &ingest->queues.items[op->row.queue_id]))
        bounds->most_ns = min_i64(bounds->most_ns,
                                  END_NS(&next->row) - next->row.tracer_tail_ns - END_NS(&op->row));
}

static struct skew_row *skew_of(struct ingest *ingest, int64_t process_id, int64_t ordinal)
{
    struct live_process *process = window_process(ingest, process_id);
    return VEC_AT(&process->skews, ordinal);
}

static void choose_offset(struct ingest *ingest, const struct bounds *bounds)
{
    struct skew_row *skew = skew_of(ingest, bounds->process_id, bounds->ordinal);
    /* Where the two disagree, a start before its call is the worse: viewers drop its arrow. */
    int64_t offset_ns = max_i64(min_i64(skew->offset_ns, bounds->most_ns), bounds->least_ns);
    if (!skew->id || offset_ns != skew->offset_ns)
        *skew = (struct skew_row){.start_ns = max_i64(0, bounds->start_ns + offset_ns),
                                  .process_id = bounds->process_id,
                                  .device =
                                      ingest_device_of(ingest, bounds->process_id, bounds->ordinal),
                                  .offset_ns = offset_ns,
                                  .uncertainty_ns = -1};
    skew->duration_ns = max_i64(skew->duration_ns, bounds->end_ns + offset_ns - skew->start_ns);
    if (bounds->most_ns != INT64_MAX) {
        int64_t width_ns =
            max_i64(llabs(bounds->most_ns - offset_ns), offset_ns - bounds->least_ns);
        skew->uncertainty_ns =
            skew->uncertainty_ns < 0 ? width_ns : min_i64(skew->uncertainty_ns, width_ns);
    }
    writer_put(ingest->writer, TABLE_SKEW, skew);
}

void skew_correct(struct ingest *ingest)
{
    struct bounds_list list = {0};
    VEC_EACH (op, &ingest->staged_ops)
        narrow(ingest, bounds_for(&list, &ingest->queues.items[op->row.queue_id]), op);
    VEC_EACH (bounds, &list)
        choose_offset(ingest, bounds);
    VEC_FREE(&list);
    VEC_EACH (op, &ingest->staged_ops) {
        const struct queue_row *queue = &ingest->queues.items[op->row.queue_id];
        int64_t offset_ns = skew_of(ingest, queue->process_id, queue->ordinal)->offset_ns;
        op->row.start_ns = max_i64(0, op->row.start_ns + offset_ns);
    }
}
