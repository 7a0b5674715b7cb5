/* host-gap, where stacks show the cause: computing, garbage, the GIL, a lock, I/O, a compiler or a
 * tuner. Loaders, sleep and the lack of a CPU have files of their own. */
#include "analyse/rules/host_evidence.h"

static bool is_followed(const struct host_line *line)
{
    return line->blamed_thread_id != line->thread_id && !line->amounts.library_ns;
}

static void add_blamed_thread(struct finding_draft *draft, const struct host_line *line)
{
    if (line->blames_several)
        text_add(&draft->evidence, "one of several other threads");
    else
        add_thread(&draft->evidence, draft->model->trace, line->blamed_thread_id);
}

static void tell_compute(struct finding_draft *draft, const struct host_evidence *evidence)
{
    const struct host_line *line = evidence->line;
    draft->title = "The GPU idles while the host computes";
    if (line->state == HOST_UNKNOWN) {
        text_add(&draft->evidence, "the launching thread was in the program's own code. The trace "
                                   "does not say whether it ran or was blocked.");
        return;
    }
    if (!is_followed(line)) {
        text_add(&draft->evidence, "the launching thread was busy on the CPU.");
        return;
    }
    add_blamed_thread(draft, line);
    text_add(&draft->evidence, " was busy on the CPU.");
    text_add(&draft->fix, "Make it faster, or share it among more threads or processes that work "
                          "ahead of the GPU.");
}

static void tell_gc(struct finding_draft *draft, const struct host_evidence *evidence)
{
    draft->title = "The GPU idles while Python collects garbage";
    text_printf(&draft->evidence, "the garbage collector ran, for up to %s in one gap.%s",
                DURATION(evidence->line->worst_ns),
                evidence->line->site_id ? " This line triggered it." : "");
}

static void tell_holder(struct finding_draft *draft, const struct host_evidence *evidence)
{
    const struct host_line *line = evidence->line;
    bool gil = line->cause == HOST_CAUSE_GIL;
    draft->title = gil ? "The GPU idles while another thread holds the GIL"
                       : "The GPU idles while another thread holds a lock";
    if (!is_followed(line)) {
        text_printf(&draft->evidence, "this line waited for %s. The holder was not seen.",
                    gil ? "the GIL" : "a lock");
        return;
    }
    add_blamed_thread(draft, line);
    text_printf(&draft->evidence, " held %s", gil ? "the GIL" : "the lock");
    add_site(&draft->evidence, draft->model->trace, line->blamed_site_id);
    VEC_EACH (other, &draft->model->host_time.lines) {
        if (other->cause != line->cause || other->site_id != line->site_id || !other->lock_site_id)
            continue;
        text_add(&draft->evidence, ", having taken it");
        add_site(&draft->evidence, draft->model->trace, other->lock_site_id);
        break;
    }
    text_add(&draft->evidence, ".");
}

static void tell_io(struct finding_draft *draft, const struct host_evidence *evidence)
{
    const struct trace *trace = draft->model->trace;
    const struct host_line *line = evidence->line;
    draft->title = "The GPU idles while the program does I/O";
    if (line->activity.id == ACTIVITY_COMMAND) {
        draft->title = "The GPU idles while another program runs";
        text_add(&draft->evidence, "the program started a command and waited for it.");
    } else if (activity_table[line->activity.id].cause == HOST_CAUSE_IO) {
        text_printf(&draft->evidence, "the program was busy with %s.",
                    activity_table[line->activity.id].name);
    } else if (line->state == HOST_RUNNING) {
        text_add(&draft->evidence, "the program was in ");
        add_stack_frame(&draft->evidence, trace, line->activity.library_site_id);
        text_add(&draft->evidence, ", which copies the data on the CPU.");
    } else {
        text_add(&draft->evidence, "the program was blocked in ");
        text_add(&draft->evidence,
                 line->system_call_id ? trace_name(trace, line->system_call_id) : "I/O");
        if (line->object_id)
            text_printf(&draft->evidence, " on %s", trace_name(trace, line->object_id));
        text_add(&draft->evidence, ".");
    }
    if (evidence->total.library_ns)
        text_add(&draft->evidence, " That includes its copies and syncs.");
}

static void tell_compiler(struct finding_draft *draft, const struct host_evidence *evidence)
{
    bool tunes = evidence->line->cause == HOST_CAUSE_AUTOTUNE;
    draft->title = tunes ? "Kernels are autotuned in the middle of the run"
                         : "Code is compiled in the middle of the run";
    text_printf(&draft->evidence, "%s %s", activity_table[evidence->line->activity.id].name,
                tunes ? "timed kernels" : "compiled");
    if (evidence->total.stretches > 1)
        text_printf(&draft->evidence, ", at least %s times", COUNT(evidence->total.stretches));
    text_add(&draft->evidence, ".");
    if (evidence->total.stretches == 1)
        text_add(&draft->fix, "It was seen only once. Run that case before the work that you time, "
                              "or keep the library's cache from run to run.");
    if (evidence->total.launches)
        text_printf(&draft->evidence,
                    " About %s kernel launches were its own, and not the program's work.",
                    COUNT(round_to_samples(evidence->total.launches, INT32_MAX)));
}

static bool conclude(struct finding_draft *draft)
{
    static void (*const tell[HOST_CAUSE_COUNT])(struct finding_draft *,
                                                const struct host_evidence *) = {
        [HOST_CAUSE_COMPUTE] = tell_compute,
        [HOST_CAUSE_GC] = tell_gc,
        [HOST_CAUSE_GIL] = tell_holder,
        [HOST_CAUSE_LOCK] = tell_holder,
        [HOST_CAUSE_IO] = tell_io,
        [HOST_CAUSE_COMPILE] = tell_compiler,
        [HOST_CAUSE_AUTOTUNE] = tell_compiler,
    };
    struct host_evidence evidence;
    enum host_cause cause = draft->finding->cause;
    if (draft->report->verdict == VERDICT_IDLE || !host_evidence_gather(draft, NULL, &evidence))
        return false;
    add_idle_lead(draft, &evidence);
    tell[cause](draft, &evidence);
    add_host_context(draft, &evidence);
    if (!draft->fix.length)
        draft_advise(draft, host_cause_fix(cause, evidence.line->activity.id));
    /* No threshold holds back a collection that the program asks for. */
    if (cause == HOST_CAUSE_GC && evidence.line->activity.id != ACTIVITY_COLLECT)
        draft->finding->remedies |= REMEDY_BIT(REMEDY_GC_THRESHOLD);
    if (cause == HOST_CAUSE_GIL)
        draft->finding->remedies |= REMEDY_BIT(REMEDY_SWITCH_INTERVAL);
    return true;
}

#define FORM(name)                                                                                 \
    {                                                                                              \
        HOST_CAUSE_FORM(name), .match = host_cause_match, .conclude = conclude                     \
    }
const struct rule rule_host_autotune = FORM(AUTOTUNE);
const struct rule rule_host_compile = FORM(COMPILE);
const struct rule rule_host_compute = FORM(COMPUTE);
const struct rule rule_host_gc = FORM(GC);
const struct rule rule_host_gil = FORM(GIL);
const struct rule rule_host_io = FORM(IO);
const struct rule rule_host_lock = FORM(LOCK);
