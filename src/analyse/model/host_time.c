#include "analyse/model/host_time.h"

#include "analyse/model/host_links.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/tuning.h"
#include "base/util.h"

/* Time in gaps, and in their parts in which the GPU was idle. */
struct class_sums {
    int64_t whole_ns, idle_ns; /* measured; the rest is from pieces */
    int64_t samples;
    struct {
        int64_t whole_ns, idle_ns, awaited_ns;
    } causes[HOST_CAUSE_COUNT];
};

/* Where the exit begins is known only later, so sums are pending until more work follows them. */
struct gap_class {
    int64_t thread_id;
    struct class_sums kept, pending;
};

struct open_line {
    struct host_line line;
    struct host_amounts pending;
    struct instance stretch, pending_worst;
    int64_t stretch_ns, pending_worst_ns; /* its own part of those */
};

struct process_tally {
    VEC(size_t) pending_lines, pending_classes;
    int64_t own_stack_id; /* the last inside a library call that has a line of the user's */
    int64_t library_start_ns, last_library_ns;
};

struct host_tally {
    const struct trace *trace;
    struct host *host;
    const struct phases *phases;
    const struct late_ranks *late;
    struct process_tally *processes;
    VEC(struct open_line) lines;
    VEC(struct gap_class) classes;
    struct map line_numbers, class_numbers;
    double off_cpu_samples; /* the fraction of one that is still to be counted */
};

/* What the pieces of one stretch of time are added to. */
struct visit {
    struct host_tally *tally;
    enum host_scope scope;
    struct instance stretch;
    struct class_sums *sums; /* or NULL */
    bool is_idle;
    bool sleep_only, others_busy;
    int64_t awake_ns, off_cpu_ns; /* of the gap */
};

void host_time_open(struct host_time *time, const struct trace *trace, struct host *host,
                    const struct phases *phases, const struct late_ranks *late)
{
    time->tally = xcalloc(1, sizeof *time->tally);
    *time->tally = (struct host_tally){
        trace, host, phases, late,
        .processes = xcalloc(trace->processes.count, sizeof(struct process_tally))};
}

void host_time_close(struct host_time *time)
{
    struct host_tally *tally = time->tally;
    for (size_t id = 0; id < tally->trace->processes.count; id++) {
        VEC_FREE(&tally->processes[id].pending_lines);
        VEC_FREE(&tally->processes[id].pending_classes);
    }
    free(tally->processes);
    VEC_FREE(&tally->lines);
    VEC_FREE(&tally->classes);
    map_free(&tally->line_numbers);
    map_free(&tally->class_numbers);
    free(tally);
    VEC_FREE(&time->lines);
}

void host_amounts_add(struct host_amounts *to, const struct host_amounts *from)
{
    to->duration_ns += from->duration_ns;
    to->samples += from->samples;
    to->inferred_ns += from->inferred_ns;
    to->stretches += from->stretches;
    to->library_ns += from->library_ns;
    to->launches += from->launches;
}

static struct process_tally *process_of(struct host_tally *tally, int64_t thread_id)
{
    return &tally->processes[tally->trace->threads.items[thread_id].process_id];
}

static int64_t site_of(const struct host_tally *tally, int64_t stack_id)
{
    return tally->trace->stacks.items[stack_id].site_id;
}

/* `line` has the amounts to add, and as its worst the stretch that they lie in. */
static void add_to_line(struct host_tally *tally, const struct host_line *line)
{
    int64_t callee_id = tally->trace->sites.items[line->activity.callee_site_id].function_id;
    const int64_t identity[] = {line->scope,
                                line->cause,
                                line->thread_id,
                                line->site_id,
                                line->own_site_id,
                                line->blamed_site_id,
                                line->blamed_thread_id == line->thread_id,
                                line->object_id,
                                line->state,
                                line->activity.id,
                                line->activity.import_site_id,
                                line->fetches,
                                line->lock_site_id,
                                line->cause == HOST_CAUSE_COMPUTE ? callee_id : 0};
    uint64_t key = hash_bytes(0, identity, sizeof identity);
    int64_t number = map_get(&tally->line_numbers, key);
    if (!number) {
        VEC_PUSH(&tally->lines, (struct open_line){*line, .stretch.start_ns = -1});
        VEC_LAST(&tally->lines)->line.amounts = (struct host_amounts){0};
        map_put(&tally->line_numbers, key, number = (int64_t)tally->lines.count);
    }
    struct open_line *open = &tally->lines.items[number - 1];
    open->line.blames_several |= open->line.blamed_thread_id != line->blamed_thread_id;
    if (!open->pending.duration_ns)
        VEC_PUSH(&process_of(tally, line->thread_id)->pending_lines, (size_t)number - 1);
    host_amounts_add(&open->pending, &line->amounts);
    if (open->stretch.start_ns != line->worst.start_ns) {
        open->pending.stretches++;
        open->stretch_ns = 0;
    }
    open->stretch = line->worst;
    open->stretch_ns += line->amounts.duration_ns;
    if (open->stretch_ns > open->pending_worst_ns) {
        open->pending_worst_ns = open->stretch_ns;
        open->pending_worst = open->stretch;
    }
}

static void keep_pending(struct host_tally *tally, struct process_tally *process)
{
    VEC_EACH (index, &process->pending_lines) {
        struct open_line *open = &tally->lines.items[*index];
        host_amounts_add(&open->line.amounts, &open->pending);
        if (open->pending_worst_ns > open->line.worst_ns) {
            open->line.worst_ns = open->pending_worst_ns;
            open->line.worst = open->pending_worst;
        }
        open->pending = (struct host_amounts){0};
    }
    VEC_EACH (index, &process->pending_classes) {
        struct gap_class *class = &tally->classes.items[*index];
        class->kept.whole_ns += class->pending.whole_ns;
        class->kept.idle_ns += class->pending.idle_ns;
        class->kept.samples += class->pending.samples;
        for (int cause = 0; cause < HOST_CAUSE_COUNT; cause++) {
            class->kept.causes[cause].whole_ns += class->pending.causes[cause].whole_ns;
            class->kept.causes[cause].idle_ns += class->pending.causes[cause].idle_ns;
            class->kept.causes[cause].awaited_ns += class->pending.causes[cause].awaited_ns;
        }
        class->pending = (struct class_sums){0};
    }
    process->pending_lines.count = process->pending_classes.count = 0;
}

static void add_part(const struct visit *visit, const struct host_piece *piece)
{
    struct host_tally *tally = visit->tally;
    bool followed = piece->blamed.thread_id != piece->own.thread_id;
    enum host_cause cause = piece->cause;
    /* CPU time went to something that was not sampled, and that may be what it waited for. */
    if (cause == HOST_CAUSE_SLEEP && piece->own.state == HOST_WAIT && visit->others_busy)
        cause = HOST_CAUSE_NONE;
    else if (visit->sleep_only)
        cause = HOST_CAUSE_SLEEP;
    if (visit->sums) {
        visit->sums->samples += piece->samples;
        visit->sums->causes[cause].whole_ns += piece->duration_ns;
        visit->sums->causes[cause].idle_ns += visit->is_idle ? piece->duration_ns : 0;
        visit->sums->causes[cause].awaited_ns += followed ? piece->duration_ns : 0;
    }
    if (!visit->is_idle || !cause || cause != piece->cause || !piece->duration_ns)
        return;
    struct stack_activity blamed =
        activity_of(host_activities(tally->host), piece->blamed.stack_id);
    int64_t blamed_site_id = followed ? site_of(tally, piece->blamed.stack_id) : 0;
    /* A forked worker has the line that started it in its stack. */
    if (cause == HOST_CAUSE_DATA_LOADER && blamed.inner_site_id)
        blamed_site_id = blamed.inner_site_id;
    struct stack_activity activity = piece->activity;
    activity.callee_site_id =
        followed && piece->stack_id != piece->blamed.stack_id ? 0 : blamed.callee_site_id;
    add_to_line(tally, &(struct host_line){
                           .scope = visit->scope,
                           .fetches = blamed.fetches,
                           .lock_site_id = site_of(tally, piece->own.lock_stack_id),
                           .cause = cause,
                           .thread_id = piece->own.thread_id,
                           .site_id = site_of(tally, piece->stack_id),
                           .own_site_id = site_of(tally, piece->own.stack_id),
                           .blamed_site_id = blamed_site_id,
                           .object_id = piece->blamed.object_id,
                           .state = (enum host_state)piece->blamed.state,
                           .activity = activity,
                           .amounts = {piece->duration_ns, piece->samples,
                                       .inferred_ns = piece->inferred ? piece->duration_ns : 0},
                           .worst = visit->stretch,
                           .stack_id = piece->stack_id,
                           .blamed_stack_id = piece->blamed.stack_id,
                           .blamed_thread_id = piece->blamed.thread_id,
                           .system_call_id = piece->blamed.system_call_id});
}

/* A sample's time without a CPU is that of its whole period, in which the thread may have slept
 * too. The gap's own is more exact, where it was measured. */
static void add_piece(void *context, const struct host_piece *piece)
{
    const struct visit *visit = context;
    if (!visit->off_cpu_ns || piece->blamed.thread_id != piece->own.thread_id ||
        (piece->cause != HOST_CAUSE_COMPUTE && piece->cause != HOST_CAUSE_DESCHEDULED)) {
        add_part(visit, piece);
        return;
    }
    struct host_piece on = *piece, off = *piece;
    double share = (double)visit->off_cpu_ns / (double)max_i64(visit->off_cpu_ns, visit->awake_ns);
    double *owed = &visit->tally->off_cpu_samples;
    *owed += share * (double)piece->samples;
    off.samples = min_i64(piece->samples, (int64_t)(*owed + 0.5));
    *owed -= (double)off.samples;
    off.duration_ns = (int64_t)(share * (double)piece->duration_ns);
    off.cause = HOST_CAUSE_DESCHEDULED;
    on.samples -= off.samples;
    on.duration_ns -= off.duration_ns;
    on.cause = HOST_CAUSE_COMPUTE;
    add_part(visit, &on);
    add_part(visit, &off);
}

/* The part of the gap that is not another rule's to explain. */
static int64_t own_gap_ns(const struct host_tally *tally, const struct step *step)
{
    return step->gap_ns - step->faulting_ns - late_ranks_gap_in_mpi_ns(tally->late, step);
}

int64_t host_time_awake_ns(const struct host_time *time, const struct step *step)
{
    int64_t awake_ns = own_gap_ns(time->tally, step) - step->asleep_ns;
    /* Waking up and going to sleep is not the program's work. */
    if (awake_ns < (step->after_wait ? LEAST_HOST_GAP_NS : step->dispatch_limit_ns) ||
        step->asleep_ns > HOST_GAP_SLEEP_FACTOR * awake_ns)
        return 0;
    return awake_ns;
}

/* 0 for a gap that has no class. */
static uint64_t class_key(const struct host_time *time, const struct step *step)
{
    bool awake = step->gap_gpu_idle_ns && host_time_awake_ns(time, step);
    if (!step->gap_gpu_idle_ns || step->gap_in_library || (!awake && !step->slept_ns) ||
        own_gap_ns(time->tally, step) * 2 < step->gap_ns)
        return 0;
    return (uint64_t)step->call.thread_id * 512 + (uint64_t)gap_size_class(step->gap_ns) * 4 +
           (awake ? 2 : 0) + (step->blocked_ns > 0);
}

static struct class_sums *pending_sums(struct host_tally *tally, uint64_t key, int64_t thread_id)
{
    int64_t number = map_get(&tally->class_numbers, key);
    if (!number) {
        VEC_PUSH(&tally->classes, (struct gap_class){.thread_id = thread_id});
        map_put(&tally->class_numbers, key, number = (int64_t)tally->classes.count);
    }
    struct class_sums *sums = &tally->classes.items[number - 1].pending;
    if (!sums->whole_ns)
        VEC_PUSH(&process_of(tally, thread_id)->pending_classes, (size_t)number - 1);
    return sums;
}

static struct instance stretch_before(const struct step *step, int64_t duration_ns)
{
    return (struct instance){.start_ns = step->call.start_ns - duration_ns,
                             .duration_ns = duration_ns,
                             .thread_id = step->call.thread_id,
                             .call_id = step->call.id,
                             .op_id = step->work.op_id};
}

static void add_gap(struct host_time *time, const struct step *step)
{
    struct host_tally *tally = time->tally;
    uint64_t key = class_key(time, step);
    if (!key && (step->asleep_ns || own_gap_ns(tally, step) * 2 < step->gap_ns))
        return;
    int64_t to_ns = step->call.start_ns, from_ns = to_ns - step->gap_ns;
    int64_t idle_from_ns = max_i64(from_ns, to_ns - step->gap_gpu_idle_ns);
    struct visit visit = {tally,
                          key ? SCOPE_GAP : SCOPE_DISPATCH,
                          stretch_before(step, step->gap_ns),
                          .others_busy = step->others_busy,
                          .awake_ns = step->gap_ns - step->blocked_ns,
                          .off_cpu_ns = step->off_cpu_ns};
    if (key) {
        visit.sleep_only = !host_time_awake_ns(time, step);
        visit.sums = pending_sums(tally, key, step->call.thread_id);
        visit.sums->whole_ns += to_ns - from_ns;
        visit.sums->idle_ns += to_ns - idle_from_ns;
        host_each_piece(tally->host, step->call.thread_id, from_ns, idle_from_ns, add_piece,
                        &visit);
    }
    visit.is_idle = true;
    host_each_piece(tally->host, step->call.thread_id, idle_from_ns, to_ns, add_piece, &visit);
}

/* All of a library call's time is its cost, though it may keep the GPU busy. */
static void add_library_step(struct host_tally *tally, const struct step *step, int64_t steady_ns)
{
    struct process_tally *process = &tally->processes[step->process_id];
    int64_t stack_id = step->library_stack_id;
    struct stack_activity activity = activity_of(host_activities(tally->host), stack_id);
    /* A library's own threads work for the line that last called it. */
    if (tally->trace->sites.items[site_of(tally, stack_id)].own)
        process->own_stack_id = stack_id;
    else if (process->own_stack_id)
        stack_id = process->own_stack_id;
    int64_t from_ns = step->call.start_ns - (step->gap_in_library ? step->gap_ns : 0);
    from_ns = max_i64(from_ns, max_i64(steady_ns, process->last_library_ns));
    /* The first call may queue behind the work of the program. */
    int64_t end_ns = max_i64(END_NS(&step->call), step->gap_in_library ? step->work.end_ns : 0);
    int64_t earlier_work_ns =
        step->gap_in_library
            ? 0
            : max_i64(0, step_part_ns(step, CAUSE_GPU_WAIT) - step->budget.own_op_ns);
    int64_t duration_ns =
        max_i64(1, end_ns - from_ns - earlier_work_ns - step_part_ns(step, CAUSE_TRACER));
    process->library_start_ns = process->library_start_ns ? process->library_start_ns : from_ns;
    process->last_library_ns = max_i64(process->last_library_ns, end_ns);
    add_to_line(tally,
                &(struct host_line){
                    .scope = SCOPE_GAP,
                    .cause = step->library_cause,
                    .thread_id = step->call.thread_id,
                    .site_id = site_of(tally, stack_id),
                    .activity = activity,
                    .amounts = {.duration_ns = duration_ns,
                                .inferred_ns = host_has_samples(tally->host) ? 0 : duration_ns,
                                .library_ns = duration_ns,
                                .launches = class_is_launch(step->class)},
                    .worst = {process->library_start_ns, end_ns - process->library_start_ns,
                              step->call.thread_id, .call_id = step->call.id},
                    .stack_id = stack_id});
}

void host_time_add_step(struct host_time *time, const struct step *step)
{
    struct host_tally *tally = time->tally;
    struct process_tally *process = &tally->processes[step->process_id];
    const struct process_phases *phases = &tally->phases->processes[step->process_id];
    int64_t steady_ns = phases->edges_ns[PHASE_STEADY], to_ns = step->call.start_ns;
    int64_t from_ns = max_i64(to_ns - step->quiet_ns, phases->edges_ns[PHASE_STARTUP]);
    if (host_has_samples(tally->host) && from_ns < steady_ns) {
        struct visit visit = {tally, SCOPE_STARTUP, stretch_before(step, to_ns - from_ns),
                              .is_idle = true};
        host_each_piece(tally->host, step->call.thread_id, from_ns, min_i64(to_ns, steady_ns),
                        add_piece, &visit);
        keep_pending(tally, process);
    }
    if (step->phase != PHASE_STEADY || !phases->loops)
        return;
    if (step->gap_gpu_idle_ns && !step->gap_in_library && host_has_samples(tally->host))
        add_gap(time, step);
    if (step->library_cause) {
        add_library_step(tally, step, steady_ns);
    } else if (step->is_work) {
        keep_pending(tally, process);
        process->library_start_ns = class_is_launch(step->class) ? 0 : process->library_start_ns;
    }
}

/* The first thread is the one that starts a program up. */
static void add_time_before_cuda(struct host_time *time, int64_t process_id)
{
    struct host_tally *tally = time->tally;
    const struct trace *trace = tally->trace;
    const struct process_row *process = &trace->processes.items[process_id];
    int64_t to_ns = min_i64(process->start_ns, trace->filter.to_ns);
    VEC_EACH (thread, &trace->threads) {
        struct time_range extent = timeline_extent(host_timelines(tally->host), thread->id);
        int64_t from_ns = max_i64(extent.from_ns, trace->filter.from_ns);
        if (thread->process_id != process_id || thread->tid != process->pid || !extent.to_ns ||
            from_ns >= to_ns)
            continue;
        struct visit visit = {tally, SCOPE_BEFORE_CUDA, .is_idle = true};
        time->before_cuda_ns = to_ns - from_ns;
        host_each_piece(tally->host, thread->id, from_ns, to_ns, add_piece, &visit);
    }
}

/* What the pieces of a class are shares of. Time that another tool left out stays unexplained, and
 * so does some if there are far too few samples. */
static int64_t shared_ns(const struct class_sums *sums, bool idle)
{
    int64_t pieces_ns = 0, measured_ns = idle ? sums->idle_ns : sums->whole_ns;
    for (int cause = 0; cause < HOST_CAUSE_COUNT; cause++)
        pieces_ns += idle ? sums->causes[cause].idle_ns : sums->causes[cause].whole_ns;
    return max_i64(pieces_ns, sums->samples ? measured_ns / 2 : measured_ns);
}

/* A thread that only monitors is outside CUDA all the time, and no GPU waits for it. */
static bool feeds_gpu(const struct workload *workload, int64_t thread_id)
{
    int64_t process_id = workload->trace->threads.items[thread_id].process_id;
    return !is_under_percent(workload->threads[thread_id].submits,
                             workload->processes[process_id].most_submits, LOOP_FOLLOWER_PERCENT);
}

static void add_up_classes(struct host_time *time, const struct workload *workload)
{
    VEC_EACH (class, &time->tally->classes) {
        const struct class_sums *sums = &class->kept;
        if (!feeds_gpu(workload, class->thread_id))
            continue;
        int64_t left_ns = sums->idle_ns;
        for (int cause = HOST_CAUSE_NONE + 1; cause < HOST_CAUSE_COUNT; cause++) {
            struct cause_time *total = &time->causes[cause];
            int64_t idle_ns =
                scaled(sums->idle_ns, sums->causes[cause].idle_ns, shared_ns(sums, true));
            total->idle_ns += idle_ns;
            total->whole_ns +=
                scaled(sums->whole_ns, sums->causes[cause].whole_ns, shared_ns(sums, false));
            total->is_timed |= idle_ns && !sums->samples;
            left_ns -= idle_ns;
        }
        time->causes[HOST_CAUSE_NONE].idle_ns += left_ns;
        time->sampled_ns += sums->samples ? sums->idle_ns : 0;
    }
}

static int by_duration(const void *left, const void *right)
{
    const struct host_line *a = left, *b = right;
    return a->amounts.duration_ns != b->amounts.duration_ns
               ? COMPARE(b->amounts.duration_ns, a->amounts.duration_ns)
               : COMPARE(a->worst.start_ns, b->worst.start_ns);
}

void host_time_finish(struct host_time *time, const struct workload *workload)
{
    struct host_tally *tally = time->tally;
    struct process_tally *main_process = &tally->processes[workload->main_process];
    /* What is still pending lay in the exit. */
    main_process->pending_lines.count = main_process->pending_classes.count = 0;
    add_time_before_cuda(time, workload->main_process);
    keep_pending(tally, main_process);
    add_up_classes(time, workload);

    /* Each cause's lines are made to add up to its share of what was measured. */
    int64_t pieces_ns[HOST_CAUSE_COUNT] = {0};
    VEC_EACH (open, &tally->lines) {
        const struct host_line *line = &open->line;
        if (!line->amounts.duration_ns ||
            (line->scope >= SCOPE_DISPATCH && !line->amounts.library_ns &&
             !feeds_gpu(workload, line->thread_id)))
            continue;
        VEC_PUSH(&time->lines, *line);
        if (line->scope == SCOPE_GAP)
            pieces_ns[line->cause] += line->amounts.duration_ns - line->amounts.library_ns;
    }
    VEC_EACH (line, &time->lines) {
        struct host_amounts *amounts = &line->amounts;
        if (line->scope != SCOPE_GAP)
            continue;
        int64_t duration_ns =
            amounts->library_ns + scaled(amounts->duration_ns - amounts->library_ns,
                                         time->causes[line->cause].idle_ns, pieces_ns[line->cause]);
        amounts->inferred_ns = scaled(amounts->inferred_ns, duration_ns, amounts->duration_ns);
        amounts->duration_ns = duration_ns;
    }
    VEC_EACH (line, &time->lines) {
        struct cause_time *total = &time->causes[line->cause];
        if (line->scope != SCOPE_GAP)
            continue;
        total->idle_ns += line->amounts.library_ns;
        total->whole_ns += line->amounts.library_ns;
        total->is_timed |= line->amounts.library_ns > 0;
        total->samples += line->amounts.samples;
        time->samples += line->amounts.samples;
    }
    VEC_SORT(&time->lines, by_duration);
}

struct gap_share host_time_share(const struct host_time *time, const struct step *step,
                                 enum host_cause cause)
{
    if (step->gap_in_library)
        return (struct gap_share){.duration_ns = cause == step->library_cause ? step->gap_ns : 0};
    uint64_t key = class_key(time, step);
    int64_t number = key ? map_get(&time->tally->class_numbers, key) : 0;
    if (!number)
        return (struct gap_share){0};
    const struct class_sums *sums = &time->tally->classes.items[number - 1].kept;
    int64_t whole_ns = shared_ns(sums, false);
    return (struct gap_share){scaled(step->gap_ns, sums->causes[cause].whole_ns, whole_ns),
                              scaled(step->gap_ns, sums->causes[cause].awaited_ns, whole_ns)};
}
