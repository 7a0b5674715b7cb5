/* late-wakeup: a wait returns long after its work ended, because the thread slept or lost its CPU.
 */
#include "analyse/common/labels.h"
#include "analyse/findings/rule.h"
#include "base/memory.h"

enum {
    DESCHEDULED_NS
};

#define MOST_SKEW_ROWS 4096

struct skew {
    int64_t uncertainty_ns; /* the median */
};

static bool open_state(const struct rule_context *context, struct error *error)
{
    /* The quickest return from a wait is what bounds the clocks' difference. If every wait blocks,
     * that bound is the wake-up itself, and would hide it. */
    const char *scheduling = trace_fact(context->model->trace, -1, -1, "scheduling");
    if (scheduling && strcmp(scheduling, "blocking") == 0)
        return true;
    struct skew *skew = context->state;
    VEC(int64_t) known = {0};
    struct skew_row row;
    struct cursor *rows = cursor_open(context->model->trace, TABLE_SKEW);
    while (known.count < MOST_SKEW_ROWS && cursor_next(rows, &row))
        if (row.uncertainty_ns >= 0)
            VEC_PUSH(&known, row.uncertainty_ns);
    VEC_SORT(&known, compare_i64);
    skew->uncertainty_ns = known.count ? known.items[known.count / 2] : 0;
    VEC_FREE(&known);
    return cursor_close(rows, error);
}

static bool match(const struct rule_context *context, const struct step *step, struct match *match)
{
    const struct skew *skew = context->state;
    int64_t prompt_ns = context->model->costs.spin_wakeup_ns;
    int64_t descheduled_ns = step_part_ns(step, CAUSE_DESCHEDULED);
    int64_t late_ns = step_part_ns(step, CAUSE_WAKEUP) + descheduled_ns;
    /* Time in the kernel driver is work that the call went on to do. */
    if (late_ns - step->call.ioctl_ns < prompt_ns + LEAST_LATE_NS + skew->uncertainty_ns)
        return false;
    match->cost_ns = late_ns;
    match->edit.wakeup_ns = late_ns - prompt_ns;
    match->amounts[DESCHEDULED_NS] = descheduled_ns;
    return true;
}

static bool conclude(struct finding_draft *draft)
{
    const struct site_total *total = &draft->totals->total;
    const char *scheduling = model_fact(draft->model, "scheduling");
    int64_t descheduled_ns = total->amounts[DESCHEDULED_NS];
    bool preempted = descheduled_ns * 2 > total->place.cost_ns;
    draft->title = preempted ? "Syncs return late, as the waiting thread has no CPU"
                             : "Syncs return late after the GPU finishes";
    text_printf(&draft->evidence, "%s syncs returned %s after the GPU had finished, on average.",
                COUNT(total->place.count),
                DURATION(mean(total->place.cost_ns, total->place.count)));
    if (*scheduling)
        text_printf(&draft->evidence, " The scheduling flag is %s.",
                    fact_value_label("scheduling", scheduling));
    if (descheduled_ns)
        text_printf(&draft->evidence, " For %s of the %s the thread was ready but had no CPU.",
                    DURATION(descheduled_ns), DURATION(total->place.cost_ns));

    /* Blocking waits are late in every run, and short turns have too many waits in every run. */
    if (strcmp(scheduling, "blocking") == 0 &&
        mean(draft->report->gpu_busy_ns, total->place.count) <= SHORT_TURN_NS) {
        draft->includes = RULE_BIT(RULE_SYNC_PER_LAUNCH);
        draft->joint_fix = "Also sync less often: launch the whole batch, and synchronise once.";
    }
    bool driver = draft_uses_driver_api(draft) && draft->origin.caller == CALLER_OWN;
    const char *spin = driver ? "CU_CTX_SCHED_SPIN" : "cudaDeviceScheduleSpin";
    if (preempted)
        text_add(&draft->fix,
                 "Give the thread a core of its own (taskset), or a real-time priority "
                 "(chrt -f), and run fewer busy threads than there are cores.");
    else if (strcmp(scheduling, "blocking") == 0 || strcmp(scheduling, "yield") == 0)
        text_printf(&draft->fix, "Spin while waiting (%s), at the price of a busy CPU core.", spin);
    else
        text_printf(&draft->fix, "Create events without %s, and spin while waiting (%s).",
                    driver ? "CU_EVENT_BLOCKING_SYNC" : "cudaEventBlockingSync", spin);
    if (!preempted)
        text_add(&draft->code,
                 driver
                     ? "cuCtxSetFlags(CU_CTX_SCHED_SPIN);  // or pass it to cuCtxCreate"
                     : "cudaSetDeviceFlags(cudaDeviceScheduleSpin);  // before other CUDA calls");
    if (!preempted)
        draft->finding->remedies |= REMEDY_BIT(REMEDY_SPIN_WAIT);
    return true;
}

const struct rule rule_late_wakeup = {
    .classes = CLASS_RANGE(CLASS_SYNC_DEVICE, CLASS_SYNC_EVENT),
    .steady_only = true,
    .needs_gpu = true,
    .least_count = LEAST_LATE_WAKEUPS,
    .state_size = sizeof(struct skew),
    .open = open_state,
    .match = match,
    .conclude = conclude,
};
