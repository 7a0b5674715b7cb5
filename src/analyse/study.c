#include "analyse/study.h"

#include "analyse/origin.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"

/* A CPU fault is recorded without a duration. On an H200, threads that did nothing else took 120
 * to 290 us from a fault to their next call. Only what falls between calls is ever counted. */
#define CPU_FAULT_ESTIMATE_NS (150 * NS_PER_US)
#define MOST_MODULES 4096
#define MOST_SKEW_ROWS 4096

static void add_start_up(struct study *study, const struct span_row *span)
{
    struct process_study *process =
        &study->processes[study->trace->threads.items[span->thread_id].process_id];
    int64_t *total_ns =
        span->kind == SPAN_DRIVER_START ? &process->driver_start_ns : &process->context_ns;
    /* A context that is made later may belong to the steady phase. */
    if ((span->kind == SPAN_DRIVER_START || !*total_ns) && END_NS(span) > process->init_end_ns) {
        process->init_end_ns = END_NS(span);
        process->init_call_id = span->call_id;
    }
    *total_ns += span->duration_ns;
    process->starts_here = true;
}

static bool read_spans(struct study *study, struct error *error)
{
    struct span_row span;
    struct cursor *spans = cursor_open(study->trace, TABLE_SPAN);
    while (cursor_next(spans, &span)) {
        if (span.kind == SPAN_DRIVER_START || span.kind == SPAN_CONTEXT_CREATE)
            add_start_up(study, &span);
        if (span.kind == SPAN_MODULE_LOAD && END_NS(&span) > END_NS(&study->last_load))
            study->last_load = span;
        if (span.kind == SPAN_OFF_CPU)
            study->threads[span.thread_id].off_cpu_ns += span.amount_ns;
        if (!span.call_id && (span.kind == SPAN_OFF_CPU || span.kind == SPAN_ASLEEP))
            stretches_add(span.kind == SPAN_ASLEEP ? &study->asleep : &study->off_cpu,
                          span.thread_id, span.start_ns, span.duration_ns, span.amount_ns);
    }
    stretches_finish(&study->asleep);
    stretches_finish(&study->off_cpu);
    return cursor_close(spans, error);
}

static int64_t module_cost_ns(const struct module_study *module)
{
    return module->duration_ns[JIT_COMPILE] + module->duration_ns[JIT_CACHE_LOAD];
}

static int by_module_cost(const void *a, const void *b)
{
    return COMPARE(module_cost_ns(b), module_cost_ns(a));
}

static bool read_compilations(struct study *study, struct error *error)
{
    struct map index = {0};
    struct compilation_row row;
    struct cursor *rows = cursor_open(study->trace, TABLE_COMPILATION);
    while (cursor_next(rows, &row)) {
        enum phase phase = study_phase(study, row.process_id, row.start_ns);
        uint64_t key = hash_mix(hash_mix(phase, row.module_name_id), row.targets_id);
        int64_t number = map_get(&index, key);
        if (!number) {
            if (study->modules[phase].count < MOST_MODULES)
                VEC_PUSH(&study->modules[phase], (struct module_study){.first = row});
            map_put(&index, key, number = (int64_t)study->modules[phase].count);
        }
        study->modules[phase].items[number - 1].count[row.operation]++;
        study->modules[phase].items[number - 1].duration_ns[row.operation] += row.duration_ns;
    }
    map_free(&index);
    for (int phase = 0; phase < RANKED_PHASES; phase++)
        VEC_SORT(&study->modules[phase], by_module_cost);
    return cursor_close(rows, error);
}

static bool read_paging(struct study *study, struct error *error)
{
    struct paging_row row;
    struct cursor *rows = cursor_open(study->trace, TABLE_PAGING);
    while (cursor_next(rows, &row)) {
        struct paging_study *sums =
            &study->paging[study_phase(study, row.process_id, row.start_ns)];
        sums->count[row.kind] += row.kind >= UVM_CPU_FAULT ? max_i64(1, row.faults) : 1;
        sums->bytes[row.kind] += row.bytes;
        sums->duration_ns[row.kind] += row.duration_ns;
        int64_t cost_ns = row.kind == UVM_CPU_FAULT ? CPU_FAULT_ESTIMATE_NS : row.duration_ns;
        if (row.kind == UVM_GPU_FAULT)
            stretches_add(&study->gpu_faults, row.process_id, row.start_ns, cost_ns, cost_ns);
        else if (row.kind == UVM_CPU_FAULT || row.kind == UVM_DEVICE_TO_HOST)
            stretches_add(&study->cpu_faults, row.process_id, row.start_ns, cost_ns, cost_ns);
    }
    stretches_finish(&study->gpu_faults);
    stretches_finish(&study->cpu_faults);
    return cursor_close(rows, error);
}

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool read_skew(struct study *study, struct error *error)
{
    VEC(int64_t) known = {0};
    struct skew_row row;
    struct cursor *rows = cursor_open(study->trace, TABLE_SKEW);
    while (known.count < MOST_SKEW_ROWS && cursor_next(rows, &row))
        if (row.uncertainty_ns >= 0)
            VEC_PUSH(&known, row.uncertainty_ns);
    VEC_SORT(&known, by_value);
    study->skew_uncertainty_ns = known.count ? known.items[known.count / 2] : 0;
    VEC_FREE(&known);
    return cursor_close(rows, error);
}

static void open_process(struct study *study, const struct process_row *row)
{
    const struct trace *trace = study->trace;
    struct process_study *process = &study->processes[row->id];
    int64_t end_ns = row->ending == ENDING_RUNNING || !row->end_ns ? trace->end_ns : row->end_ns;
    process->edges_ns[PHASE_STARTUP] = max_i64(row->start_ns, trace->filter.from_ns);
    process->edges_ns[PHASE_COUNT] = min_i64(end_ns, trace->filter.to_ns);
    const char *watch = trace_fact(trace, row->id, -1, "sleep_watch");
    process->sleep_watched = watch && strcmp(watch, "on") == 0;
    process->device = -1;
}

bool study_open(struct study *study, const struct trace *trace, struct error *error)
{
    *study = (struct study){
        .trace = trace,
        .lookup = lookup_open(trace),
        .processes = xcalloc(trace->processes.count, sizeof *study->processes),
        .threads = xcalloc(trace->threads.count, sizeof *study->threads),
    };
    study->origins = origins_open(trace, study->lookup);
    VEC_EACH (process, &trace->processes)
        open_process(study, process);
    return read_spans(study, error) && study_find_phases(study, error) &&
           peers_read(study, error) && read_compilations(study, error) &&
           read_paging(study, error) && read_skew(study, error) && study_read_samples(study, error);
}

bool study_close(struct study *study, struct error *error)
{
    origins_close(study->origins);
    peers_free(&study->peers);
    free(study->processes);
    free(study->threads);
    struct stretches *sets[] = {&study->asleep,     &study->off_cpu,    &study->at_rest,
                                &study->gpu_faults, &study->cpu_faults, &study->clock_loss};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        stretches_free(sets[i]);
    for (int phase = 0; phase < RANKED_PHASES; phase++) {
        VEC_FREE(&study->modules[phase]);
        VEC_FREE(&study->blockings[phase]);
    }
    VEC_FREE(&study->clocks);
    return lookup_close(study->lookup, error);
}

const char *study_fact(const struct study *study, const char *key)
{
    const char *value = trace_fact(study->trace, study->principal, -1, key);
    return value ? value : "";
}

const char *study_gpu_fact(const struct study *study, const char *key)
{
    const char *value =
        trace_fact(study->trace, -1, study->processes[study->principal].device, key);
    return value ? value : "";
}

bool study_is_light(const struct study *study)
{
    return strcmp(study_fact(study, "light"), "on") == 0;
}

int64_t study_link_bytes_per_us(const struct study *study)
{
    if (study->pinned_bytes_per_us)
        return study->pinned_bytes_per_us;
    /* About four fifths of 16 lanes of the PCIe generation that came with the GPU's: 5, 4 or 3. */
    long major = strtol(study_gpu_fact(study, "compute_capability"), NULL, 10);
    return major >= 9 ? 50000 : major == 8 ? 25000 : 12000;
}
