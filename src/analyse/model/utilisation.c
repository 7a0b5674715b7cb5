#include "analyse/model/utilisation.h"

#include "analyse/model/graph_tracing.h"
#include "base/memory.h"
#include "base/tuning.h"
#include "base/util.h"

/* While its GPU was idle. */
struct process_pauses {
    int64_t asleep_ns, long_gaps_ns;            /* up to its last work */
    int64_t pending_asleep_ns, pending_long_ns; /* up to its last call */
};

struct coverage {
    int64_t total_ns, until_ns;
};

/* One GPU in the steady phase. */
struct device_utilisation {
    int64_t first_ns, last_ns;
    int64_t idle_ns[CAUSE_COUNT];
    int64_t between_nodes_ns; /* of one graph, and not part of `idle_ns` */
    int64_t run_ns, graph_ns, copy_ns;
    int64_t last_call_id;
    /* The time covered by all its work, and by that which does not communicate. */
    struct coverage all, computing;
};

/* What a GPU had done before a long gap that no kernel has followed: the rest may be the exit's. */
struct device_before_gap {
    struct device_utilisation sums;
    int64_t process_id, gap_end_ns; /* 0: there is no such gap */
};

struct running_sums {
    const struct trace *trace;
    const struct phases *phases;
    const struct late_ranks *late;
    struct process_pauses *processes;
    VEC(struct device_utilisation) devices;
    VEC(struct device_before_gap) before_gaps;
    VEC(int64_t) graph_tracing_idle_ns; /* by device */
};

void utilisation_open(struct utilisation *utilisation, const struct trace *trace,
                      const struct phases *phases, const struct late_ranks *late)
{
    struct running_sums *running = xcalloc(1, sizeof *running);
    *running = (struct running_sums){.trace = trace, .phases = phases, .late = late};
    running->processes = xcalloc(trace->processes.count, sizeof *running->processes);
    utilisation->running = running;
}

static void cover(struct coverage *coverage, int64_t start_ns, int64_t end_ns)
{
    coverage->total_ns += max_i64(0, end_ns - max_i64(start_ns, coverage->until_ns));
    coverage->until_ns = max_i64(coverage->until_ns, end_ns);
}

void utilisation_add_op(struct utilisation *utilisation, const struct op_row *op,
                        const struct gap_row *gap)
{
    struct running_sums *running = utilisation->running;
    const struct queue_row *queue = &running->trace->queues.items[op->queue_id];
    const struct shape_row *shape = &running->trace->shapes.items[op->shape_id];
    int64_t steady_ns = running->phases->processes[queue->process_id].edges_ns[PHASE_STEADY];
    if (END_NS(op) <= steady_ns)
        return;

    struct device_utilisation *device = VEC_AT(&running->devices, queue->device);
    struct device_before_gap *before = VEC_AT(&running->before_gaps, queue->device);
    if (shape->kind == OP_KERNEL || shape->kind == OP_GRAPH)
        before->gap_end_ns = 0;
    else if (!before->gap_end_ns && gap->duration_ns > TEARDOWN_GAP_NS)
        *before = (struct device_before_gap){*device, queue->process_id, op->start_ns};
    int64_t idle_ns =
        overlap_i64(op->start_ns - gap->duration_ns, op->start_ns, steady_ns, INT64_MAX);
    int64_t from_ns = max_i64(op->start_ns - idle_ns, steady_ns);
    device->first_ns = device->last_ns ? min_i64(device->first_ns, from_ns) : from_ns;
    device->last_ns = max_i64(device->last_ns, min_i64(END_NS(op), running->trace->filter.to_ns));
    if (shape->in_graph && op->call_id && op->call_id == device->last_call_id)
        device->between_nodes_ns += idle_ns;
    else
        gap_add_by_cause(gap, idle_ns, device->idle_ns);
    device->last_call_id = op->call_id;
    device->copy_ns += shape->kind == OP_MEMCPY ? op->duration_ns : 0;
    device->run_ns += op->duration_ns;
    device->graph_ns += shape->kind == OP_GRAPH ? op->duration_ns : 0;
    int64_t start_ns = max_i64(op->start_ns, steady_ns);
    int64_t end_ns = min_i64(END_NS(op), running->trace->filter.to_ns);
    cover(&device->all, start_ns, end_ns);
    if (!late_ranks_communicates(running->late, op->shape_id))
        cover(&device->computing, start_ns, end_ns);
}

static int64_t communication_ns(const struct device_utilisation *device)
{
    return max_i64(0, device->all.total_ns - device->computing.total_ns);
}

void utilisation_add_step(struct utilisation *utilisation, const struct step *step)
{
    struct running_sums *running = utilisation->running;
    struct process_pauses *sums = &running->processes[step->process_id];
    /* Sleep counts once work follows it: after the last work it is part of the exit. */
    int64_t steady_for_ns =
        step->call.start_ns - running->phases->processes[step->process_id].edges_ns[PHASE_STEADY];
    int64_t quiet_ns = min_i64(step->gap_gpu_idle_ns, min_i64(step->quiet_ns, steady_for_ns));
    sums->pending_asleep_ns += min_i64(step->asleep_ns, quiet_ns);
    sums->pending_long_ns += quiet_ns >= LONG_GAP_NS ? quiet_ns : 0;
    if (step->graph_tracing_ns)
        *VEC_AT(&running->graph_tracing_idle_ns,
                running->trace->queues.items[step->work.queue_id].device) +=
            graph_tracing_idle_ns(step);
    if (step->is_work) {
        sums->asleep_ns = sums->pending_asleep_ns;
        sums->long_gaps_ns = sums->pending_long_ns;
    }
}

static void settle_devices(struct running_sums *running)
{
    for (size_t i = 0; i < running->devices.count; i++) {
        struct device_utilisation *device = &running->devices.items[i];
        const struct device_before_gap *before = VEC_AT(&running->before_gaps, i);
        if (before->gap_end_ns >
            running->phases->processes[before->process_id].edges_ns[PHASE_EXIT])
            *device = before->sums;
        /* The gaps were blamed on the launches, or in an imported trace on no known cause. */
        int64_t left_ns = *VEC_AT(&running->graph_tracing_idle_ns, i);
        static const enum cause blamed[] = {CAUSE_LAUNCH, CAUSE_UNKNOWN};
        for (size_t k = 0; k < COUNT_OF(blamed); k++) {
            int64_t moved_ns = min_i64(left_ns, device->idle_ns[blamed[k]]);
            device->idle_ns[blamed[k]] -= moved_ns;
            device->idle_ns[CAUSE_TRACER] += moved_ns;
            left_ns -= moved_ns;
        }
    }
}

static const struct device_utilisation *busiest_device(const struct running_sums *running,
                                                       int64_t *busy_ns)
{
    static const struct device_utilisation none;
    const struct device_utilisation *busiest = &none;
    *busy_ns = 0;
    VEC_EACH (device, &running->devices) {
        int64_t own_ns = device->last_ns - device->first_ns - device->between_nodes_ns;
        for (int cause = 0; cause < CAUSE_COUNT; cause++)
            own_ns -= device->idle_ns[cause];
        own_ns = max_i64(0, min_i64(own_ns, device->run_ns) - communication_ns(device));
        if (own_ns > *busy_ns || (busiest == &none && communication_ns(device))) {
            *busy_ns = own_ns;
            busiest = device;
        }
    }
    return busiest;
}

/* A gap is blamed whole on its main cause, which must not add up to more than was measured. */
static void bound_causes(const struct workload *workload, int64_t idle_ns[CAUSE_COUNT])
{
    for (int cause = 0; cause < BUDGET_CAUSES; cause++) {
        int64_t excess_ns = max_i64(0, idle_ns[cause] - workload->steady_ns[cause]);
        idle_ns[cause] -= excess_ns;
        idle_ns[CAUSE_SELF] += excess_ns;
    }
}

/* A rank that sleeps while another works is waiting for it, so a job rests only as much as the
 * least restful of the processes that ran beside the main process. */
static const struct process_pauses *least_restful(const struct running_sums *running,
                                                  int64_t main_process)
{
    const int64_t *own_ns = running->phases->processes[main_process].edges_ns;
    const struct process_pauses *least = &running->processes[main_process];
    for (size_t id = 0; id < running->trace->processes.count; id++) {
        const int64_t *edges_ns = running->phases->processes[id].edges_ns;
        int64_t shared_ns = overlap_i64(edges_ns[PHASE_STEADY], edges_ns[PHASE_EXIT],
                                        own_ns[PHASE_STEADY], own_ns[PHASE_EXIT]);
        if (running->phases->processes[id].loops &&
            shared_ns * 2 > own_ns[PHASE_EXIT] - own_ns[PHASE_STEADY] &&
            running->processes[id].asleep_ns < least->asleep_ns)
            least = &running->processes[id];
    }
    return least;
}

void utilisation_finish(struct utilisation *utilisation, const struct workload *workload)
{
    struct running_sums *running = utilisation->running;
    settle_devices(running);
    const struct device_utilisation *device = busiest_device(running, &utilisation->busy_ns);
    VEC_EACH (each, &running->devices)
        VEC_PUSH(&utilisation->communication_ns_by_device, communication_ns(each));
    utilisation->between_nodes_ns = device->between_nodes_ns;
    utilisation->communication_ns = communication_ns(device);
    if (utilisation->communication_ns)
        utilisation->peer_wait_ns =
            min_i64(utilisation->communication_ns,
                    map_get(&running->late->wait_by_device, device - running->devices.items));
    memcpy(utilisation->idle_ns, device->idle_ns, sizeof utilisation->idle_ns);
    bound_causes(workload, utilisation->idle_ns);
    utilisation->asleep_ns = least_restful(running, workload->main_process)->asleep_ns;
    utilisation->long_gaps_ns = running->processes[workload->main_process].long_gaps_ns;
    utilisation->mostly_graphs = device->graph_ns * 2 > device->run_ns;
    utilisation->run_ns = device->run_ns;
    utilisation->copy_ns = device->copy_ns;
}

void utilisation_close(struct utilisation *utilisation)
{
    struct running_sums *running = utilisation->running;
    free(running->processes);
    VEC_FREE(&running->devices);
    VEC_FREE(&running->before_gaps);
    VEC_FREE(&running->graph_tracing_idle_ns);
    free(running);
    VEC_FREE(&utilisation->communication_ns_by_device);
}
