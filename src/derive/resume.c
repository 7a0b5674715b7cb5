/* ingest_resume(): reads the last events of an abandoned trace back into the window. */
#include "base/clock.h"
#include "base/util.h"
#include "derive/window.h"
#include "store/cursor.h"

/* Enough for the calls and the work that what is still to be concluded may refer to. */
#define REACH_BACK_NS (2 * NS_PER_S)

static void resume_dictionaries(struct ingest *ingest, const struct trace *trace)
{
    VEC_EACH (thread, &trace->threads)
        window_thread(ingest, thread->id)->process_id = thread->process_id;
    VEC_EACH (api, &trace->apis)
        *VEC_AT(&ingest->api_classes, api->id) = (uint8_t)api->class;
    VEC_EACH (shape, &trace->shapes)
        *VEC_AT(&ingest->shapes, shape->id) = *shape;
    VEC_EACH (queue, &trace->queues)
        if (queue->id)
            window_add_queue(ingest, queue);
}

static bool resume_calls(struct ingest *ingest, const struct trace *trace, struct map *refs,
                         struct error *error)
{
    struct call_row row;
    struct budget_row budget;
    struct cursor *cursor = cursor_open(trace, TABLE_CALL);
    while (cursor_next_call(cursor, &row, &budget)) {
        call_ref ref = window_add_call(ingest, &row);
        struct live_call *call = window_call(ingest, ref);
        map_put(refs, row.id, ref);
        call->cause = settle_main_cause(&budget);
        bool is_first = call == ingest->threads.items[row.thread_id].calls.items;
        call->settled = (is_first || call[-1].settled) &&
                        locks_horizon_ns(&row) < ingest->derived_ns &&
                        !(row.flags & (CALL_UNFINISHED | CALL_PROVISIONAL));
    }
    return cursor_close(cursor, error);
}

static bool resume_table(struct ingest *ingest, const struct trace *trace, enum table table,
                         const struct map *refs, struct error *error)
{
    union {
        struct op_row op;
        struct span_row span;
        struct wait_row wait;
        struct compilation_row compilation;
    } row;
    struct cursor *cursor = cursor_open(trace, table);
    while (cursor_next(cursor, &row)) {
        if (table == TABLE_OP) {
            if (row.op.queue_id && row.op.shape_id)
                window_add_op(ingest, &row.op, map_get(refs, row.op.call_id),
                              row.op.start_ns >= ingest->derived_ns);
            continue;
        }
        /* The other three have their call in the same column. */
        struct live_call *call = window_call(ingest, map_get(refs, row.span.call_id));
        if (call && table == TABLE_SPAN)
            settle_add_span(call, &row.span);
        else if (call && table == TABLE_COMPILATION)
            settle_add_compilation(call, &row.compilation);
        else if (call)
            VEC_PUSH(&window_evidence(call)->parts,
                     (struct part){row.wait.start_ns, END_NS(&row.wait), CAUSE_LOCK});
    }
    return cursor_close(cursor, error);
}

/* A GPU may have been idle for longer than the window reaches back. */
static bool resume_devices(struct ingest *ingest, const struct trace *trace, struct error *error)
{
    struct op_row op;
    struct cursor *cursor = cursor_open(trace, TABLE_OP);
    while (cursor_next(cursor, &op)) {
        struct live_device *device =
            VEC_AT(&ingest->devices, trace->queues.items[op.queue_id].device);
        if (op.start_ns < ingest->derived_ns)
            device->busy_until_ns = max_i64(device->busy_until_ns, END_NS(&op));
    }
    return cursor_close(cursor, error);
}

bool ingest_resume(struct ingest *ingest, struct trace *trace,
                   const struct ingest_progress *progress, struct error *error)
{
    static const enum table tables[] = {TABLE_OP, TABLE_SPAN, TABLE_WAIT, TABLE_COMPILATION};
    ingest->complete_ns = ingest->derived_ns = progress->derived_ns;
    ingest->last_lock_id = progress->last_lock_id;
    resume_dictionaries(ingest, trace);
    if (!resume_devices(ingest, trace, error))
        return false;
    trace->filter.from_ns = max_i64(0, ingest->derived_ns - REACH_BACK_NS);
    struct map refs = {0};
    bool ok = resume_calls(ingest, trace, &refs, error);
    for (size_t i = 0; ok && i < COUNT_OF(tables); i++)
        ok = resume_table(ingest, trace, tables[i], &refs, error);
    map_free(&refs);
    window_sort_ops(ingest);
    return ok;
}
