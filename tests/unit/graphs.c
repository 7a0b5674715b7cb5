/* What tracing adds to a graph is no fault of the program's. The times are those of an H100. */
#include "findings/made.h"

#define LAUNCHES 100

struct replays {
    int nodes;
    bool by_node;
    int64_t call_ns, host_ns;
};

/* Each node runs for 1.2 us, and the next starts 1 us later. */
static struct made replay_graph(struct replays replays)
{
    struct builder *b = program_start(NULL);
    for (int i = 0; i < LAUNCHES; i++) {
        builder_compute(b, replays.host_ns);
        builder_at(b, "app.cu", 20);
        int64_t idle_since_ns = b->gpu_end_ns;
        int64_t id =
            builder_call(b, "cudaGraphLaunch", CLASS_GRAPH_LAUNCH, CAUSE_SELF, replays.call_ns);
        struct shape_row shape = {.kind = replays.by_node ? OP_KERNEL : OP_GRAPH,
                                  .name_id = writer_name(b->writer, "layer"),
                                  .in_graph = replays.by_node};
        int64_t ready_ns = b->thread->now_ns + BUILDER_LATENCY_NS;
        b->gpu_end_ns = 0; /* the builder would blame the host for all of the gap */
        int64_t op_id = builder_put_op(b, shape, id, ready_ns,
                                       replays.by_node ? 1200 : replays.nodes * 2200, 0);
        if (idle_since_ns)
            writer_put(b->writer, TABLE_GAP,
                       &(struct gap_row){op_id, ready_ns - idle_since_ns, CAUSE_LAUNCH, id,
                                         .host_ns = replays.host_ns});
        for (int node = 1; replays.by_node && node < replays.nodes; node++)
            builder_put_op(b, shape, id, ready_ns, 1200, 0);
        builder_sync(b, 3 * US);
    }
    return analyse(builder_finish(b), NULL);
}

TEST(tracing_a_graph_is_no_finding_and_turns_no_verdict)
{
    for (int by_node = 0; by_node < 2; by_node++) {
        struct made made = replay_graph((struct replays){
            .nodes = 300, .by_node = by_node, .call_ns = by_node ? 450 * US : 110 * US});
        assert_int_equal(made.report->verdict, VERDICT_GPU_BOUND);
        assert_int_equal(made.report->findings.count, 0);
        assert_near(report_time_ns(made.report, PHASE_STEADY, "tracer"),
                    LAUNCHES * (by_node ? 446 * US : 106 * US), 5);
        assert_int_equal(made.report->tracer_ns, 0); /* which is what was measured */
        assert_string_equal(made.report->frames.marker, "cudaGraphLaunch");
        discard(made);
    }
}

TEST(a_true_fault_saves_the_same_however_its_graph_is_traced)
{
    for (int by_node = 0; by_node < 2; by_node++) {
        struct made made = replay_graph(
            (struct replays){300, by_node, by_node ? 450 * US : 110 * US, .host_ns = MS});
        assert_int_equal(made.report->verdict, VERDICT_HOST_BOUND);
        assert_near(made.report->total_saving_ns, LAUNCHES * MS, 5);
        discard(made);
    }
}

TEST(a_launch_slower_than_tracing_explains_is_the_program_s)
{
    struct made made =
        replay_graph((struct replays){.nodes = 10, .by_node = true, .call_ns = 450 * US});
    assert_int_equal(made.report->verdict, VERDICT_HOST_BOUND);
    assert_near(report_time_ns(made.report, PHASE_STEADY, "launch"), LAUNCHES * 425 * US, 5);
    discard(made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracing_a_graph_is_no_finding_and_turns_no_verdict),
        cmocka_unit_test(a_true_fault_saves_the_same_however_its_graph_is_traced),
        cmocka_unit_test(a_launch_slower_than_tracing_explains_is_the_program_s),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
