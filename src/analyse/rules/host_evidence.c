#include "analyse/rules/host_evidence.h"

#include "base/hash.h"
#include "base/memory.h"

const char *host_cause_fix(enum host_cause cause, enum activity_id activity)
{
    static const char *const fixes[HOST_CAUSE_COUNT] = {
        [HOST_CAUSE_DATA_LOADER] = "Make the loading of a batch faster, or load further ahead.",
        [HOST_CAUSE_GC] =
            ("If the line calls gc.collect(), take that out of the loop. If not, make collections "
             "skip long-lived objects with gc.freeze(), or run less often.\n"
             "gc.freeze()                # once, after set-up\n"
             "gc.set_threshold(100_000)  # new objects between collections"),
        [HOST_CAUSE_GIL] = "Move that work to another process, or into code that releases the GIL.",
        [HOST_CAUSE_LOCK] = ("Hold the lock only to read or swap the shared data, and do the slow "
                             "work outside it."),
        [HOST_CAUSE_IO] = "Do the I/O on another thread while the GPU works, or do it less often.",
        [HOST_CAUSE_SLEEP] = "Remove the sleep, or wait on a condition or a queue instead.",
        [HOST_CAUSE_DESCHEDULED] = "Give the thread a core of its own (taskset).",
    };
    if (activity_table[activity].cause == cause && activity_table[activity].fix)
        return activity_table[activity].fix;
    return fixes[cause] ? fixes[cause]
                        : "Make this code faster, or overlap it with the GPU: launch the next GPU "
                          "work first, and run this code before you synchronise.";
}

bool host_cause_match(const struct rule_context *context, const struct step *step,
                      struct match *match)
{
    struct gap_share share = host_time_share(&context->model->host_time, step, context->cause);
    match->edit.gap_part_ns = share.duration_ns;
    match->edit.awaited_ns = share.awaited_ns;
    if (step->library_cause != context->cause)
        return share.duration_ns;
    match->edit.call_ns = max_i64(0, step->call.duration_ns - step_part_ns(step, CAUSE_TRACER) -
                                         step_part_ns(step, CAUSE_GPU_WAIT));
    match->edit.run_ns = step_run_ns(step);
    match->edit.no_wait = match->edit.merged = true;
    return true;
}

bool host_cause_is_certain(const struct model *model, const struct report *report,
                           enum host_cause cause)
{
    const struct host_time *time = &model->host_time;
    if (time->causes[cause].is_timed)
        return true;
    /* Against a cause that is just too small to matter, by two standard deviations. */
    double least_ns = (double)scaled(report->phase_ns[PHASE_STEADY], LEAST_SAVING_PERCENT, 100);
    double chance = time->sampled_ns ? least_ns / (double)time->sampled_ns : 1;
    double expected = chance * (double)time->samples;
    double excess = (double)time->causes[cause].samples - expected;
    return time->causes[cause].samples >= LEAST_CAUSE_SAMPLES && excess > 0 &&
           excess * excess >= 4 * expected * (1 - chance);
}

/* Compiled code has a site for each instruction of a line. */
static uint64_t line_key(const struct model *model, int64_t site_id)
{
    const struct site_row *site = &model->trace->sites.items[site_id];
    return site->line ? hash_mix(site->file_id, site->line) : (uint64_t)site_id;
}

struct site_sum {
    const struct host_line *line, *inferred_line; /* the longest */
    struct host_amounts amounts;
};

static void add_line(struct host_amounts *sum, const struct host_amounts *amounts)
{
    int64_t stretches = max_i64(sum->stretches, amounts->stretches);
    host_amounts_add(sum, amounts);
    /* One stretch may be seen on several lines. */
    sum->stretches = stretches;
}

static int by_duration(const void *left, const void *right)
{
    const struct site_sum *a = left, *b = right;
    /* Some samples have no stack. */
    if (!a->line->site_id != !b->line->site_id)
        return a->line->site_id ? -1 : 1;
    return a->amounts.duration_ns != b->amounts.duration_ns
               ? COMPARE(b->amounts.duration_ns, a->amounts.duration_ns)
               : COMPARE(a->line, b->line);
}

bool host_evidence_gather(struct finding_draft *draft, host_line_test *test,
                          struct host_evidence *evidence)
{
    const struct model *model = draft->model;
    struct finding *finding = draft->finding;
    if (model->host_time.causes[finding->cause].whole_ns < LEAST_HOST_GAPS_NS ||
        !host_cause_is_certain(model, draft->report, finding->cause))
        return false;
    *evidence = (struct host_evidence){0};
    VEC(struct site_sum) sums = {0};
    struct map numbers = {0};
    VEC_EACH (line, &model->host_time.lines) {
        if (line->scope != SCOPE_GAP || line->cause != finding->cause ||
            (test && !test(draft, line)))
            continue;
        uint64_t key = line_key(model, line->site_id);
        if (!map_get(&numbers, key))
            map_put(&numbers, key, (int64_t)sums.count + 1);
        size_t index = (size_t)map_get(&numbers, key) - 1;
        VEC_RESERVE(&sums, index + 1);
        struct site_sum *sum = VEC_AT(&sums, index);
        sum->line = sum->line ? sum->line : line;
        if (!sum->inferred_line && line->amounts.inferred_ns)
            sum->inferred_line = line;
        add_line(&sum->amounts, &line->amounts);
        add_line(&evidence->total, &line->amounts);
    }
    VEC_SORT(&sums, by_duration);
    for (size_t i = 0; i < sums.count && i < FINDING_PLACES; i++)
        finding->places[i] = (struct place){.site_id = sums.items[i].line->site_id,
                                            .stack_id = sums.items[i].line->stack_id,
                                            .count = sums.items[i].amounts.stretches,
                                            .cost_ns = sums.items[i].amounts.duration_ns};
    if (sums.count) {
        evidence->at_culprit = sums.items[0].amounts;
        /* A wait for many threads is in many short lines. */
        bool waited = evidence->at_culprit.inferred_ns * 2 > evidence->at_culprit.duration_ns;
        evidence->line = waited ? sums.items[0].inferred_line : sums.items[0].line;
        finding->count = evidence->total.stretches;
        finding->cost_ns = evidence->total.duration_ns;
        finding->worst = evidence->line->worst;
        finding->inferred = evidence->total.inferred_ns * 2 > finding->cost_ns;
    }
    VEC_FREE(&sums);
    map_free(&numbers);
    return finding->cost_ns >= LEAST_HOST_GAPS_NS;
}

void add_sampled_duration(struct text *text, int64_t duration_ns, const struct host_amounts *basis)
{
    if (!basis->samples && !basis->library_ns)
        text_add(text, DURATION(duration_ns));
    else
        text_printf(
            text, "about %s",
            format_estimate(duration_ns, basis->library_ns ? INT32_MAX : basis->samples).text);
}

/* Threads and ranks that are outside CUDA together each count the same time. */
static int64_t within_phase(const struct finding_draft *draft, int64_t duration_ns)
{
    return min_i64(duration_ns, draft->report->phase_ns[PHASE_STEADY]);
}

void add_idle_lead(struct finding_draft *draft, const struct host_evidence *evidence)
{
    const struct host_amounts *total = &evidence->total;
    text_add(&draft->evidence, total->library_ns ? "The loop stalled for " : "The GPU idled for ");
    add_sampled_duration(&draft->evidence, within_phase(draft, total->duration_ns), total);
    if (total->samples && !total->library_ns)
        text_printf(&draft->evidence, " (%s samples)", COUNT(total->samples));
    text_add(&draft->evidence, " while ");
}

void add_stack_frame(struct text *text, const struct trace *trace, int64_t site_id)
{
    const struct site_row *site = &trace->sites.items[site_id];
    char *where = site->line ? report_site_text(trace, site_id)
                             : xstrdup(path_base(trace_site_module(trace, site)));
    if (site->function_id)
        add_function_name(text, trace_name(trace, site->function_id));
    if (*where)
        text_printf(text, site->function_id ? " (%s)" : "%s", where);
    free(where);
}

/* The library function that has most of the time of the culprit's line, if one has. */
static void add_callee(struct finding_draft *draft, const struct host_evidence *evidence)
{
    const struct trace *trace = draft->model->trace;
    struct map by_function = {0};
    VEC_EACH (line, &draft->model->host_time.lines) {
        int64_t function_id = trace->sites.items[line->activity.callee_site_id].function_id;
        if (line->scope != SCOPE_GAP || line->cause != evidence->line->cause ||
            line_key(draft->model, line->site_id) !=
                line_key(draft->model, evidence->line->site_id) ||
            !function_id)
            continue;
        int64_t duration_ns = map_get(&by_function, function_id) + line->amounts.duration_ns;
        map_put(&by_function, function_id, duration_ns);
        if (duration_ns * 2 > evidence->at_culprit.duration_ns) {
            text_add(&draft->evidence, " This line's time was mostly inside ");
            add_stack_frame(&draft->evidence, trace, line->activity.callee_site_id);
            text_add(&draft->evidence, ".");
            break;
        }
    }
    map_free(&by_function);
}

void add_host_context(struct finding_draft *draft, const struct host_evidence *evidence)
{
    const struct trace *trace = draft->model->trace;
    const struct host_line *line = evidence->line;
    struct text *text = &draft->evidence;
    if (line->activity.library_site_id && line->activity.library_site_id != line->site_id &&
        line->cause == activity_table[line->activity.id].cause &&
        line->cause != HOST_CAUSE_DATA_LOADER) {
        text_add(text, " Inside the library, it was in ");
        add_stack_frame(text, trace, line->activity.library_site_id);
        text_add(text, ".");
    }
    if (line->cause == HOST_CAUSE_COMPUTE)
        add_callee(draft, evidence);
    if (trace->sites.items[line->own_site_id].line &&
        line_key(draft->model, line->own_site_id) != line_key(draft->model, line->site_id)) {
        text_add(text, " The launching thread waited");
        add_site(text, trace, line->own_site_id);
        text_add(text, ".");
    }
    if (is_under_percent(evidence->at_culprit.duration_ns, evidence->total.duration_ns, 80)) {
        text_add(text, " This line accounts for ");
        add_sampled_duration(text, within_phase(draft, evidence->at_culprit.duration_ns),
                             &evidence->at_culprit);
        text_add(text, " of that, and the next largest is");
        add_site(text, trace, draft->finding->places[1].site_id);
        text_add(text, draft->finding->places[1].site_id ? "." : " not known.");
    }
    if (draft->report->processes > 1) {
        text_add(text, " The longest was in ");
        add_process(text, trace, trace->threads.items[line->thread_id].process_id);
        text_add(text, ".");
    }
}
