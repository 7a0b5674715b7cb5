/* Gathers each call's evidence, and writes its budget once no more can come. */
#include "base/clock.h"
#include "base/util.h"
#include "derive/window.h"

/* Longer than the tracer lets a prelude wait for its call. */
#define PROVISIONAL_FOR_NS (50 * NS_PER_MS)

void settle_add_span(struct live_call *call, const struct span_row *span)
{
    static const enum cause causes[SPAN_KIND_COUNT] = {
        [SPAN_TRACER] = CAUSE_TRACER,
        [SPAN_DRIVER_START] = CAUSE_INIT,
        [SPAN_CONTEXT_CREATE] = CAUSE_INIT,
        [SPAN_MODULE_LOAD] = CAUSE_MODULE_LOAD,
        [SPAN_FUNCTION_LOAD] = CAUSE_MODULE_LOAD,
        [SPAN_QUEUE_FULL] = CAUSE_QUEUE_FULL,
    };
    struct evidence *evidence = window_evidence(call);
    if (span->kind == SPAN_OFF_CPU)
        evidence->off_cpu_ns += span->amount_ns;
    else if (span->kind != SPAN_ASLEEP)
        VEC_PUSH(&evidence->parts, (struct part){span->start_ns, END_NS(span), causes[span->kind]});
    if (span->kind == SPAN_MODULE_LOAD)
        VEC_PUSH(&evidence->loads, *span);
}

void settle_add_compilation(struct live_call *call, const struct compilation_row *compilation)
{
    struct evidence *evidence = window_evidence(call);
    VEC_PUSH(&evidence->parts,
             (struct part){compilation->start_ns, END_NS(compilation), CAUSE_JIT});
    VEC_PUSH(&evidence->compilations, *compilation);
}

/* CUPTI does not say what it compiled: that is the module being loaded at the time. */
static void name_compilations(struct ingest *ingest, const struct live_call *call)
{
    VEC_EACH (compilation, &call->evidence->compilations) {
        VEC_EACH (load, &call->evidence->loads) {
            if (load->start_ns <= compilation->start_ns && compilation->start_ns <= END_NS(load)) {
                compilation->module_name_id = load->name_id;
                compilation->targets_id = load->targets_id;
            }
        }
        if (call->op_id && call->class == CLASS_LAUNCH)
            compilation->kernel_name_id = ingest->shapes.items[call->op_shape_id].name_id;
        writer_put(ingest->writer, TABLE_COMPILATION, compilation);
    }
}

enum cause settle_main_cause(const struct budget_row *budget)
{
    enum cause largest = CAUSE_SELF;
    for (int cause = 0; cause < BUDGET_CAUSES; cause++)
        if (cause != CAUSE_GPU_WAIT && budget->part_ns[cause] > budget->part_ns[largest])
            largest = cause;
    return largest;
}

static struct budget_row examine(struct ingest *ingest, struct live_call *call)
{
    struct parts *parts = &ingest->scratch;
    struct call_facts facts = {.parts = parts,
                               .rest_is_unknown = call->row.flags & CALL_UNFINISHED};
    parts->count = 0;
    gpu_wait_find(ingest, call, &facts);
    if (call->row.flags & CALL_UNWATCHED) {
        /* A free holds the lock while it waits for the GPU; any other call waits without it. */
        int64_t earliest_ns = call->row.start_ns;
        VEC_EACH (part, parts)
            if (part->cause == CAUSE_GPU_WAIT && !class_is_free(call->class))
                earliest_ns = max_i64(earliest_ns, part->end_ns);
        int64_t process_id = ingest->threads.items[call->row.thread_id].process_id;
        if (!window_process(ingest, process_id)->has_lock_waits)
            locks_infer(ingest, call, earliest_ns);
        facts.rest_is_unknown = true;
    }
    if (call->evidence) {
        VEC_EACH (part, &call->evidence->parts)
            VEC_PUSH(parts, *part);
        facts.off_cpu_ns = call->evidence->off_cpu_ns;
        name_compilations(ingest, call);
    }
    return budget_split(&call->row, &facts);
}

void settle_call(struct ingest *ingest, struct live_call *call)
{
    bool examined = call->evidence || (call->row.flags & (CALL_EXAMINED | CALL_UNFINISHED));
    struct budget_row budget = examined ? examine(ingest, call) : budget_by_default(&call->row);
    if (examined)
        writer_put(ingest->writer, TABLE_BUDGET, &budget);
    call->cause = settle_main_cause(&budget);
    call->settled = true;
}

void settle_calls(struct ingest *ingest, int64_t until_ns)
{
    VEC_EACH (id, &ingest->active_threads) {
        struct live_thread *thread = &ingest->threads.items[*id];
        bool has_ended = window_process(ingest, thread->process_id)->has_ended;
        for (; thread->unsettled < thread->calls.count; thread->unsettled++) {
            struct live_call *call = &thread->calls.items[thread->unsettled];
            int64_t end_ns = END_NS(&call->row);
            bool may_change =
                call == VEC_LAST(&thread->calls) &&
                ((call->row.flags & CALL_UNFINISHED) ||
                 ((call->row.flags & CALL_PROVISIONAL) && end_ns >= until_ns - PROVISIONAL_FOR_NS));
            if (!has_ended && (may_change || locks_horizon_ns(&call->row) >= until_ns))
                break;
            call->hurried = !has_ended && end_ns >= ingest->complete_ns;
            if (!call->settled)
                settle_call(ingest, call);
        }
    }
}
