/* A program gets the same first finding on a fast host and on a slow one, and a healthy program
 * gets none. From run to run, kernels take the same time and the host does not. */
#include "findings/made.h"

/* Of the host's usual times, in percent. */
static const int speeds[] = {65, 80, 100, 125, 160};

static const char *first_rule(struct made made)
{
    return made.report->findings.count ? rule_names[made.report->findings.items[0].rule] : "none";
}

static struct made launch_and_wait(int64_t run_ns, int launches, int slowness)
{
    struct builder *b = program_start(NULL);
    for (int i = 0; i < 1000; i++) {
        builder_at(b, "app.cu", 20);
        for (int launch = 0; launch < launches; launch++) {
            builder_compute(b, US * slowness / 100);
            builder_launch(b, "relax", 4 * US * slowness / 100, run_ns);
        }
        builder_at(b, "app.cu", 21);
        builder_sync(b, 4 * US * slowness / 100);
    }
    return analyse(builder_finish(b), NULL);
}

TEST(a_loop_of_launches_and_waits_has_one_first_finding_on_any_host)
{
    static const struct {
        int64_t run_ns;
        int launches;
        const char *rule;
    } loops[] = {
        {2 * US, 1, "tiny-kernels"},     {2 * US, 4, "tiny-kernels"},
        {2900, 8, "tiny-kernels"},       {4500, 2, "sync-per-launch"},
        {4500, 4, "sync-per-launch"},    {4500, 8, "sync-per-launch"},
        {70 * US, 1, "sync-per-launch"}, {85 * US, 1, "sync-per-launch"},
        {105 * US, 1, "none"},           {2 * MS, 1, "none"},
    };
    int flips = 0;
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        for (size_t k = 0; k < COUNT_OF(speeds); k++) {
            struct made made = launch_and_wait(loops[i].run_ns, loops[i].launches, speeds[k]);
            if (strcmp(first_rule(made), loops[i].rule) != 0 && ++flips)
                print_error("loop %zu at %d%%: %s\n", i, speeds[k], first_rule(made));
            discard(made);
        }
    }
    assert_int_equal(flips, 0);
}

TEST(findings_with_one_fix_have_one_saving)
{
    struct made made = launch_and_wait(2 * US, 1, 100);
    const struct finding *tiny = find(made, "tiny-kernels"), *sync = find(made, "sync-per-launch");
    assert_non_null(sync);
    assert_int_equal(sync->culprit_rank, tiny->rank);
    assert_int_equal(sync->predicted_saving_ns, 0);
    assert_int_equal(tiny->predicted_saving_ns, made.report->total_saving_ns);
    assert_says(tiny->fix, "Synchronise once");
    discard(made);
}

TEST(blocking_waits_lead_however_late_they_are)
{
    for (int64_t late_ns = 15 * US; late_ns < 100 * US; late_ns += 20 * US) {
        struct builder *b = program_start(NULL);
        writer_fact(b->writer, b->process_id, -1, "scheduling", "blocking");
        /* No wait returns sooner, so the clocks cannot be matched more closely. */
        writer_put(b->writer, TABLE_SKEW,
                   &(struct skew_row){.process_id = b->process_id, .uncertainty_ns = late_ns});
        for (int i = 0; i < 1000; i++) {
            builder_launch(b, "track", 20 * US, 30 * US);
            builder_sync(b, late_ns);
        }
        struct made made = analyse(builder_finish(b), NULL);
        assert_string_equal(first_rule(made), "late-wakeup");
        assert_true(find(made, "sync-per-launch")->shares_fix);
        discard(made);
    }
}

/* After each epoch, the weights come back and are written out. */
static struct made save_checkpoints(int slowness)
{
    struct builder *b = program_start(NULL);
    for (int epoch = 0; epoch < 20; epoch++) {
        builder_at(b, "train.py", 10);
        for (int i = 0; i < 20; i++)
            builder_launch(b, "train", 4 * US, MS);
        builder_at(b, "train.py", 12);
        builder_copy(b, COPY_DEVICE_TO_HOST, MEMORY_PINNED, 8 << 20, 200 * US, true);
        builder_compute(b, 40 * MS * slowness / 100);
    }
    return analyse(builder_finish(b), NULL);
}

TEST(a_download_is_part_of_the_host_s_work_on_it)
{
    for (size_t k = 0; k < COUNT_OF(speeds); k++) {
        struct made made = save_checkpoints(speeds[k]);
        assert_string_equal(first_rule(made), "host-gap");
        assert_int_equal(find(made, "implicit-sync")->culprit_rank, 1);
        assert_near(find(made, "host-gap")->predicted_saving_ns, 19 * (40 * MS) * speeds[k] / 100,
                    2);
        discard(made);
    }
}

static struct made run_at(int64_t mhz, int64_t reasons)
{
    struct builder *b = program_start(NULL);
    writer_fact(b->writer, 0, 0, "max_sm_clock_mhz", "2000");
    for (int i = 0; i < 100; i++) {
        /* NVML gives no reason in some readings of a GPU at its limit. */
        struct sample_row sample = {.start_ns = b->thread->now_ns,
                                    .kind = SAMPLE_THROTTLE_REASONS,
                                    .value = i % 3 ? reasons : 0};
        writer_put(b->writer, TABLE_SAMPLE, &sample);
        sample = (struct sample_row){0, b->thread->now_ns, 0, 0, 0, SAMPLE_SM_CLOCK_MHZ, mhz};
        writer_put(b->writer, TABLE_SAMPLE, &sample);
        builder_launch(b, "nvjet_tst_128x256_64x4", 3 * US, 5 * MS);
        builder_sync(b, 2 * US);
    }
    return analyse(builder_finish(b), NULL);
}

static void assert_notes(struct made made, const char *part)
{
    VEC_EACH (note, &made.report->notes)
        if (strstr(*note, part))
            return;
    fail_msg("no note says '%s'", part);
}

TEST(a_power_limit_is_promised_nothing)
{
    struct made made = run_at(1700, 0x4);
    assert_string_equal(first_rule(made), "none");
    assert_notes(made, "at its power limit");
    discard(made);

    made = run_at(600, 0x4);
    assert_string_equal(first_rule(made), "throttled");
    assert_says(find(made, "throttled")->fix, "does not show whether");
    assert_int_equal(made.report->total_saving_ns, 0);
    discard(made);

    made = run_at(1700, 0x4 | 0x20);
    assert_says(find(made, "throttled")->fix, "cooling");
    assert_near(made.report->total_saving_ns, 75 * MS, 5);
    discard(made);
}

static struct made start_in_malloc_and_run(int launches)
{
    struct builder *b = builder_open(NULL);
    builder_at(b, "bench.cu", 8);
    int64_t id = builder_call(b, "cudaMalloc", CLASS_ALLOC_DEVICE, CAUSE_INIT, 230 * MS);
    builder_span(b, SPAN_DRIVER_START, id, 0, 100 * MS);
    builder_span(b, SPAN_CONTEXT_CREATE, id, 100 * MS, 130 * MS);
    for (int i = 0; i < launches; i++)
        builder_launch(b, "k", 3 * US, MS);
    builder_sync(b, US);
    return analyse(builder_finish(b), NULL);
}

TEST(start_up_is_a_finding_only_in_a_short_run)
{
    struct made made = start_in_malloc_and_run(20);
    assert_string_equal(first_rule(made), "context-init");
    discard(made);
    made = start_in_malloc_and_run(500);
    assert_string_equal(first_rule(made), "none");
    assert_int_equal(report_time_ns(made.report, PHASE_STARTUP, "context-create"), 130 * MS);
    discard(made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_of_launches_and_waits_has_one_first_finding_on_any_host),
        cmocka_unit_test(findings_with_one_fix_have_one_saving),
        cmocka_unit_test(blocking_waits_lead_however_late_they_are),
        cmocka_unit_test(a_download_is_part_of_the_host_s_work_on_it),
        cmocka_unit_test(a_power_limit_is_promised_nothing),
        cmocka_unit_test(start_up_is_a_finding_only_in_a_short_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
