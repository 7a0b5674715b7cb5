#include "derive/totals.h"

#include "base/util.h"

/* Work that starts this long after its launch was behind other work. */
#define LEAST_BACKLOG_NS (100 * NS_PER_US)

static struct gpu_totals *gpu_of(struct totals *totals, int64_t device)
{
    struct gpu_totals *gpu = VEC_AT(&totals->gpus, device);
    gpu->is_used = true;
    return gpu;
}

void totals_add_api(struct totals *totals, int64_t api_id, enum api_class class, const char *name)
{
    if (totals)
        *VEC_AT(&totals->effects, api_id) = block_effect_of(class, name);
}

void totals_add_call(struct totals *totals, const struct call_row *call, int64_t process_id,
                     int64_t device)
{
    if (!totals)
        return;
    struct process_totals *process = VEC_AT(&totals->processes, process_id);
    if (!process->first_call_ns)
        process->first_call_ns = max_i64(1, call->start_ns);
    process->last_call_ns = max_i64(process->last_call_ns, END_NS(call));
    struct block_effect effect = *VEC_AT(&totals->effects, call->api_id);
    /* In a capture, a pool's allocation is a node of the graph. */
    if (!effect.action || call->result || call->flags & CALL_UNFINISHED ||
        (effect.form == BLOCK_POOLED && call->flags & CALL_CAPTURING))
        return;
    VEC_PUSH(&totals->pending, block_call_of(call, effect, process_id, device));
}

static void forget_blocks(struct totals *totals, int64_t process_id, int64_t time_ns)
{
    VEC_PUSH(&totals->pending, (struct block_call){.time_ns = time_ns,
                                                   .process_id = process_id,
                                                   .effect.action = BLOCK_EXIT});
}

/* A block that was live before a pause may have been freed in it. */
void totals_add_window(struct totals *totals, const struct capture_window_row *window)
{
    if (!totals || window->kind == WINDOW_GPU)
        return;
    struct process_totals *process = VEC_AT(&totals->processes, window->process_id);
    process->has_captures = true;
    if (window->id > process->last_pause_id)
        forget_blocks(totals, window->process_id, window->start_ns);
    process->last_pause_id = max_i64(process->last_pause_id, window->id);
}

void totals_add_work(struct totals *totals, int64_t device, int64_t busy_ns,
                     const struct gap_row *gap)
{
    if (!totals)
        return;
    struct gpu_totals *gpu = gpu_of(totals, device);
    gpu->busy_ns += busy_ns;
    gap_add_by_cause(gap, gap->duration_ns, gpu->idle_ns);
}

void totals_add_overrun(struct totals *totals, int64_t device, const struct recent_process *process,
                        const struct recent_op *op, int64_t since_ns, bool is_first)
{
    if (!totals || !op->call_id || op->end_ns <= since_ns)
        return;
    struct gpu_totals *gpu = gpu_of(totals, device);
    enum window_kind kind = process->has_gpu_ops ? WINDOW_CAPTURE : WINDOW_GPU;
    if (is_first && op->start_ns - op->call_end_ns > LEAST_BACKLOG_NS)
        gpu->backlog_ns +=
            recent_windows_time_ns(&process->windows, kind, op->call_end_ns, op->start_ns);
    int64_t outside_ns = op->end_ns - since_ns -
                         recent_windows_time_ns(&process->windows, kind, since_ns, op->end_ns);
    int64_t settled_ns = min_i64(outside_ns, gpu->backlog_ns);
    gpu->backlog_ns -= settled_ns;
    gpu->overrun_ns += outside_ns - settled_ns;
}

void totals_add_lock_wait(struct totals *totals, int64_t *counted_ns, int64_t wait_ns)
{
    if (!totals || wait_ns <= *counted_ns)
        return;
    totals->lock_waits += !*counted_ns;
    totals->lock_wait_ns += wait_ns - *counted_ns;
    *counted_ns = wait_ns;
}

static int64_t observed_ns(const struct totals *totals, const struct process_totals *own,
                           const struct recent_process *process, int64_t to_ns)
{
    int64_t from_ns = max_i64(totals->reached_ns, own->first_call_ns);
    const struct recent_windows *windows = &process->windows;
    if (!process->has_gpu_ops)
        return recent_windows_time_ns(windows, WINDOW_GPU, from_ns, to_ns);
    return own->has_captures ? recent_windows_time_ns(windows, WINDOW_CAPTURE, from_ns, to_ns)
                             : to_ns - from_ns;
}

static void count_block(struct totals *totals, const struct block_call *made, int64_t bytes)
{
    int64_t *level = made->effect.kind == MEMORY_PINNED    ? &totals->pinned_bytes
                     : made->effect.kind == MEMORY_MANAGED ? &totals->managed_bytes
                     : made->device >= 0 ? &gpu_of(totals, made->device)->live_bytes
                                         : NULL;
    if (level)
        *level = max_i64(0, min_i64(*level + bytes, MOST_BYTES));
}

static void apply_blocks(struct totals *totals, int64_t derived_ns)
{
    VEC_SORT(&totals->pending, block_call_compare);
    size_t done = 0;
    for (; done < totals->pending.count && totals->pending.items[done].time_ns < derived_ns;
         done++) {
        const struct block_call *call = &totals->pending.items[done];
        blocks_apply(&totals->blocks, call);
        VEC_EACH (made, &totals->blocks.freed)
            count_block(totals, made, -made->bytes);
        if (call->effect.action == BLOCK_ALLOCATE)
            count_block(totals, call, call->bytes);
    }
    VEC_DROP_FRONT(&totals->pending, done);
}

void totals_advance(struct totals *totals, const struct recent_calls *calls, int64_t derived_ns)
{
    if (!totals)
        return;
    int64_t most_ns = 0, reached_ns = totals->reached_ns;
    VEC_EACH (own, &totals->processes) {
        int64_t id = own - totals->processes.items;
        if (!own->first_call_ns)
            continue;
        const struct recent_process *process = &calls->processes.items[id];
        int64_t to_ns = process->has_ended ? own->last_call_ns : derived_ns;
        most_ns = max_i64(most_ns, observed_ns(totals, own, process, to_ns));
        reached_ns = max_i64(reached_ns, to_ns);
        if (process->has_ended) {
            forget_blocks(totals, id, own->last_call_ns + 1);
            *own = (struct process_totals){0};
        }
    }
    totals->observed_ns += most_ns;
    totals->reached_ns = reached_ns;
    apply_blocks(totals, derived_ns);
}

void totals_free(struct totals *totals)
{
    VEC_FREE(&totals->gpus);
    VEC_FREE(&totals->effects);
    VEC_FREE(&totals->processes);
    VEC_FREE(&totals->pending);
    blocks_free(&totals->blocks);
}
