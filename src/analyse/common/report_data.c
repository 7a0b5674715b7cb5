#include "analyse/common/report_data.h"

#include <inttypes.h>

#include "analyse/common/job_data.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/util.h"

const char *const verdict_names[VERDICT_COUNT] = {"host-bound", "startup-bound", "gpu-bound",
                                                  "idle", "cut-short"};
const char *const phase_names[PHASE_COUNT] = {"startup", "steady", "exit"};

const char *const frame_part_names[PART_COUNT] = {
    "host",   "launch", "gpu-wait",    "wakeup",      "lock",
    "memory", "load",   "descheduled", "other-calls", "tracer",
};

const char *const frame_part_labels[PART_COUNT] = {
    "the program's own code", "launching kernels",           "waiting for the GPU",
    "syncs returning late",   "waiting for the driver lock", "allocating and freeing",
    "loading modules",        "waiting for a CPU",           "other CUDA calls",
    "tracing overhead",
};

int64_t report_time_ns(const struct report *report, enum phase phase, const char *key)
{
    VEC_EACH (slice, &report->slices)
        if (slice->phase == phase && strcmp(slice->key, key) == 0)
            return slice->duration_ns;
    return 0;
}

bool report_has_finding(const struct report *report, enum rule_id rule)
{
    VEC_EACH (finding, &report->findings)
        if (finding->rule == rule)
            return true;
    return false;
}

char *report_site_text(const struct trace *trace, int64_t site_id)
{
    const struct site_row *site = &trace->sites.items[site_id];
    if (!site_id)
        return xstrdup("");
    if (site->file_id && site->line)
        return xprintf("%s:%" PRId64, path_base(trace_name(trace, site->file_id)), site->line);
    if (!site->address && site->function_id)
        return xstrdup(trace_name(trace, site->function_id));
    return xprintf("%s+0x%" PRIx64, path_base(trace_site_module(trace, site)), site->address);
}

static int by_phase_and_size(const void *left, const void *right)
{
    const struct time_slice *a = left, *b = right;
    if (a->phase != b->phase)
        return COMPARE(a->phase, b->phase);
    return a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns)
                                            : strcmp(a->key, b->key);
}

void time_slices_sort(struct report *report)
{
    size_t count = 0;
    VEC_EACH (slice, &report->slices)
        if (slice->duration_ns)
            report->slices.items[count++] = *slice;
    report->slices.count = count;
    VEC_SORT(&report->slices, by_phase_and_size);
}

static int by_rank(const void *left, const void *right, void *context)
{
    const struct process_row *processes = context;
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return processes[a].rank != processes[b].rank ? COMPARE(processes[a].rank, processes[b].rank)
                                                  : COMPARE(a, b);
}

void finding_sort_processes(const struct trace *trace, struct finding *finding)
{
    if (finding->process_ids.count)
        qsort_r(finding->process_ids.items, finding->process_ids.count, sizeof(int64_t), by_rank,
                trace->processes.items);
}

void finding_free(struct finding *finding)
{
    free(finding->title);
    free(finding->evidence);
    free(finding->fix);
    free(finding->code);
    free(finding->chain);
    VEC_FREE(&finding->process_ids);
}

void report_free(struct report *report)
{
    if (!report)
        return;
    VEC_EACH (finding, &report->findings)
        finding_free(finding);
    VEC_EACH (note, &report->notes)
        free(*note);
    memory_usage_free(&report->memory);
    VEC_EACH (error, &report->errors) {
        free(error->name);
        free(error->text);
    }
    VEC_FREE(&report->errors);
    job_free(report->job);
    free(report->headline);
    free(report->failure);
    free(report->frames.marker);
    VEC_FREE(&report->frames.sample);
    host_data_free(&report->host);
    gpu_time_free(&report->gpu_time);
    VEC_FREE(&report->slices);
    VEC_FREE(&report->losses);
    VEC_FREE(&report->findings);
    VEC_FREE(&report->blockings);
    VEC_FREE(&report->kernels);
    VEC_FREE(&report->notes);
    free(report);
}
