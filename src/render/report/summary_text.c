#include "render/report/summary.h"

#include <inttypes.h>

#include "analyse/common/labels.h"
#include "analyse/report/window_notes.h"
#include "base/clock.h"
#include "base/units.h"
#include "base/util.h"
#include "render/format/escape.h"
#include "render/format/paragraph.h"
#include "render/format/text_table.h"

#define NOTED_DELAY_NS (200 * NS_PER_MS)
#define PIPED_LINE_WIDTH 170
#define LONGEST_COMMAND 100
#define LEAST_NAME_WIDTH 32
#define ACTIVITY_NUMBERS_WIDTH 102 /* with the type */
#define NOT_MEASURED "-"

struct printer {
    FILE *out;
    const struct summary *summary;
    const struct trace *trace;
    struct summary_style style;
};

static size_t shown_rows(const struct printer *printer, size_t count)
{
    return printer->style.most_rows && count > printer->style.most_rows ? printer->style.most_rows
                                                                        : count;
}

static void finish_table(const struct printer *printer, struct text_table *table, size_t count)
{
    text_table_finish(table);
    if (shown_rows(printer, count) < count)
        fprintf(printer->out, "(and %zu more)\n", count - shown_rows(printer, count));
}

/* What is left of a line for a name, after columns of about `used` characters. */
static size_t name_width(const struct printer *printer, int64_t used)
{
    int64_t line_width = terminal_columns(printer->out, PIPED_LINE_WIDTH);
    return printer->style.full_names ? 0 : (size_t)max_i64(LEAST_NAME_WIDTH, line_width - used);
}

static void print_title(const struct printer *printer, const char *title)
{
    fputc('\n', printer->out);
    paragraph_print(printer->out, "%s", title);
}

void summary_describe_party(struct text *out, const struct trace *trace, struct summary_party party)
{
    if (!party.thread_id && !party.name_id) {
        text_add(out, "unknown");
        return;
    }
    const struct site_row *site = &trace->sites.items[party.site_id];
    const char *module = trace_site_module(trace, site);
    text_add(out, party.name_id ? trace_name(trace, party.name_id) : "no traced call");
    if (site->file_id && site->line)
        text_printf(out, " at %s:%" PRId64, path_base(trace_name(trace, site->file_id)),
                    site->line);
    else if (*module)
        text_printf(out, " at %s+0x%" PRIx64, path_base(module), (uint64_t)site->address);
    if (party.thread_id)
        text_printf(out, " (thread %" PRId64 ")", trace->threads.items[party.thread_id].tid);
    else
        text_add(out, " (several threads)");
}

static void add_party(const struct printer *printer, struct text_table *table,
                      struct summary_party party)
{
    struct text description = {0};
    summary_describe_party(&description, printer->trace, party);
    text_table_add(table, description.bytes);
    text_free(&description);
}

static void add_duration_if(struct text_table *table, bool measured, int64_t ns)
{
    text_table_add(table, measured ? format_duration(ns).text : NOT_MEASURED);
}

static void print_heading(const struct printer *printer)
{
    const struct summary *summary = printer->summary;
    const struct process_row *first = NULL;
    int64_t processes = 0;
    VEC_EACH (process, &printer->trace->processes)
        if (process->id && !process->untraced &&
            (printer->trace->filter.pid < 0 || process->pid == printer->trace->filter.pid))
            first = processes++ ? first : process;
    struct text what = {0};
    const char *command = first ? trace_name(printer->trace, first->command_id) : "";
    escape_short_text(&what, *command ? command : printer->trace->path,
                      printer->style.full_names ? 0 : LONGEST_COMMAND);
    if (processes > 1)
        text_printf(&what, " (%" PRId64 " processes)", processes);
    paragraph_print(printer->out, "Summary of %s: %s calls and %s GPU operations in %s", what.bytes,
                    format_count(summary->api.total_count).text,
                    format_count(summary->gpu.total_count).text,
                    format_duration(summary->wall_ns).text);
    text_free(&what);
    int64_t before_ns = summary->first_call_ns - summary->from_ns;
    if (before_ns >= NOTED_DELAY_NS)
        paragraph_print(printer->out,
                        "The first %s hold no CUDA call, so the report leaves them out.",
                        format_duration(before_ns).text);
}

static void print_caveats(const struct printer *printer)
{
    const struct summary *summary = printer->summary;
    if (printer->trace->state != TRACE_COMPLETE)
        paragraph_print(printer->out, "Incomplete: %s, so the latest events are missing.",
                        printer->trace->state == TRACE_RECORDING ? "it is still being recorded"
                                                                 : "its recording was cut off");
    struct text windows = {0};
    note_pauses(&windows, printer->trace);
    note_gpu_windows(&windows, printer->trace);
    if (windows.length)
        paragraph_print(printer->out, "%s", windows.bytes);
    text_free(&windows);
    if (summary->unfinished_calls)
        paragraph_print(printer->out,
                        "Calls that never returned, counted to their process's end: %s",
                        format_count(summary->unfinished_calls).text);
    if (summary->unwatched_calls)
        paragraph_print(printer->out, "Lock waits and time in the OS driver were not measured: "
                                      "waits are inferred from calls that overlap.");
    VEC_EACH (loss, &summary->losses)
        paragraph_print(printer->out, "Lost or not measured: %s (%s)", loss->what,
                        format_count(loss->count).text);
}

/* `type` is NULL in a table without that column. */
static void add_entries(const struct printer *printer, struct text_table *table, const char *type,
                        const struct summary_entries *entries)
{
    size_t shown = shown_rows(printer, entries->count),
           width = name_width(printer, type ? ACTIVITY_NUMBERS_WIDTH : ACTIVITY_NUMBERS_WIDTH - 20);
    for (size_t i = 0; i < shown; i++) {
        const struct histogram *time_ns = &entries->items[i].time_ns;
        if (type)
            text_table_add(table, i ? "" : type);
        text_table_percent(table, time_ns->total, entries->total_ns);
        text_table_duration(table, time_ns->total);
        text_table_count(table, time_ns->count);
        text_table_duration(table, histogram_mean(time_ns));
        text_table_duration(table, time_ns->least);
        text_table_duration(table, histogram_percentile(time_ns, 50));
        text_table_duration(table, histogram_percentile(time_ns, 99));
        text_table_duration(table, time_ns->most);
        text_table_name(table, trace_name(printer->trace, entries->items[i].name_id), width);
    }
    if (shown == entries->count && shown)
        return;
    for (size_t column = 0; column + 1 < table->columns.count; column++)
        text_table_add(table, column || shown || !type ? "" : type);
    if (shown)
        text_table_printf(table, "(and %zu more)", entries->count - shown);
    else
        text_table_add(table, "(none)");
}

#define ACTIVITY_HEADINGS ">Time(%)|>Time|>Calls|>Avg|?>Min|?>p50|?>p99|>Max|Name"

static void print_entries(const struct printer *printer, const char *title,
                          const struct summary_entries *entries)
{
    print_title(printer, title);
    struct text_table table = text_table_start(printer->out, ACTIVITY_HEADINGS);
    add_entries(printer, &table, NULL, entries);
    text_table_finish(&table);
}

/* One table, as nvprof's, where there is room for it. */
static void print_activities(const struct printer *printer)
{
    if (terminal_columns(printer->out, PIPED_LINE_WIDTH) <
        ACTIVITY_NUMBERS_WIDTH + LEAST_NAME_WIDTH) {
        print_entries(printer, "GPU activities", &printer->summary->gpu);
        print_entries(printer, "API calls", &printer->summary->api);
        return;
    }
    fputc('\n', printer->out);
    struct text_table table = text_table_start(printer->out, ">Type|" ACTIVITY_HEADINGS);
    add_entries(printer, &table, "GPU activities:", &printer->summary->gpu);
    add_entries(printer, &table, "API calls:", &printer->summary->api);
    text_table_finish(&table);
}

static void print_paging(const struct printer *printer)
{
    static const char *const titles[UVM_KIND_COUNT] = {"Host To Device", "Device To Host",
                                                       "Device To Device", "CPU page faults",
                                                       "GPU page fault groups"};
    print_title(printer, "Unified Memory");
    struct text_table table = text_table_start(
        printer->out,
        ">Device|>Count|>Avg Size|?>Min Size|?>Max Size|>Total Size|>Total Time|Name");
    VEC_EACH (group, &printer->summary->paging) {
        const struct histogram *bytes = &group->bytes;
        int64_t sizes[] = {histogram_mean(bytes), bytes->least, bytes->most, bytes->total};
        text_table_add(&table, group->device < 0 ? NOT_MEASURED : format_count(group->device).text);
        text_table_count(&table, group->kind == UVM_CPU_FAULT ? max_i64(bytes->count, group->faults)
                                                              : bytes->count);
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            text_table_add(&table, bytes->total ? format_size(sizes[i]).text : NOT_MEASURED);
        add_duration_if(&table, group->kind != UVM_CPU_FAULT, group->time_ns);
        if (group->kind == UVM_GPU_FAULT)
            text_table_printf(&table, "%s (%s faults)", titles[group->kind],
                              format_count(group->faults).text);
        else
            text_table_add(&table, titles[group->kind]);
    }
    text_table_finish(&table);
}

static void print_kernels(const struct printer *printer)
{
    print_title(printer,
                "Kernels: CPU time (launch and sync) beside GPU time, and the median launch");
    struct text_table table = text_table_start(
        printer->out,
        ">Launches|>CPU time|>GPU time|>Launch call|>Queued|>Kernel|>Sync delay|Name");
    size_t count = printer->summary->kernels.count, width = name_width(printer, 78);
    for (size_t i = 0; i < shown_rows(printer, count); i++) {
        const struct summary_kernel *kernel = &printer->summary->kernels.items[i];
        const struct histogram *stages[] = {&kernel->call_ns, &kernel->queue_ns, &kernel->run_ns,
                                            &kernel->wakeup_ns};
        text_table_count(&table, kernel->run_ns.count);
        add_duration_if(&table, kernel->call_ns.count, kernel->cpu_ns);
        text_table_duration(&table, kernel->run_ns.total);
        for (size_t stage = 0; stage < COUNT_OF(stages); stage++)
            add_duration_if(&table, stages[stage]->count, histogram_percentile(stages[stage], 50));
        text_table_name(&table, trace_name(printer->trace, kernel->name_id), width);
    }
    finish_table(printer, &table, count);
}

/* The names that paid most for a cause, until nine tenths of it are told. */
static void add_payers(const struct printer *printer, struct text_table *table, int cause)
{
    const struct summary *summary = printer->summary;
    const struct summary_entry *told[3] = {0};
    struct text payers = {0};
    double share_told = 0;
    for (size_t place = 0; place < COUNT_OF(told) && share_told < 90; place++) {
        const struct summary_entry *most = NULL;
        VEC_EACH (entry, &summary->api)
            if (entry != told[0] && entry != told[1] &&
                entry->part_ns[cause] > (most ? most->part_ns[cause] : 0))
                most = entry;
        if (!most)
            break;
        told[place] = most;
        double share = 100 * (double)most->part_ns[cause] / (double)summary->cause_ns[cause];
        text_printf(&payers, "%s%s %.0f%%", place ? ", " : "",
                    trace_name(printer->trace, most->name_id), share);
        share_told += share;
    }
    text_table_add(table, payers.bytes ? payers.bytes : "");
    text_free(&payers);
}

static void print_causes(const struct printer *printer)
{
    const struct summary *summary = printer->summary;
    print_title(printer, "Calls by cause");
    struct text_table table =
        text_table_start(printer->out, ">Time(%)|>Time|>Calls|Cause|Meaning|Mostly in");
    bool printed[BUDGET_CAUSES] = {0};
    for (int row = 0; row < BUDGET_CAUSES; row++) {
        int most = -1;
        for (int cause = 0; cause < BUDGET_CAUSES; cause++)
            if (!printed[cause] &&
                summary->cause_ns[cause] > (most < 0 ? 0 : summary->cause_ns[most]))
                most = cause;
        if (most < 0)
            break;
        printed[most] = true;
        text_table_percent(&table, summary->cause_ns[most], summary->api.total_ns);
        text_table_duration(&table, summary->cause_ns[most]);
        text_table_count(&table, summary->cause_calls[most]);
        text_table_add(&table, cause_names[most]);
        text_table_add(&table, budget_label((enum cause)most));
        add_payers(printer, &table, most);
    }
    text_table_finish(&table);
}

static void print_blocking(const struct printer *printer)
{
    print_title(printer, printer->summary->blocking_joins_threads
                             ? "Who blocked whom, on the driver's locks (by line, for too many "
                               "threads to list: the view lock_waits has each)"
                             : "Who blocked whom, on the driver's locks");
    struct text_table table =
        text_table_start(printer->out, ">Waited|>Waits|>Max|Evidence|Waiter|Holder");
    size_t count = printer->summary->blocking.count;
    for (size_t i = 0; i < shown_rows(printer, count); i++) {
        const struct summary_blocking *group = &printer->summary->blocking.items[i];
        text_table_duration(&table, group->wait_ns.total);
        text_table_count(&table, group->wait_ns.count);
        text_table_duration(&table, group->wait_ns.most);
        text_table_add(&table, group->inferred ? "inferred" : "measured");
        add_party(printer, &table, group->waiter);
        add_party(printer, &table, group->holder);
    }
    finish_table(printer, &table, count);
}

static void add_startup_parts(struct text_table *table, const int64_t part_ns[STARTUP_PARTS])
{
    int64_t total_ns = 0;
    for (int part = 0; part < STARTUP_PARTS; part++)
        accumulate(&total_ns, part_ns[part]);
    text_table_duration(table, total_ns);
    for (int part = 0; part < STARTUP_PARTS; part++)
        add_duration_if(table, part_ns[part], part_ns[part]);
}

static void print_startup(const struct printer *printer)
{
    print_title(printer, "Start-up and loading");
    struct text_table table =
        text_table_start(printer->out, ">Total|>Driver|>Context|>Module load|>JIT|Paid by");
    add_startup_parts(&table, printer->summary->startup_ns);
    text_table_add(&table, "the whole run");
    VEC_EACH (payer, &printer->summary->startup_calls) {
        add_startup_parts(&table, payer->part_ns);
        add_party(printer, &table, payer->call);
    }
    text_table_finish(&table);
}

static void print_jit(const struct printer *printer)
{
    print_title(printer, "JIT: PTX compiled at run time");
    struct text_table table =
        text_table_start(printer->out, ">Time|>Count|Cache|GPU|Targets|Module|Kernel");
    size_t count = printer->summary->jit.count;
    for (size_t i = 0; i < shown_rows(printer, count); i++) {
        const struct summary_jit *jit = &printer->summary->jit.items[i];
        text_table_duration(&table, jit->time_ns);
        text_table_count(&table, jit->count);
        if (!jit->cache_hit && jit->cache_state && strcmp(jit->cache_state, "writable") != 0)
            text_table_printf(&table, "miss (%s)", jit->cache_state);
        else
            text_table_add(&table, jit->cache_hit ? "hit" : "miss");
        const char *texts[] = {jit->gpu_target, trace_name(printer->trace, jit->targets_id),
                               path_base(trace_name(printer->trace, jit->module_name_id))};
        for (size_t column = 0; column < COUNT_OF(texts); column++)
            text_table_add(&table, *texts[column] ? texts[column] : NOT_MEASURED);
        text_table_name(&table, trace_name(printer->trace, jit->kernel_name_id),
                        name_width(printer, 90));
    }
    finish_table(printer, &table, count);
}

void summary_print_text(FILE *out, const struct summary *summary, struct summary_style style)
{
    const struct printer printer = {out, summary, summary->trace, style};
    print_heading(&printer);
    print_caveats(&printer);
    print_activities(&printer);
    if (summary->paging.count)
        print_paging(&printer);
    if (summary->kernels.count)
        print_kernels(&printer);
    if (summary->api.total_ns)
        print_causes(&printer);
    if (summary->blocking.count)
        print_blocking(&printer);
    if (summary->startup_calls.count || summary->startup_ns[STARTUP_DRIVER] ||
        summary->startup_ns[STARTUP_CONTEXT])
        print_startup(&printer);
    if (summary->jit.count)
        print_jit(&printer);
}
