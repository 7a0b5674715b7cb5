#include "derive/gaps.h"

#include "base/util.h"

/* Of one device: the operations whose gaps may wait for more evidence. */
#define MOST_WAITING_OPS 800000

struct device_ops {
    struct op_list ops;    /* by start: those whose gap is still to be found */
    int64_t busy_until_ns; /* 0 before the first */
};

void gaps_add_op(struct gaps *gaps, int64_t device, const struct recent_op *op)
{
    struct device_ops *waiting = VEC_AT(&gaps->devices, device);
    VEC_PUSH(&waiting->ops, *op);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct recent_op *)a)->start_ns,
                   ((const struct recent_op *)b)->start_ns);
}

void gaps_sort(struct gaps *gaps)
{
    VEC_EACH (device, &gaps->devices)
        op_list_sort(&device->ops, by_start);
}

void gaps_note_busy(struct gaps *gaps, int64_t device, int64_t end_ns)
{
    struct device_ops *busy = VEC_AT(&gaps->devices, device);
    busy->busy_until_ns = max_i64(busy->busy_until_ns, end_ns);
}

int64_t gaps_deadline_ns(const struct gaps *gaps)
{
    int64_t deadline_ns = 0;
    VEC_EACH (device, &gaps->devices)
        if (device->ops.count > MOST_WAITING_OPS)
            deadline_ns = max_i64(deadline_ns, device->ops.items[device->ops.count / 2].start_ns);
    return deadline_ns;
}

struct shares {
    int64_t total_ns[CAUSE_COUNT];
    int64_t largest_ns[CAUSE_COUNT], call_id[CAUSE_COUNT];
    int64_t other_ns; /* in calls that submit nothing, of any cause */
};

static void add_share(struct shares *shares, enum cause cause, int64_t ns, int64_t call_id)
{
    shares->total_ns[cause] += ns;
    if (ns > shares->largest_ns[cause]) {
        shares->largest_ns[cause] = ns;
        shares->call_id[cause] = call_id;
    }
}

static void share_out(const struct recent_thread *thread, const struct recent_call *submit,
                      int64_t start_ns, int64_t end_ns, struct shares *shares)
{
    /* Walking back from the submission; what lies between two calls is the program's own code. */
    int64_t reached_ns = min_i64(end_ns, END_NS(&submit->row));
    add_share(shares, CAUSE_LAUNCH, end_ns - reached_ns, submit->row.id);
    for (size_t i = submit - thread->calls.items + 1; i-- && reached_ns > start_ns;) {
        const struct recent_call *call = &thread->calls.items[i];
        int64_t from_ns = min_i64(reached_ns, max_i64(start_ns, call->row.start_ns));
        int64_t to_ns = min_i64(reached_ns, max_i64(from_ns, END_NS(&call->row)));
        bool launches = call->cause == CAUSE_SELF && class_submits(call->class);
        add_share(shares, CAUSE_HOST, reached_ns - to_ns, submit->row.id);
        add_share(shares, launches ? CAUSE_LAUNCH : call->cause, to_ns - from_ns,
                  launches ? submit->row.id : call->row.id);
        shares->other_ns += class_submits(call->class) ? 0 : to_ns - from_ns;
        reached_ns = from_ns;
    }
    int64_t known_ns = min_i64(reached_ns, max_i64(start_ns, thread->dropped_until_ns));
    add_share(shares, CAUSE_HOST, reached_ns - known_ns, submit->row.id);
    add_share(shares, CAUSE_UNKNOWN, known_ns - start_ns, submit->row.id);
}

static struct gap_row explain(const struct gaps *gaps, const struct recent_op *op, int64_t start_ns,
                              int64_t complete_ns)
{
    struct gap_row gap = {op->id, op->start_ns - start_ns, CAUSE_UNKNOWN, .call_id = op->call_id};
    const struct recent_call *submit = recent_call_at(gaps->calls, op->call);
    int64_t submitted_ns = submit ? END_NS(&submit->row) : op->call_end_ns;
    /* Work that CUPTI still withholds may have filled it. */
    if (op->start_ns >= complete_ns)
        return gap;
    if (submitted_ns && submitted_ns <= start_ns) {
        gap.cause = CAUSE_QUEUED;
    } else if (submit && submit->has_budget) {
        struct shares shares = {0};
        share_out(&gaps->calls->threads.items[submit->row.thread_id], submit, start_ns,
                  op->start_ns, &shares);
        for (int cause = 0; cause < CAUSE_COUNT; cause++)
            if (shares.total_ns[cause] > shares.total_ns[gap.cause])
                gap.cause = cause;
        gap.call_id = shares.call_id[gap.cause];
        gap.host_ns = shares.total_ns[CAUSE_HOST];
        gap.other_ns = gap.cause == CAUSE_HOST || gap.cause == CAUSE_LAUNCH ? shares.other_ns : 0;
    }
    return gap;
}

/* The GPU may have worked throughout a pause, and after it on what was launched in it. */
static bool follows_pause(const struct gaps *gaps, const struct recent_op *op, int64_t since_ns)
{
    size_t process_id = (size_t)gaps->dictionaries->queues.items[op->queue_id].process_id;
    return process_id < gaps->calls->processes.count &&
           recent_windows_resume(&gaps->calls->processes.items[process_id].windows, since_ns,
                                 op->start_ns);
}

static void add_to_totals(const struct gaps *gaps, const struct device_ops *device,
                          const struct recent_op *op, const struct gap_row *gap)
{
    int64_t number = device - gaps->devices.items;
    int64_t start_ns = max_i64(op->start_ns, device->busy_until_ns);
    totals_add_work(gaps->totals, number, max_i64(0, op->end_ns - start_ns), gap);
    size_t id = (size_t)gaps->dictionaries->queues.items[op->queue_id].process_id;
    if (id < gaps->calls->processes.count && gaps->calls->processes.items[id].windows.count)
        totals_add_overrun(gaps->totals, number, &gaps->calls->processes.items[id], op,
                           start_ns - gap->duration_ns,
                           follows_pause(gaps, op, device->busy_until_ns));
}

static int64_t find_on_device(struct gaps *gaps, struct device_ops *device, int64_t until_ns,
                              int64_t complete_ns)
{
    bool can_wait = until_ns <= complete_ns && device->ops.count <= MOST_WAITING_OPS;
    size_t done = 0;
    for (; done < device->ops.count; done++) {
        const struct recent_op *op = &device->ops.items[done];
        const struct recent_call *submit = recent_call_at(gaps->calls, op->call);
        /* A blocking copy ends after its work has begun. */
        if (op->start_ns >= until_ns || (submit && !submit->has_budget && can_wait))
            break;
        struct gap_row gap = {0};
        if (device->busy_until_ns && op->start_ns > device->busy_until_ns &&
            !follows_pause(gaps, op, device->busy_until_ns)) {
            gap = explain(gaps, op, device->busy_until_ns, complete_ns);
            writer_put(gaps->writer, TABLE_GAP, &gap);
        }
        if (gaps->totals)
            add_to_totals(gaps, device, op, &gap);
        device->busy_until_ns = max_i64(device->busy_until_ns, op->end_ns);
    }
    VEC_DROP_FRONT(&device->ops, done);
    return device->ops.count ? min_i64(until_ns, device->ops.items[0].start_ns) : until_ns;
}

int64_t gaps_write(struct gaps *gaps, int64_t until_ns, int64_t complete_ns)
{
    int64_t reached_ns = until_ns;
    VEC_EACH (device, &gaps->devices)
        reached_ns = min_i64(reached_ns, find_on_device(gaps, device, until_ns, complete_ns));
    return reached_ns;
}

void gaps_keep_ids(const struct gaps *gaps, struct usage *usage, int64_t until_ns)
{
    VEC_EACH (device, &gaps->devices)
        op_list_keep_ids(&device->ops, usage, until_ns);
}

void gaps_free(struct gaps *gaps)
{
    VEC_EACH (device, &gaps->devices)
        VEC_FREE(&device->ops);
    VEC_FREE(&gaps->devices);
}
