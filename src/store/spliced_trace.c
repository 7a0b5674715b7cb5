#include "store/spliced_trace.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"
#include "store/cursor.h"

/* Work that starts this long after its launch, or a wait that lasts this long, was behind other
 * work. An idle GPU takes a few microseconds. */
#define LEAST_BACKLOG_NS (100 * NS_PER_US)
/* A backlog of less than this part of a window is not worth the frame that cutting it would spoil.
 */
#define BACKLOG_DIVISOR 50

/* Operations are only roughly in order. After so many of later windows, a window has no more. */
#define LATER_OPS 256

/* Of one process or GPU in one window. */
struct work_edges {
    struct op_row first;
    int64_t end_ns;
};

struct window_work {
    struct time_range time;
    VEC(struct work_edges) owners;
    struct map places; /* in `owners`, plus 1 */
    int64_t ops;
};

static struct cursor *open_between(const struct trace *trace, struct trace *copy, enum table table,
                                   int64_t from_ns, int64_t to_ns)
{
    *copy = *trace;
    copy->filter.from_ns = from_ns;
    copy->filter.to_ns = to_ns;
    return cursor_open(copy, table);
}

static struct work_edges *edges_of(struct window_work *work, int64_t owner, bool adds)
{
    if (adds && !map_get(&work->places, owner)) {
        VEC_PUSH(&work->owners, (struct work_edges){.first.start_ns = INT64_MAX});
        map_put(&work->places, owner, (int64_t)work->owners.count);
    }
    int64_t place = map_get(&work->places, owner);
    return place ? &work->owners.items[place - 1] : NULL;
}

static void add_op(struct window_work *work, int64_t owner, const struct op_row *op)
{
    struct work_edges *edges = edges_of(work, owner, true);
    work->ops++;
    edges->first = op->start_ns < edges->first.start_ns ? *op : edges->first;
    edges->end_ns = max_i64(edges->end_ns, END_NS(op));
}

/* By process: the work that was launched in the time, whenever it ran. Only an operation that would
 * move an edge has its call looked up. */
static bool read_launched_work(const struct trace *trace, struct window_work *work,
                               struct error *error)
{
    struct trace copy;
    struct lookup *lookup = lookup_open(trace);
    struct cursor *ops =
        open_between(trace, &copy, TABLE_OP, work->time.from_ns, trace->filter.to_ns);
    int later = 0;
    for (struct op_row op; later < LATER_OPS && cursor_next(ops, &op);) {
        int64_t process_id = trace->queues.items[op.queue_id].process_id;
        const struct work_edges *edges = edges_of(work, process_id, false);
        if (edges && op.start_ns >= edges->first.start_ns && END_NS(&op) <= work->time.to_ns) {
            work->ops++;
            continue;
        }
        struct call_row call;
        int64_t launch_ns =
            lookup_row(lookup, TABLE_CALL, op.call_id, &call) ? call.start_ns : op.start_ns;
        later = launch_ns >= work->time.to_ns ? later + 1 : 0;
        if (!later && launch_ns >= work->time.from_ns)
            add_op(work, process_id, &op);
    }
    bool ok = cursor_close(ops, error);
    return lookup_close(lookup, error) && ok;
}

/* By GPU: the work that began in the time. */
static bool read_begun_work(const struct trace *trace, struct window_work *work,
                            struct error *error)
{
    struct trace copy;
    struct cursor *ops = open_between(trace, &copy, TABLE_OP, work->time.from_ns, work->time.to_ns);
    for (struct op_row op; cursor_next(ops, &op);)
        if (op.start_ns >= work->time.from_ns && op.start_ns < work->time.to_ns)
            add_op(work, trace->queues.items[op.queue_id].device, &op);
    return cursor_close(ops, error);
}

static void window_work_free(struct window_work *work)
{
    VEC_FREE(&work->owners);
    map_free(&work->places);
}

/* Only until the first process runs out of recorded work is that of all of them known. */
static int64_t end_of_work_ns(const struct window_work *work)
{
    int64_t end_ns = work->owners.count ? INT64_MAX : 0;
    VEC_EACH (edges, &work->owners)
        end_ns = min_i64(end_ns, edges->end_ns);
    return max_i64(work->time.to_ns, end_ns);
}

struct head {
    int64_t first_call_ns; /* 0 if there is none */
    int64_t backlog_end_ns;
};

static bool read_head(const struct trace *trace, const struct window_work *work, struct head *head,
                      struct error *error)
{
    int64_t first_op_ns = work->time.to_ns;
    struct call_row call;
    struct lookup *lookup = lookup_open(trace);
    VEC_EACH (edges, &work->owners) {
        first_op_ns = min_i64(first_op_ns, edges->first.start_ns);
        if (!lookup_row(lookup, TABLE_CALL, edges->first.call_id, &call))
            continue;
        bool blocks = class_is_copy(trace_call_class(trace, &call));
        if (edges->first.start_ns - (blocks ? call.start_ns : END_NS(&call)) > LEAST_BACKLOG_NS)
            head->backlog_end_ns = max_i64(head->backlog_end_ns, edges->first.start_ns);
    }
    bool ok = lookup_close(lookup, error);
    struct trace copy;
    struct cursor *calls = open_between(trace, &copy, TABLE_CALL, work->time.from_ns, first_op_ns);
    while (cursor_next(calls, &call)) {
        if (!head->first_call_ns || call.start_ns < head->first_call_ns)
            head->first_call_ns = call.start_ns;
        enum api_class class = trace_call_class(trace, &call);
        if ((class_is_sync(class) || class == CLASS_COPY) && call.duration_ns > LEAST_BACKLOG_NS &&
            (END_NS(&call) <= first_op_ns || !work->owners.count))
            head->backlog_end_ns = max_i64(head->backlog_end_ns, END_NS(&call));
    }
    return cursor_close(calls, error) && ok;
}

/* By their starts: the windows that the program opened itself, and so from no other call. */
static struct map own_openings(const struct trace *trace)
{
    struct map starts = {0};
    VEC_EACH (window, &trace->windows)
        if (window->opener == OPENER_RANGE || window->opener == OPENER_PROFILER_API)
            map_put(&starts, window->start_ns, 1);
    return starts;
}

/* Before a capture's first call, its thread may have been in a call that is not recorded. --light
 * records such calls. */
static bool find_start(const struct trace *trace, const struct window_work *work, bool sees_calls,
                       int64_t *start_ns, struct error *error)
{
    struct head head = {0};
    bool ok = read_head(trace, work, &head, error);
    *start_ns = sees_calls ? work->time.from_ns : max_i64(work->time.from_ns, head.first_call_ns);
    if (head.backlog_end_ns - *start_ns > (work->time.to_ns - work->time.from_ns) / BACKLOG_DIVISOR)
        *start_ns = head.backlog_end_ns;
    return ok;
}

/* Whether the time begins with a pause's end, and not with the trace or the filter. */
static bool follows_pause(const struct trace *trace, const struct time_range *range)
{
    if (range->from_ns > trace->filter.from_ns)
        return true;
    VEC_EACH (window, &trace->windows)
        if (range->from_ns && window->start_ns == range->from_ns)
            return window->start_ns > trace->processes.items[window->process_id].start_ns;
    return false;
}

/* With no work at all in the trace, readers judge by the calls. */
static bool has_lost_some_work(const struct trace *trace)
{
    VEC_EACH (loss, &trace->losses)
        if (strcmp(loss->what, LOSS_OF_GPU_RECORDS) == 0)
            return trace_count_rows(trace, TABLE_OP);
    return false;
}

/* A window that lacks most of its work would pass for idle time, so it is emptied. */
static bool check_work(const struct trace *trace, const struct window_work *work,
                       struct splice_piece *piece, struct error *error)
{
    struct trace copy;
    struct cursor *calls =
        open_between(trace, &copy, TABLE_CALL, work->time.from_ns, work->time.to_ns);
    int64_t launches = 0;
    for (struct call_row call; cursor_next(calls, &call);)
        launches += class_is_launch(trace_call_class(trace, &call)) && !call.result &&
                    !(call.flags & CALL_CAPTURING);
    if (work->ops * 2 < launches)
        piece->to_ns = piece->from_ns;
    return cursor_close(calls, error);
}

static bool cut_pieces(struct splice *splice, const struct trace *trace,
                       const struct time_ranges *covered, struct error *error)
{
    struct map openings = own_openings(trace);
    bool ok = true,
         checks = trace->filter.device < 0 && !splice->hides_ops && has_lost_some_work(trace);
    for (size_t i = 0; ok && i < covered->count; i++) {
        const struct time_range *range = &covered->items[i];
        struct window_work work = {.time = *range};
        struct splice_piece piece = {.from_ns = range->from_ns, .calls = *range};
        bool sees_calls = splice->is_of_gpu_windows || map_get(&openings, range->from_ns);
        ok = read_launched_work(trace, &work, error) &&
             (!follows_pause(trace, range) ||
              find_start(trace, &work, sees_calls, &piece.from_ns, error));
        piece.to_ns = min_i64(end_of_work_ns(&work), trace->filter.to_ns);
        ok = ok && (!checks || check_work(trace, &work, &piece, error));
        window_work_free(&work);
        if (splice->pieces.count) {
            const struct splice_piece *last = VEC_LAST(&splice->pieces);
            piece.from_ns = max_i64(piece.from_ns, last->to_ns);
            piece.shift_ns = last->shift_ns + piece.from_ns - last->to_ns;
        }
        if (piece.from_ns < piece.to_ns)
            VEC_PUSH(&splice->pieces, piece);
    }
    map_free(&openings);
    return ok;
}

/* Blames the gap on the program's own code, or on the calls of the thread that ended it. */
static bool explain_gap(const struct trace *view, const struct op_row *op, struct gap_row *gap,
                        struct error *error)
{
    struct call_row submit = {0};
    struct lookup *lookup = lookup_open(view);
    lookup_row(lookup, TABLE_CALL, op->call_id, &submit);
    bool ok = lookup_close(lookup, error);
    int64_t from_ns = op->start_ns - gap->duration_ns, part_ns[CAUSE_COUNT] = {0}, other_ns = 0;
    part_ns[CAUSE_HOST] = gap->duration_ns;
    struct trace copy;
    struct cursor *calls = open_between(view, &copy, TABLE_CALL, from_ns, op->start_ns);
    struct call_row call;
    for (struct budget_row budget; cursor_next_call(calls, &call, &budget);) {
        int64_t ns = min_i64(overlap_i64(call.start_ns, END_NS(&call), from_ns, op->start_ns),
                             call.thread_id == submit.thread_id ? part_ns[CAUSE_HOST] : 0);
        int cause = CAUSE_SELF;
        for (int other = 0; other < BUDGET_CAUSES; other++)
            if (other != CAUSE_GPU_WAIT && budget.part_ns[other] > budget.part_ns[cause])
                cause = other;
        bool submits = class_submits(trace_call_class(view, &call));
        part_ns[cause == CAUSE_SELF && submits ? CAUSE_LAUNCH : cause] += ns;
        other_ns += submits ? 0 : ns;
        part_ns[CAUSE_HOST] -= ns;
    }
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        gap->cause = part_ns[cause] > part_ns[gap->cause] ? cause : gap->cause;
    gap->host_ns = part_ns[CAUSE_HOST];
    gap->other_ns = gap->cause == CAUSE_HOST || gap->cause == CAUSE_LAUNCH ? other_ns : 0;
    return cursor_close(calls, error) && ok;
}

/* The trace has no gap across a pause. Here the idle end of a window and the idle start of the next
 * are one, or they would count as no kind of time. */
static bool join_gaps(struct spliced_trace *spliced, struct error *error)
{
    struct splice *splice = &spliced->splice;
    const struct trace *view = &spliced->view;
    struct map busy_until_ns = {0}; /* by GPU */
    bool ok = true;
    for (size_t i = 0; ok && splice->pieces.count > 1 && i < splice->pieces.count; i++) {
        const struct splice_piece *piece = &splice->pieces.items[i];
        struct window_work work = {
            .time = {piece->from_ns - piece->shift_ns, piece->to_ns - piece->shift_ns}};
        ok = read_begun_work(view, &work, error);
        VEC_EACH (edges, &work.owners) {
            const struct op_row *op = &edges->first;
            int64_t device = view->queues.items[op->queue_id].device;
            int64_t since_ns = map_get(&busy_until_ns, device);
            struct gap_row gap = {op->id, op->start_ns - since_ns, CAUSE_HOST,
                                  .call_id = op->call_id};
            map_put(&busy_until_ns, device, edges->end_ns);
            if (!since_ns || gap.duration_ns <= 0)
                continue;
            ok = ok && explain_gap(view, op, &gap, error);
            VEC_PUSH(&splice->seam_gaps, gap);
            map_put(&splice->seam_gap_places, op->id, (int64_t)splice->seam_gaps.count);
        }
        window_work_free(&work);
    }
    map_free(&busy_until_ns);
    return ok;
}

static void set_clock(struct spliced_trace *spliced, const struct trace *trace)
{
    const struct splice *splice = &spliced->splice;
    struct trace *view = &spliced->view;
    view->splice = splice;
    view->processes.items = xcalloc(trace->processes.count, sizeof *view->processes.items);
    VEC_EACH (process, &trace->processes) {
        struct process_row *moved = &view->processes.items[process - trace->processes.items];
        *moved = *process;
        moved->start_ns = process->id ? splice_time_ns(splice, process->start_ns) : 0;
        moved->end_ns = process->end_ns ? splice_time_ns(splice, process->end_ns) : 0;
    }
    if (trace->filter.from_ns)
        view->filter.from_ns = splice_time_ns(splice, trace->filter.from_ns);
    view->end_ns = splice_time_ns(splice, trace->end_ns);
    /* How the run ended is not in what is read, which readers tell by the filter. */
    if (VEC_LAST(&splice->pieces)->to_ns < trace->end_ns)
        view->filter.to_ns = view->end_ns++;
    else
        view->filter.to_ns = INT64_MAX;
}

static void hide_gpu_windows(struct splice *splice, const struct trace *trace)
{
    VEC_EACH (window, &trace->windows) {
        if (window->kind != WINDOW_GPU)
            continue;
        if (!splice->hides_ops)
            splice->hides_ops = xcalloc(trace->processes.count, sizeof *splice->hides_ops);
        splice->hides_ops[window->process_id] = true;
    }
}

bool spliced_trace_open(struct spliced_trace *spliced, const struct trace *trace,
                        enum window_choice choice, struct time_range within, struct error *error)
{
    struct splice *splice = &spliced->splice;
    *spliced = (struct spliced_trace){
        .view = *trace, .splice = {.whole = trace, .is_of_gpu_windows = choice != CHOOSE_CAPTURES}};
    if (!trace->windows.count)
        return true;
    struct trace part = *trace;
    part.filter.from_ns = max_i64(trace->filter.from_ns, within.from_ns);
    part.filter.to_ns = min_i64(trace->filter.to_ns, within.to_ns);
    struct time_ranges covered = windows_covered(&part, choice, &spliced->coverage);
    if (spliced->coverage.only_pid)
        spliced->view.filter.pid = part.filter.pid = spliced->coverage.only_pid;
    if (choice == CHOOSE_CAPTURES)
        hide_gpu_windows(splice, trace);
    bool is_needed = spliced->coverage.paused_ns || trace->filter.window || splice->hides_ops ||
                     splice->is_of_gpu_windows;
    spliced->view.segment_index = part.segment_index = &spliced->segments;
    bool ok = !is_needed || (segment_index_add(&spliced->segments, trace, TABLE_CALL, error) &&
                             segment_index_add(&spliced->segments, trace, TABLE_OP, error) &&
                             cut_pieces(splice, &part, &covered, error));
    VEC_FREE(&covered);
    if (!ok || !is_needed)
        return ok;
    if (!splice->pieces.count)
        VEC_PUSH(&splice->pieces, (struct splice_piece){.from_ns = part.filter.from_ns,
                                                        .to_ns = part.filter.from_ns});
    set_clock(spliced, trace);
    return join_gaps(spliced, error);
}

void spliced_trace_close(struct spliced_trace *spliced)
{
    if (spliced->view.splice)
        free(spliced->view.processes.items);
    segment_index_free(&spliced->segments);
    VEC_FREE(&spliced->splice.pieces);
    VEC_FREE(&spliced->splice.seam_gaps);
    map_free(&spliced->splice.seam_gap_places);
    free(spliced->splice.hides_ops);
}

struct numbered {
    enum window_kind kind;
    int64_t least, most;
};

static bool counts(const struct trace *trace, const struct capture_window_row *window,
                   enum window_kind kind)
{
    return window->kind == kind &&
           (trace->filter.pid < 0 ||
            trace->processes.items[window->process_id].pid == trace->filter.pid);
}

static struct numbered find_numbers(const struct trace *trace)
{
    struct numbered found = {windows_exist(trace, CHOOSE_GPU_WINDOWS) ? WINDOW_GPU : WINDOW_CAPTURE,
                             INT64_MAX, 0};
    VEC_EACH (window, &trace->windows) {
        if (!counts(trace, window, found.kind))
            continue;
        found.least = min_i64(found.least, window->number);
        found.most = max_i64(found.most, window->number);
    }
    return found;
}

static bool no_such_window(const struct trace *trace, int64_t number, struct numbered found,
                           struct error *error)
{
    if (!found.most)
        return FAIL(error, "%s is one unbroken capture, and has no windows: use --from and --to",
                    trace->path);
    return FAIL(error,
                "%s has no window %" PRId64 ": its view 'capture_windows' lists them, from %" PRId64
                " to %" PRId64,
                trace->path, number, found.least, found.most);
}

bool trace_find_window(const struct trace *trace, struct trace_filter *filter, struct error *error)
{
    struct trace all = *trace;
    all.filter = TRACE_FILTER_ALL;
    all.filter.pid = filter->pid;
    struct numbered found = find_numbers(&all);
    if (filter->window == LAST_WINDOW)
        filter->window = found.most;
    struct window_work work = {.time = {INT64_MAX, 0}};
    VEC_EACH (window, &trace->windows) {
        if (!counts(&all, window, found.kind) || window->number != filter->window)
            continue;
        work.time.from_ns = min_i64(work.time.from_ns, window->start_ns);
        work.time.to_ns = max_i64(work.time.to_ns, window_end_ns(trace, window));
    }
    if (!work.time.to_ns)
        return no_such_window(trace, filter->window, found, error);
    bool ok = read_launched_work(&all, &work, error);
    filter->from_ns = work.time.from_ns;
    filter->to_ns = end_of_work_ns(&work);
    window_work_free(&work);
    return ok;
}
