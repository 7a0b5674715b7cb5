/* Names the holders of each lock wait: from the releases inside it, or by inference. */
#include "base/clock.h"
#include "base/hash.h"
#include "base/util.h"
#include "derive/window.h"

#define RELEASES_KEPT 65536
/* A release is recorded just before the lock is let go, so it can precede the wait that it ends. */
#define LETTING_GO_NS (100 * NS_PER_US)

#define LEAST_INFERRED_NS (15 * NS_PER_US)
/* A holder's call returns this soon after it has let go, unless the waiter takes its CPU. The
 * longer the two overlapped, the later its return may be and still be no coincidence. */
#define HOLDER_RETURNS_NS (20 * NS_PER_US)
#define HOLDER_RETURNS_AT_MOST_NS (10 * NS_PER_MS)

static int by_time(const void *a, const void *b)
{
    return COMPARE(((const struct release *)a)->time_ns, ((const struct release *)b)->time_ns);
}

/* The index of the first of `count` sorted releases that is after `time_ns`. */
static size_t first_release_after(const struct live_process *process, size_t count, int64_t time_ns)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (process->releases.items[middle].time_ns > time_ns)
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void sort_releases(struct live_process *process)
{
    size_t count = process->releases.count;
    if (process->sorted_releases == count)
        return;
    int64_t earliest_ns = INT64_MAX;
    for (size_t i = process->sorted_releases; i < count; i++)
        earliest_ns = min_i64(earliest_ns, process->releases.items[i].time_ns);
    size_t first = first_release_after(process, process->sorted_releases, earliest_ns);
    qsort(process->releases.items + first, count - first, sizeof(struct release), by_time);
    process->sorted_releases = count;
}

void ingest_release(struct ingest *ingest, const struct release *release)
{
    struct live_process *process =
        window_process(ingest, window_thread(ingest, release->thread_id)->process_id);
    VEC_PUSH(&process->releases, *release);
}

void locks_drop_old(struct live_process *process)
{
    if (process->releases.count < 2 * RELEASES_KEPT)
        return;
    sort_releases(process);
    size_t old = process->releases.count - RELEASES_KEPT;
    VEC_DROP_FRONT(&process->releases, old);
    process->sorted_releases = RELEASES_KEPT;
}

static int64_t lock_id_of(struct ingest *ingest, int64_t process_id, uint64_t address)
{
    uint64_t key = hash_mix(process_id, address);
    if (!map_get(&ingest->lock_ids, key))
        map_put(&ingest->lock_ids, key, ++ingest->last_lock_id);
    return map_get(&ingest->lock_ids, key);
}

/* Writes `row` as the next part of its wait, and leaves it ready for the part after. */
static void write_part(struct ingest *ingest, struct live_call *call, struct wait_row *row,
                       int64_t end_ns)
{
    row->duration_ns = end_ns - row->start_ns;
    if (!row->wait_id)
        row->wait_id = row->id ? row->id : writer_last_id(ingest->writer, TABLE_WAIT) + 1;
    writer_put(ingest->writer, TABLE_WAIT, row);
    if (call)
        VEC_PUSH(&window_evidence(call)->parts, (struct part){row->start_ns, end_ns, CAUSE_LOCK});
    row->id = 0;
    row->start_ns = end_ns;
}

static bool could_end(const struct release *release, const struct wait *wait)
{
    /* Readers do not keep a reader out. */
    return release->lock == wait->lock && release->thread_id != wait->thread_id &&
           !(release->was_shared && wait->mode == LOCK_MODE_READ);
}

static int64_t call_id_of(struct ingest *ingest, int64_t process_id, uint32_t correlation)
{
    const struct live_call *call = window_find_call(ingest, process_id, correlation);
    return call ? call->row.id : 0;
}

/* For a wait that no release ended: it is still going on, or began as the holder was letting go. */
static void find_holder_otherwise(struct ingest *ingest, int64_t process_id,
                                  const struct wait *wait, struct wait_row *row)
{
    const struct live_process *process = window_process(ingest, process_id);
    row->holder_thread_id = wait->owner_thread_id;
    row->holder_call_id = wait->owner_call_id;
    if (wait->owner_call_id)
        return;
    if (wait->owner_thread_id) {
        const struct live_thread *owner = window_thread(ingest, wait->owner_thread_id);
        size_t index = window_first_call_after(owner, wait->start_ns);
        if (index < owner->calls.count && owner->calls.items[index].row.start_ns <= wait->start_ns)
            row->holder_call_id = owner->calls.items[index].row.id;
        return;
    }
    size_t index = first_release_after(process, process->releases.count, wait->start_ns);
    while (wait->acquired && index-- &&
           process->releases.items[index].time_ns > wait->start_ns - LETTING_GO_NS) {
        const struct release *release = &process->releases.items[index];
        if (could_end(release, wait)) {
            row->holder_thread_id = release->thread_id;
            row->holder_call_id = call_id_of(ingest, process_id, release->correlation);
            return;
        }
    }
}

int64_t ingest_wait(struct ingest *ingest, const struct wait *wait)
{
    int64_t process_id = window_thread(ingest, wait->thread_id)->process_id;
    struct live_process *process = window_process(ingest, process_id);
    struct live_call *call = window_find_call(ingest, process_id, wait->correlation);
    struct wait_row row = {.id = wait->id,
                           .start_ns = wait->start_ns,
                           .thread_id = wait->thread_id,
                           .call_id = call ? call->row.id : 0,
                           .lock_id = wait->lock ? lock_id_of(ingest, process_id, wait->lock) : 0,
                           .mode = wait->mode,
                           .inferred = wait->owner_is_inferred};
    sort_releases(process);

    /* Each holder has the time up to its release, and the last one the handing over as well. */
    int64_t released_ns = 0;
    for (size_t i = first_release_after(process, process->releases.count, wait->start_ns);
         wait->acquired && i < process->releases.count; i++) {
        const struct release *release = &process->releases.items[i];
        if (release->time_ns > wait->end_ns)
            break;
        if (!could_end(release, wait))
            continue;
        int64_t holder_call_id = call_id_of(ingest, process_id, release->correlation);
        if (released_ns &&
            (release->thread_id != row.holder_thread_id || holder_call_id != row.holder_call_id))
            write_part(ingest, call, &row, released_ns);
        row.holder_thread_id = release->thread_id;
        row.holder_call_id = holder_call_id;
        released_ns = release->time_ns;
    }
    if (!released_ns)
        find_holder_otherwise(ingest, process_id, wait, &row);
    write_part(ingest, wait->finished ? call : NULL, &row, wait->end_ns);
    if (call && call->settled)
        settle_call(ingest, call);
    return row.wait_id;
}

int64_t locks_horizon_ns(const struct call_row *call)
{
    if (!(call->flags & CALL_UNWATCHED))
        return END_NS(call);
    return END_NS(call) +
           min_i64(HOLDER_RETURNS_NS + call->duration_ns / 4, HOLDER_RETURNS_AT_MOST_NS);
}

/* Of the other threads' calls that could have held the lock after `after_ns` and let go of it
 * inside `call`, the first to end. */
static const struct live_call *next_holder(struct ingest *ingest, const struct live_call *call,
                                           int64_t after_ns)
{
    const struct live_thread *own = &ingest->threads.items[call->row.thread_id];
    const struct live_call *first = NULL;
    VEC_EACH (id, &ingest->active_threads) {
        const struct live_thread *thread = &ingest->threads.items[*id];
        if (thread == own || thread->process_id != own->process_id)
            continue;
        for (size_t i = window_first_call_after(thread, after_ns); i < thread->calls.count; i++) {
            const struct live_call *other = &thread->calls.items[i];
            /* Of two writers, the one that came first has the lock. */
            if (END_NS(&other->row) - other->row.tracer_tail_ns > locks_horizon_ns(&call->row) ||
                (class_holds_lock(call->class) && other->row.start_ns >= call->row.start_ns))
                break;
            /* One that is still going on can only be holding up another that is. */
            if (!class_holds_lock(other->class) ||
                (other->row.flags & ~call->row.flags & CALL_UNFINISHED))
                continue;
            if (!first || END_NS(&other->row) < END_NS(&first->row))
                first = other;
            break;
        }
    }
    return first;
}

void locks_infer(struct ingest *ingest, struct live_call *call, int64_t earliest_ns)
{
    /* Any other evidence explains the call better, and an earlier inference stands. */
    if (call->evidence)
        VEC_EACH (part, &call->evidence->parts)
            if (part->cause != CAUSE_TRACER)
                return;
    struct wait_row row = {
        .thread_id = call->row.thread_id, .call_id = call->row.id, .inferred = 1};
    while (END_NS(&call->row) - earliest_ns >= LEAST_INFERRED_NS) {
        const struct live_call *holder = next_holder(ingest, call, earliest_ns);
        if (!holder)
            return;
        int64_t start_ns = max_i64(earliest_ns, holder->row.start_ns);
        earliest_ns = min_i64(END_NS(&holder->row), END_NS(&call->row));
        if (earliest_ns - start_ns < LEAST_INFERRED_NS)
            continue;
        /* The parts of a wait tile it, so after a pause a new one begins. */
        if (start_ns != row.start_ns)
            row.wait_id = 0;
        row.start_ns = start_ns;
        row.holder_thread_id = holder->row.thread_id;
        row.holder_call_id = holder->row.id;
        write_part(ingest, call, &row, earliest_ns);
    }
}
