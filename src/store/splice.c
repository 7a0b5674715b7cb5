#include "store/splice.h"

#include "base/intervals.h"
#include "base/util.h"

/* The last that begins no later, or else the first. */
static const struct splice_piece *piece_at(const struct splice *splice, int64_t time_ns,
                                           bool is_true_time)
{
    size_t low = 1, high = splice->pieces.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct splice_piece *piece = &splice->pieces.items[middle];
        if (piece->from_ns - (is_true_time ? 0 : piece->shift_ns) <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return &splice->pieces.items[low - 1];
}

int64_t splice_time_ns(const struct splice *splice, int64_t true_ns)
{
    const struct splice_piece *piece = piece_at(splice, true_ns, true);
    return max_i64(piece->from_ns, min_i64(true_ns, piece->to_ns)) - piece->shift_ns;
}

int64_t trace_true_ns(const struct trace *trace, int64_t time_ns)
{
    if (!trace->splice || time_ns >= INT64_MAX / 2)
        return time_ns;
    return time_ns + piece_at(trace->splice, time_ns, false)->shift_ns;
}

int64_t trace_earliest_true_ns(const struct trace *trace, int64_t time_ns)
{
    int64_t true_ns = trace_true_ns(trace, time_ns);
    const struct splice_piece *piece =
        trace->splice ? piece_at(trace->splice, time_ns, false) : NULL;
    return piece && true_ns <= piece->from_ns ? min_i64(true_ns, piece->calls.from_ns) : true_ns;
}

bool trace_is_past_calls(const struct trace *trace, int64_t time_ns)
{
    return trace->splice &&
           trace_true_ns(trace, time_ns) > piece_at(trace->splice, time_ns, false)->calls.to_ns;
}

struct time_range trace_true_range(const struct trace *trace, int64_t from_ns, int64_t to_ns)
{
    if (!trace->splice)
        return (struct time_range){from_ns, to_ns};
    const struct splice_piece *first = piece_at(trace->splice, from_ns, false);
    const struct splice_piece *last = piece_at(trace->splice, max_i64(from_ns, to_ns - 1), false);
    struct time_range before = {from_ns + first->shift_ns, first->to_ns};
    struct time_range after = {last->from_ns, to_ns + last->shift_ns};
    if (first == last)
        return (struct time_range){before.from_ns, after.to_ns};
    return before.to_ns - before.from_ns > after.to_ns - after.from_ns ? before : after;
}

bool trace_has_seam(const struct trace *trace, int64_t after_ns, int64_t until_ns)
{
    return trace->splice &&
           piece_at(trace->splice, after_ns, false) != piece_at(trace->splice, until_ns, false);
}

static bool is_running_total(const struct sample_row *sample)
{
    return sample->kind == SAMPLE_CPU_NS || sample->kind == SAMPLE_THROTTLED_NS ||
           sample->kind == SAMPLE_CPUS_BUSY_NS;
}

/* What such a total gained in a pause would seem to have been gained at the seam, in no time. */
static void follow_total(const struct splice *splice, struct splice_totals *totals,
                         struct sample_row *sample)
{
    uint64_t key = (uint64_t)sample->process_id * SAMPLE_KIND_COUNT + (uint64_t)sample->kind;
    int64_t value = max_i64(0, min_i64(sample->value, LONGEST_NS));
    if (!map_get(&totals->places, key)) {
        VEC_PUSH(&totals->items, (struct splice_total){sample->start_ns, value, 0});
        map_put(&totals->places, key, (int64_t)totals->items.count);
    }
    struct splice_total *last = &totals->items.items[map_get(&totals->places, key) - 1];
    int64_t elapsed_ns = sample->start_ns - last->time_ns;
    int64_t kept_ns =
        splice_time_ns(splice, sample->start_ns) - splice_time_ns(splice, last->time_ns);
    int64_t left_out =
        last->left_out + scaled(max_i64(0, value - last->value), elapsed_ns - kept_ns, elapsed_ns);
    *last = (struct splice_total){sample->start_ns, value, min_i64(left_out, value)};
    sample->value = value - last->left_out;
}

/* The amounts that lie within an event shrink with it. */
static void shrink(enum table table, union any_row *row, int64_t kept_ns, int64_t whole_ns)
{
    if (table == TABLE_OP) {
        row->op.bytes = scaled(row->op.bytes, kept_ns, whole_ns);
    } else if (table == TABLE_SPAN) {
        row->span.amount_ns = scaled(row->span.amount_ns, kept_ns, whole_ns);
    } else if (table == TABLE_ANNOTATION) {
        row->annotation.finished = false;
    } else if (table == TABLE_HOST_SAMPLE) {
        struct host_sample_row *sample = &row->host_sample;
        if (sample->off_cpu_ns > 0)
            sample->off_cpu_ns = scaled(sample->off_cpu_ns, kept_ns, whole_ns);
        /* A count of 0 would say that the stretch was timed. */
        if (sample->count)
            sample->count = max_i64(1, scaled(sample->count, kept_ns, whole_ns));
    }
}

static bool move(const struct splice *splice, enum table table, void *row)
{
    struct event event;
    memcpy(&event, row, sizeof event);
    const struct splice_piece *piece = piece_at(splice, event.start_ns, true);
    int64_t start_ns = event.start_ns - piece->shift_ns, kept_ns = event.duration_ns;
    if (event.start_ns < piece->from_ns || END_NS(&event) > piece->to_ns) {
        start_ns = splice_time_ns(splice, event.start_ns);
        kept_ns = splice_time_ns(splice, END_NS(&event)) - start_ns;
        if (!kept_ns)
            return false;
        union any_row copy;
        memcpy(&copy, row, table_row_size(table));
        shrink(table, &copy, kept_ns, event.duration_ns);
        memcpy(row, &copy, table_row_size(table));
    }
    memcpy(row, &(struct event){event.id, start_ns, kept_ns}, sizeof event);
    return true;
}

/* The first whose calls go on after the time, or else the last. */
static const struct splice_piece *piece_of_call(const struct splice *splice, int64_t start_ns)
{
    const struct splice_piece *piece = piece_at(splice, start_ns, true);
    while (piece < VEC_LAST(&splice->pieces) && start_ns >= piece->calls.to_ns)
        piece++;
    return piece;
}

/* Work that was launched before its piece begins must be known to be queued, so those launches
 * stay, and take no time. */
static bool move_call(const struct splice *splice, struct call_row *call)
{
    const struct splice_piece *piece = piece_of_call(splice, call->start_ns);
    int64_t start_ns = max_i64(call->start_ns, piece->from_ns);
    int64_t kept_ns = overlap_i64(call->start_ns, END_NS(call), piece->from_ns, piece->to_ns);
    bool is_own = call->start_ns >= piece->calls.from_ns;
    if (call->start_ns > piece->calls.to_ns ||
        (END_NS(call) <= piece->from_ns && call->start_ns < piece->from_ns &&
         !(is_own && class_submits(trace_call_class(splice->whole, call)))))
        return false;
    if (kept_ns < call->duration_ns) {
        call->tracer_head_ns = scaled(call->tracer_head_ns, kept_ns, call->duration_ns);
        call->tracer_tail_ns = scaled(call->tracer_tail_ns, kept_ns, call->duration_ns);
        call->ioctl_ns = scaled(call->ioctl_ns, kept_ns, call->duration_ns);
    }
    call->start_ns = start_ns - piece->shift_ns;
    call->duration_ns = kept_ns;
    return true;
}

/* A range that its window holds whole keeps its length, though it then reaches back over a seam. */
static bool move_whole_range(const struct splice *splice, struct annotation_row *range)
{
    const struct splice_piece *piece = piece_of_call(splice, range->start_ns);
    bool is_whole = range->start_ns >= max_i64(piece->calls.from_ns, piece->shift_ns) &&
                    END_NS(range) > piece->from_ns && END_NS(range) <= piece->to_ns;
    range->start_ns -= is_whole ? piece->shift_ns : 0;
    return is_whole;
}

bool splice_row(const struct splice *splice, struct splice_totals *totals, enum table table,
                void *row)
{
    if (table == TABLE_OP && splice->hides_ops) {
        const struct op_row *op = row;
        if (splice->hides_ops[splice->whole->queues.items[op->queue_id].process_id])
            return false;
    }
    if (table == TABLE_SAMPLE && is_running_total(row))
        follow_total(splice, totals, row);
    if (table == TABLE_ANNOTATION && move_whole_range(splice, row))
        return true;
    return table == TABLE_CALL ? move_call(splice, row) : move(splice, table, row);
}

/* What is asked for from a pause is the cause of something in the next window. */
void splice_row_anyway(const struct splice *splice, enum table table, void *row)
{
    if (table_info[table].kind != KIND_EVENTS ||
        (table == TABLE_CALL ? move_call(splice, row) : move(splice, table, row)))
        return;
    struct event event;
    memcpy(&event, row, sizeof event);
    const struct splice_piece *piece = piece_at(splice, event.start_ns, true);
    piece += event.start_ns >= piece->from_ns && piece < VEC_LAST(&splice->pieces);
    event.start_ns = max_i64(0, event.start_ns - piece->shift_ns);
    memcpy(row, &event, sizeof event);
}

void splice_budget(const struct call_row *call, struct budget_row *budget)
{
    int64_t whole_ns = 0, left_ns = call->duration_ns;
    int largest = 0;
    for (int cause = 0; cause < BUDGET_CAUSES; cause++) {
        whole_ns += budget->part_ns[cause];
        largest = budget->part_ns[cause] > budget->part_ns[largest] ? cause : largest;
    }
    if (whole_ns <= call->duration_ns)
        return;
    for (int cause = 0; cause < BUDGET_CAUSES; cause++)
        left_ns -= budget->part_ns[cause] =
            scaled(budget->part_ns[cause], call->duration_ns, whole_ns);
    budget->part_ns[largest] += left_ns;
    budget->own_op_ns = scaled(budget->own_op_ns, call->duration_ns, whole_ns);
}

void splice_gap(const struct splice *splice, const struct op_row *op, struct gap_row *gap)
{
    int64_t place = map_get(&splice->seam_gap_places, op->id);
    if (place) {
        *gap = splice->seam_gaps.items[place - 1];
        return;
    }
    const struct splice_piece *piece = piece_at(splice, op->start_ns, false);
    int64_t most_ns = op->start_ns + piece->shift_ns - piece->from_ns;
    if (gap->duration_ns <= most_ns)
        return;
    gap->host_ns = scaled(gap->host_ns, most_ns, gap->duration_ns);
    gap->other_ns = scaled(gap->other_ns, most_ns, gap->duration_ns);
    gap->duration_ns = most_ns;
}

void splice_totals_free(struct splice_totals *totals)
{
    map_free(&totals->places);
    VEC_FREE(&totals->items);
}
