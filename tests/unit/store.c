/* The schema against the structs, the views against the vocabulary, and reading what was written.
 * store_files.c has the files that are not sound traces. */
#include "unit/test.h"

#include "base/gpu_counters.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/util.h"
#include "store/cursor.h"
#include "store/query.h"
#include "unit/builder.h"

/* The first column of every row, joined by spaces. */
static void expect_rows(const struct trace *trace, const char *wanted, const char *sql)
{
    sqlite3_stmt *rows;
    if (sqlite3_prepare_v2(trace->db, sql, -1, &rows, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(trace->db));
    struct text found = {0};
    while (sqlite3_step(rows) == SQLITE_ROW)
        text_printf(&found, "%s%s", found.length ? " " : "", query_text(rows, 0));
    assert_int_equal(sqlite3_finalize(rows), SQLITE_OK);
    assert_string_equal(found.bytes ? found.bytes : "", wanted);
    text_free(&found);
}

struct field {
    const char *row, *name;
    size_t offset;
};

// clang-format off
#define QUOTE(word) #word
#define STRING(macro) QUOTE(macro)
#define AS(field, name) {STRING(ROW), name, offsetof(struct ROW, field)}
#define C(field) AS(field, #field)
#define EVENT C(id), C(start_ns), C(duration_ns)
static const struct field fields[] = {
#define ROW process_row
    C(id), C(host_id), C(pid), C(parent_pid), C(rank), C(command_id), C(start_ns), C(end_ns),
    C(ending), C(untraced),
#undef ROW
#define ROW exit_row
    C(id), C(status), C(signal),
#undef ROW
#define ROW thread_row
    C(id), C(process_id), C(tid), C(name_id), C(policy), C(priority), C(affinity_id), C(untraced),
#undef ROW
#define ROW api_row
    C(id), C(layer), C(name_id), C(class),
#undef ROW
#define ROW queue_row
    C(id), C(process_id), C(ordinal), C(device), C(stream),
#undef ROW
#define ROW shape_row
    C(id), C(kind), C(name_id), AS(grid[0], "grid_x"), AS(grid[1], "grid_y"), AS(grid[2], "grid_z"),
    AS(block[0], "block_x"), AS(block[1], "block_y"), AS(block[2], "block_z"), C(direction),
    C(source), C(destination), C(in_graph), C(registers_per_thread), C(shared_bytes),
    C(dynamic_shared_bytes), C(local_bytes), C(cluster_blocks),
#undef ROW
#define ROW module_row
    C(id), C(path_id), C(build_id_id),
#undef ROW
#define ROW site_row
    C(id), C(function_id), C(file_id), C(line), C(module_id), C(address), C(python), C(own),
    C(source_hash),
#undef ROW
#define ROW stack_row
    C(id), C(site_id), C(first_frame_id), C(frame_count),
#undef ROW
#define ROW stack_frame_row
    C(id), C(stack_id), C(site_id),
#undef ROW
#define ROW call_row
    EVENT, C(thread_id), C(api_id), C(queue_id), C(flags), C(result), C(bytes), C(handle),
    C(detail), C(stack_id), C(correlation), C(tracer_head_ns), C(tracer_tail_ns), C(ioctl_ns),
#undef ROW
#define ROW op_row
    EVENT, C(queue_id), C(shape_id), C(call_id), C(bytes),
#undef ROW
#define ROW span_row
    EVENT, C(thread_id), C(call_id), C(kind), C(amount_ns), C(name_id), C(targets_id),
#undef ROW
#define ROW wait_row
    EVENT, C(thread_id), C(call_id), C(wait_id), C(lock_id), C(mode), C(holder_thread_id),
    C(holder_call_id), C(inferred),
#undef ROW
#define ROW compilation_row
    EVENT, C(process_id), C(call_id), C(operation), C(cache_path_id), C(cache_bytes),
    C(module_name_id), C(targets_id), C(kernel_name_id),
#undef ROW
#define ROW paging_row
    EVENT, C(process_id), C(device), C(kind), C(bytes), C(faults), C(address),
#undef ROW
#define ROW annotation_row
    EVENT, C(thread_id), C(name_id), C(domain_id), C(kind), C(finished), C(arguments_id),
#undef ROW
#define ROW sample_row
    EVENT, C(process_id), C(device), C(kind), C(value),
#undef ROW
#define ROW skew_row
    EVENT, C(process_id), C(device), C(offset_ns), C(uncertainty_ns),
#undef ROW
#define ROW host_sample_row
    EVENT, C(thread_id), C(stack_id), C(state), C(flags), C(system_call_id), C(object_id),
    C(holder_thread_id), C(holder_stack_id), C(off_cpu_ns), C(count), C(lock_stack_id),
#undef ROW
#define ROW collective_row
    EVENT, C(thread_id), C(call_id), C(kind), C(group_id), C(description_id), C(ranks_id),
    C(group_size), C(sequence), C(peer), C(bytes),
#undef ROW
#define ROW allocator_event_row
    EVENT, C(process_id), C(device), C(action), C(address), C(bytes), C(stack_id), C(operator_id),
    C(allocated_bytes), C(reserved_bytes), C(free_bytes),
#undef ROW
#define ROW old_memory_call_row
    EVENT, C(thread_id), C(api_id), C(queue_id), C(bytes), C(handle), C(detail), C(stack_id),
#undef ROW
#define ROW capture_window_row
    EVENT, C(process_id), C(kind), C(opener), C(number), C(finished),
#undef ROW
#define ROW counter_sample_row
    EVENT, C(process_id), C(device), AS(counters[COUNTER_SM_ACTIVE], "sm_active"),
    AS(counters[COUNTER_SM], "sm"), AS(counters[COUNTER_TENSOR], "tensor"),
    AS(counters[COUNTER_L1], "l1"), AS(counters[COUNTER_L2], "l2"),
    AS(counters[COUNTER_DRAM], "dram"),
#undef ROW
#define ROW budget_row
    C(id), AS(part_ns[CAUSE_TRACER], "tracer"), AS(part_ns[CAUSE_LOCK], "lock"),
    AS(part_ns[CAUSE_JIT], "jit"), AS(part_ns[CAUSE_MODULE_LOAD], "module_load"),
    AS(part_ns[CAUSE_INIT], "init"), AS(part_ns[CAUSE_GPU_WAIT], "gpu_wait"),
    AS(part_ns[CAUSE_DESCHEDULED], "descheduled"), AS(part_ns[CAUSE_WAKEUP], "wakeup"),
    AS(part_ns[CAUSE_QUEUE_FULL], "queue_full"), AS(part_ns[CAUSE_KERNEL_DRIVER], "kernel_driver"),
    AS(part_ns[CAUSE_SELF], "self"), AS(part_ns[CAUSE_UNKNOWN], "unknown"), C(op_id), C(own_op_ns),
#undef ROW
#define ROW gap_row
    C(id), C(duration_ns), C(cause), C(call_id), C(host_ns), C(other_ns),
#undef ROW
};
// clang-format on

TEST(structs_are_their_tables_column_by_column)
{
    struct trace *trace = builder_finish(builder_open(NULL));
    for (enum table table = 0; table < TABLE_LIMIT; table++) {
        char *row =
            xprintf("%s_row", table == TABLE_STACK_FRAME ? "stack_frame" : table_info[table].name);
        struct text names = {0};
        size_t count = 0;
        for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
            if (strcmp(field->row, row) == 0) {
                assert_int_equal(field->offset, count * sizeof(int64_t));
                text_printf(&names, "%s%s", count++ ? " " : "", field->name);
            }
        assert_int_equal(count, table_info[table].column_count);
        char *sql = xprintf("SELECT name FROM pragma_table_info('%s')", table_info[table].name);
        expect_rows(trace, names.bytes, sql);
        free(sql);
        free(row);
        text_free(&names);
    }
    trace_close(trace);
}

static void expect_sound_column(enum table table, const struct column *column)
{
    const struct table_info *info = &table_info[table];
    assert_in_range(column->since, 0, TRACE_SCHEMA_VERSION);
    assert_true(!column->since || column->since > info->since);
    assert_true(!column->limit ||
                (column->absent >= column->least && column->absent < column->limit));
    assert_true(!column->keeps_target || column->target < (int)table);
    if (column->target >= TABLE_LIMIT)
        return;
    enum table_kind kind = table_info[column->target].kind;
    assert_true(kind == KIND_EVENTS || kind == KIND_DICTIONARY);
    if (info->kind == KIND_DICTIONARY || info->kind == KIND_EXTENSION)
        assert_true(kind == KIND_DICTIONARY && column->target < (int)table);
}

/* What loading, merging and trimming take for granted. */
TEST(tables_def_keeps_its_rules)
{
    for (enum table table = 0; table < TABLE_LIMIT; table++) {
        const struct table_info *info = &table_info[table];
        assert_in_range(info->since, 1, TRACE_SCHEMA_VERSION);
        if (info->kind == KIND_CONCLUSIONS)
            assert_true(info->owner < EVENT_TABLES && table_conclusions(info->owner) == table);
        if (info->kind == KIND_EXTENSION)
            assert_true(table_info[info->owner].kind == KIND_DICTIONARY && info->owner < table);
        for (const struct column *column = info->columns;
             column < info->columns + info->column_count; column++) {
            expect_sound_column(table, column);
            /* An id that is declared as a plain number would be wrong after a merge. */
            if (ends_with(column->name, "_id") && strcmp(column->name, "first_frame_id") != 0)
                assert_int_not_equal(column->target, TARGET_NONE);
        }
    }
}

TEST(the_public_views_keep_their_columns)
{
    static const char *const contract[] = {
        "id, host, pid, rank, command FROM processes",
        ("id, process_id, tid, device, api, name, start_ns, duration_ns, bytes, result, finished, "
         "site_id FROM calls"),
        "id, function, file, line, module FROM sites",
        ("id, call_id, process_id, device, stream, kind, name, start_ns, duration_ns, bytes "
         "FROM gpu_ops"),
        ("wait_id, lock_id, call_id, tid, start_ns, duration_ns, holder_call_id, holder_tid, "
         "holder_name, evidence FROM lock_waits"),
        "call_id, cause, duration_ns, gpu_op_id FROM call_budget",
        "device, start_ns, duration_ns, cause, call_id FROM gpu_gaps",
        "call_id, start_ns, duration_ns, operation, module FROM jit",
        "process_id, kind, start_ns, duration_ns, bytes FROM uvm",
        "process_id, tid, name, start_ns, duration_ns FROM ranges",
        "process_id, what, count FROM losses",
    };
    struct trace *trace = builder_finish(builder_open(NULL));
    for (size_t i = 0; i < COUNT_OF(contract); i++) {
        char *sql = xprintf("SELECT %s LIMIT 0", contract[i]);
        expect_rows(trace, "", sql);
        free(sql);
    }
    trace_close(trace);
}

TEST(views_use_the_numbers_of_the_vocabulary)
{
    struct builder *b = builder_open(NULL);
    for (int cause = 0; cause < BUDGET_CAUSES; cause++) {
        struct budget_row budget = {.op_id = 9};
        budget.part_ns[cause] = 5;
        builder_put_call(b, cause ? "cudaFree" : "cuInit", CLASS_OTHER, (struct call_row){0},
                         budget);
    }
    for (int kind = 0; kind < OP_KIND_COUNT; kind++)
        builder_put_op(b, (struct shape_row){.kind = kind}, 1, 0, 1, 8);
    for (int kind = 0; kind < SPAN_KIND_COUNT; kind++)
        builder_span(b, kind, 0, 0, 1);
    for (int kind = 0; kind < UVM_KIND_COUNT; kind++)
        writer_put(b->writer, TABLE_PAGING, &(struct paging_row){.kind = kind});
    for (int operation = 0; operation < JIT_OPERATION_COUNT; operation++)
        writer_put(b->writer, TABLE_COMPILATION, &(struct compilation_row){.operation = operation});
    writer_put(b->writer, TABLE_PROCESS, &(struct process_row){.ending = ENDING_RUNNING});
    writer_put(b->writer, TABLE_PROCESS, &(struct process_row){.ending = ENDING_CUT_OFF});
    struct trace *trace = builder_finish(b);
    expect_rows(trace,
                "tracer lock jit module-load init gpu-wait descheduled wakeup queue-full "
                "kernel-driver self unknown",
                "SELECT cause FROM call_budget ORDER BY call_id");
    expect_rows(trace, "gpu-wait wakeup", "SELECT cause FROM call_budget WHERE gpu_op_id");
    expect_rows(trace, "driver runtime", "SELECT api FROM calls WHERE id <= 2");
    expect_rows(trace, "memcpy memset", "SELECT kind FROM gpu_ops WHERE bytes");
    expect_rows(trace, "kernel graph", "SELECT kind FROM launches JOIN gpu_ops ON id = gpu_op_id");
    expect_rows(trace, "off-cpu asleep", "SELECT kind FROM spans WHERE off_cpu_ns");
    expect_rows(trace, "cpu-fault", "SELECT kind FROM uvm WHERE duration_ns IS NULL");
    expect_rows(trace, "cache-load", "SELECT operation FROM jit WHERE cache = 'hit'");
    expect_rows(trace, "exited running cut-off", "SELECT ending FROM processes");
    trace_close(trace);
}

TEST(only_a_synchronise_wakes_up_from_a_launch)
{
    struct builder *b = builder_open(NULL);
    for (int class = 0; class < CLASS_COUNT; class ++) {
        builder_launch(b, "kernel", 1, 1);
        struct budget_row budget = {.part_ns[CAUSE_WAKEUP] = 3, .op_id = b->thread->last_op_id};
        builder_put_call(b, class_names[class], class, (struct call_row){0}, budget);
    }
    struct trace *trace = builder_finish(b);
    expect_rows(trace, "sync-device sync-stream sync-event",
                "SELECT class FROM launches JOIN calls ON id = sync_call_id AND wakeup_ns = 3 "
                "ORDER BY id");
    trace_close(trace);
}

TEST(call_budget_follows_budget_by_default)
{
    struct builder *b = builder_open(NULL);
    struct text wanted = {0}, unfinished = {0};
    for (int64_t flags = 0; flags < 2 * CALL_PROVISIONAL; flags++) {
        struct call_row call = {
            .duration_ns = 100, .flags = flags, .tracer_head_ns = flags % 3, .tracer_tail_ns = 0};
        call.tracer_tail_ns = flags % 5 == 4 ? 100 - call.tracer_head_ns : flags % 5;
        writer_put(b->writer, TABLE_CALL, &call);
        struct budget_row budget = budget_by_default(&call);
        for (int cause = BUDGET_CAUSES - 1; cause >= 0; cause--)
            if (budget.part_ns[cause])
                text_printf(&wanted, " %d:%s:%d", (int)call.id, cause_names[cause],
                            (int)budget.part_ns[cause]);
        if (flags & CALL_UNFINISHED)
            text_printf(&unfinished, " %d", (int)call.id);
    }
    struct trace *trace = builder_finish(b);
    expect_rows(trace, wanted.bytes + 1,
                "SELECT call_id || ':' || cause || ':' || duration_ns FROM call_budget "
                "ORDER BY call_id, cause = 'tracer'");
    expect_rows(trace, unfinished.bytes + 1,
                "SELECT id FROM calls WHERE NOT finished AND result IS NULL");
    text_free(&wanted);
    text_free(&unfinished);
    trace_close(trace);
}

/* Two processes on two GPUs, over several segments, out of time order. */
static struct trace *make_random_trace(uint64_t *seed)
{
    struct builder *b = builder_open(NULL);
    int64_t other = writer_put(b->writer, TABLE_PROCESS, &(struct process_row){.pid = 200});
    writer_put(b->writer, TABLE_THREAD, &(struct thread_row){.process_id = other});
    writer_put(b->writer, TABLE_QUEUE, &(struct queue_row){.process_id = other, .device = 1});
    for (int64_t i = 0; i < 4 << SEGMENT_SHIFT; i++) {
        struct call_row call = {.start_ns = i * 10 + test_random(seed, 500),
                                .duration_ns = 1 + test_random(seed, i % 999 ? 30 : 20000),
                                .thread_id = 1 + test_random(seed, 2),
                                .queue_id = test_random(seed, 3)};
        struct op_row op = {0, call.start_ns, call.duration_ns, call.thread_id, 0, 0, 0};
        writer_put(b->writer, TABLE_CALL, &call);
        writer_put(b->writer, TABLE_OP, &op);
        if (call.id % 3)
            continue;
        writer_put(b->writer, TABLE_BUDGET,
                   &(struct budget_row){.id = call.id, .part_ns[CAUSE_LOCK] = call.duration_ns});
        writer_put(b->writer, TABLE_GAP, &(struct gap_row){.id = op.id, .duration_ns = op.id});
    }
    return builder_finish(b);
}

static void expect_selection(const struct trace *trace, const char *view, struct text *ids)
{
    const struct trace_filter *f = &trace->filter;
    char *sql = xprintf("SELECT v.id FROM %s v JOIN processes p ON p.id = process_id WHERE "
                        "v.start_ns <= %d AND v.start_ns + duration_ns >= %d AND %d IN (-1, pid) "
                        "AND (device IS NULL OR %d IN (-1, device)) ORDER BY v.id",
                        view, (int)f->to_ns, (int)f->from_ns, (int)f->pid, (int)f->device);
    expect_rows(trace, ids->bytes ? ids->bytes + 1 : "", sql);
    free(sql);
    text_free(ids);
}

TEST(cursors_select_what_sql_does)
{
    uint64_t seed = 5;
    struct trace *trace = make_random_trace(&seed);
    for (int round = 0; round < 36; round++) {
        int64_t from_ns = test_random(&seed, 45000);
        trace->filter =
            (struct trace_filter){from_ns, from_ns + test_random(&seed, 20000),
                                  round % 3 ? round % 3 * 100 : -1, round / 3 % 3 - 1, 0};
        struct error error;
        struct text ids = {0};
        struct call_row call;
        struct budget_row budget;
        struct cursor *cursor = cursor_open(trace, TABLE_CALL);
        while (cursor_next_call(cursor, &call, &budget)) {
            text_printf(&ids, " %d", (int)call.id);
            assert_int_equal(budget.part_ns[call.id % 3 ? CAUSE_SELF : CAUSE_LOCK],
                             call.duration_ns);
        }
        assert_true(cursor_close(cursor, &error));
        expect_selection(trace, "calls", &ids);

        struct op_row op;
        struct gap_row gap;
        cursor = cursor_open(trace, TABLE_OP);
        while (cursor_next_op(cursor, &op, &gap)) {
            text_printf(&ids, " %d", (int)op.id);
            assert_int_equal(gap.duration_ns, op.id % 3 ? 0 : op.id);
        }
        assert_true(cursor_close(cursor, &error));
        expect_selection(trace, "gpu_ops", &ids);
    }
    trace_close(trace);
}

TEST(a_lookup_ignores_the_filter)
{
    uint64_t seed = 6;
    struct trace *trace = make_random_trace(&seed);
    trace->filter.to_ns = 1;
    struct error error;
    struct call_row call;
    struct budget_row budget;
    struct lookup *lookup = lookup_open(trace);
    assert_true(lookup_call(lookup, 3000, &call, &budget));
    assert_int_equal(budget.part_ns[CAUSE_LOCK], call.duration_ns);
    assert_false(lookup_call(lookup, 0, &call, &budget));
    assert_false(lookup_call(lookup, 99999, &call, &budget));
    assert_true(lookup_close(lookup, &error));
    trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structs_are_their_tables_column_by_column),
        cmocka_unit_test(tables_def_keeps_its_rules),
        cmocka_unit_test(the_public_views_keep_their_columns),
        cmocka_unit_test(views_use_the_numbers_of_the_vocabulary),
        cmocka_unit_test(only_a_synchronise_wakes_up_from_a_launch),
        cmocka_unit_test(call_budget_follows_budget_by_default),
        cmocka_unit_test(cursors_select_what_sql_does),
        cmocka_unit_test(a_lookup_ignores_the_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
