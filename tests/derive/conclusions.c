/* Small stories, and what must be concluded from each. Times are in microseconds. */
#include "derive/feed.h"

#include "base/memory.h"

#define LOCK 0x7000
#define OTHER_LOCK 0x8000

#define WAITS                                                                                      \
    "SELECT wait_id, start_ns / 1000, duration_ns / 1000, holder_tid, holder_name "                \
    "FROM lock_waits ORDER BY start_ns"
#define GAPS                                                                                       \
    "SELECT start_ns / 1000, duration_ns / 1000, cause, call_id FROM gpu_gaps ORDER BY start_ns"

/* "cause|microseconds", then the start of the work waited for, if any. */
static void expect_budget(const struct feed *feed, int64_t call_id, const char *wanted)
{
    char *sql =
        xprintf("SELECT cause, (b.duration_ns / 1000) || ifnull('@' || (start_ns / 1000), '') "
                "FROM call_budget b LEFT JOIN op ON op.id = gpu_op_id "
                "WHERE b.call_id = %d ORDER BY cause",
                (int)call_id);
    feed_expect(feed, sql, wanted);
    free(sql);
}

static void release(struct feed *feed, int thread, int64_t call_id, uint64_t lock, int64_t time_us,
                    bool was_shared)
{
    ingest_release(feed->ingest, &(struct release){time_us * NS_PER_US, thread, lock,
                                                   (uint32_t)call_id, was_shared});
}

static struct wait wait_of(int64_t call_id, enum lock_mode mode, int64_t start_us, int64_t end_us)
{
    return (struct wait){.start_ns = start_us * NS_PER_US,
                         .end_ns = end_us * NS_PER_US,
                         .thread_id = 1,
                         .lock = LOCK,
                         .correlation = (uint32_t)call_id,
                         .mode = mode,
                         .finished = true,
                         .acquired = true};
}

static void waits(struct feed *feed, int64_t call_id, enum lock_mode mode, int64_t start_us,
                  int64_t end_us)
{
    struct wait wait = wait_of(call_id, mode, start_us, end_us);
    ingest_wait(feed->ingest, &wait);
}

static void span(struct feed *feed, int64_t call_id, enum span_kind kind, int64_t start_us,
                 int64_t end_us, const char *name)
{
    struct span_row row = {.start_ns = start_us * NS_PER_US,
                           .duration_ns = (end_us - start_us) * NS_PER_US,
                           .kind = kind,
                           .name_id = writer_name(feed->writer, name)};
    ingest_span(feed->ingest, &row, FEED_PROCESS, (uint32_t)call_id, true);
}

static int64_t copy_shape(struct feed *feed, enum memory_kind host)
{
    return ingest_shape(feed->ingest, &(struct shape_row){.kind = OP_MEMCPY,
                                                          .direction = COPY_DEVICE_TO_HOST,
                                                          .source = MEMORY_DEVICE,
                                                          .destination = host});
}

TEST(a_wait_is_split_among_its_holders)
{
    struct feed *feed = feed_open(WITH_ALL);
    int64_t victim = feed_call(feed, 1, CLASS_LAUNCH, -1, 100, 1010);
    int64_t first = feed_call(feed, 2, CLASS_ALLOC_DEVICE, -1, 50, 405);
    int64_t second = feed_call(feed, 3, CLASS_CREATE, -1, 60, 705);
    int64_t third = feed_call(feed, 2, CLASS_FREE_ASYNC, -1, 410, 995);
    /* They arrive thread by thread, not in the order of time. */
    release(feed, 2, first, LOCK, 300, false);
    release(feed, 2, first, LOCK, 400, false);
    release(feed, 2, third, LOCK, 990, false);
    release(feed, 3, second, LOCK, 700, false);
    release(feed, 4, 0, OTHER_LOCK, 500, false);
    release(feed, 4, 0, LOCK, 600, true);
    release(feed, 4, 0, LOCK, 1005, false);
    waits(feed, victim, LOCK_MODE_READ, 102, 1000);
    feed_finish(feed);
    feed_expect(feed, WAITS, "1|102|298|2|alloc-device 1|400|300|3|create 1|700|300|2|free-async");
    expect_budget(feed, victim, "lock|898 self|12");
    feed_close(feed);
}

TEST(a_writer_waits_for_readers)
{
    struct feed *feed = feed_open(WITH_ALL);
    int64_t victim = feed_call(feed, 1, CLASS_ALLOC_DEVICE, -1, 100, 400);
    release(feed, 2, feed_call(feed, 2, CLASS_LAUNCH, -1, 90, 205), LOCK, 200, true);
    release(feed, 3, 0, LOCK, 290, true);
    waits(feed, victim, LOCK_MODE_WRITE, 100, 300);
    feed_finish(feed);
    feed_expect(feed, WAITS, "1|100|100|2|launch 1|200|100|3|");
    feed_close(feed);
}

TEST(a_holder_that_was_letting_go_is_named_and_an_old_one_is_not)
{
    struct feed *feed = feed_open(WITH_ALL);
    release(feed, 2, feed_call(feed, 2, CLASS_ALLOC_DEVICE, -1, 10, 110), LOCK, 99, false);
    waits(feed, feed_call(feed, 1, CLASS_LAUNCH, -1, 100, 130), LOCK_MODE_READ, 100, 120);
    waits(feed, feed_call(feed, 1, CLASS_LAUNCH, -1, 900, 930), LOCK_MODE_READ, 900, 920);
    feed_finish(feed);
    feed_expect(feed, WAITS, "1|100|20|2|alloc-device 2|900|20||");
    feed_close(feed);
}

TEST(a_wait_in_progress_names_the_owner_and_is_written_over)
{
    struct feed *feed = feed_open(WITH_ALL);
    struct call_row victim = feed_row(feed, 1, CLASS_LAUNCH, -1, 100, 500);
    victim.flags = CALL_UNFINISHED;
    victim.id = feed_put(feed, victim);
    int64_t holder = feed_call(feed, 2, CLASS_ALLOC_PINNED, -1, 50, 800);
    struct wait wait = wait_of(victim.id, LOCK_MODE_READ, 100, 500);
    wait.owner_thread_id = 2;
    wait.finished = wait.acquired = false;
    int64_t wait_id = ingest_wait(feed->ingest, &wait);
    ingest_advance(feed->ingest, 500 * NS_PER_US);

    victim.flags = CALL_EXAMINED;
    victim.duration_ns = 810 * NS_PER_US;
    feed_put(feed, victim);
    release(feed, 2, holder, LOCK, 790, false);
    release(feed, 3, 0, LOCK, 890, false);
    wait = wait_of(victim.id, LOCK_MODE_READ, 100, 900);
    wait.id = wait_id;
    ingest_wait(feed->ingest, &wait);

    victim = feed_row(feed, 1, CLASS_LAUNCH, -1, 1000, 2000);
    victim.flags = CALL_UNFINISHED;
    int64_t hung = feed_put(feed, victim);
    feed_call(feed, 3, CLASS_CREATE, -1, 950, 2000);
    wait = wait_of(hung, LOCK_MODE_READ, 1010, 2000);
    wait.owner_thread_id = 3;
    wait.acquired = false;
    ingest_wait(feed->ingest, &wait);
    feed_finish(feed);
    feed_expect(feed, WAITS, "1|100|690|2|alloc-pinned 1|790|110|3| 3|1010|990|3|create");
    expect_budget(feed, 1, "lock|800 self|10");
    expect_budget(feed, hung, "lock|990 unknown|10");
    feed_close(feed);
}

TEST(waits_are_inferred_from_calls_that_hold_the_lock)
{
    struct feed *feed = feed_open(WITH_OPS);
    int64_t victim = feed_call(feed, 1, CLASS_LAUNCH, -1, 100, 1000);
    feed_call(feed, 2, CLASS_ALLOC_DEVICE, -1, 50, 400);
    feed_call(feed, 3, CLASS_CREATE, -1, 390, 600);
    feed_call(feed, 2, CLASS_ALLOC_PINNED, -1, 700, 995);
    feed_call(feed, 4, CLASS_SYNC_STREAM, 9, 50, 990);
    /* This one returned while the allocation went on, so it did not wait for it. */
    int64_t bystander = feed_call(feed, 1, CLASS_LAUNCH, -1, 2000, 2100);
    feed_call(feed, 2, CLASS_ALLOC_DEVICE, -1, 1900, 3000);
    feed_finish(feed);
    feed_expect(feed,
                "SELECT wait_id, start_ns / 1000, duration_ns / 1000, holder_name, evidence "
                "FROM lock_waits WHERE tid = 1",
                "1|100|300|alloc-device|inferred 1|400|200|create|inferred "
                "3|700|295|alloc-pinned|inferred");
    expect_budget(feed, victim, "lock|795 unknown|105");
    expect_budget(feed, bystander, "unknown|100");
    feed_close(feed);
}

TEST(a_holder_may_return_late_from_a_long_wait)
{
    struct feed *feed = feed_open(WITH_OPS);
    feed_call(feed, 1, CLASS_LAUNCH, -1, 100, 30000);
    ingest_advance(feed->ingest, 31 * NS_PER_MS);
    feed_call(feed, 2, CLASS_FREE_DEVICE, -1, 50, 33000);
    feed_finish(feed);
    feed_expect(feed, WAITS, "1|100|29900|2|free-device");
    feed_close(feed);
}

TEST(of_two_writers_the_later_is_inferred_to_wait)
{
    struct feed *feed = feed_open(WITH_OPS);
    feed_call(feed, 1, CLASS_ALLOC_DEVICE, -1, 100, 500);
    feed_call(feed, 2, CLASS_ALLOC_DEVICE, -1, 200, 510);
    feed_finish(feed);
    feed_expect(feed, "SELECT tid, duration_ns / 1000, holder_tid FROM lock_waits", "2|300|1");
    feed_close(feed);
}

TEST(a_call_in_progress_has_let_nobody_through)
{
    struct feed *feed = feed_open(WITH_OPS);
    struct call_row other = feed_row(feed, 2, CLASS_ALLOC_DEVICE, -1, 50, 210);
    other.flags = CALL_UNFINISHED;
    feed_put(feed, other);
    feed_call(feed, 1, CLASS_LAUNCH, -1, 100, 200);
    struct call_row hung = feed_row(feed, 3, CLASS_LAUNCH, -1, 150, 210);
    hung.flags = CALL_UNFINISHED;
    feed_put(feed, hung);
    feed_finish(feed);
    feed_expect(feed, "SELECT tid, duration_ns / 1000, holder_tid FROM lock_waits", "3|60|2");
    feed_close(feed);
}

TEST(a_sync_waits_for_its_own_work)
{
    struct feed *feed = feed_open(WITH_ALL);
    feed_kernel(feed, 1, 7, 0, 10, 500);
    feed_kernel(feed, 1, 8, 10, 20, 520);
    feed_kernel(feed, 1, 9, 20, 30, 900);
    int64_t on_stream = feed_call(feed, 1, CLASS_SYNC_STREAM, 7, 100, 530);
    int64_t on_device = feed_call(feed, 1, CLASS_SYNC_DEVICE, -1, 600, 950);
    feed_kernel(feed, 2, 10, 700, 710, 940); /* submitted too late to be waited for */
    int64_t idle = feed_call(feed, 1, CLASS_SYNC_STREAM, 7, 1000, 1003);
    int64_t unexplained = feed_call(feed, 1, CLASS_SYNC_STREAM, 7, 2000, 3000);
    feed_finish(feed);
    expect_budget(feed, on_stream, "gpu-wait|400@10 wakeup|30@10");
    expect_budget(feed, on_device, "gpu-wait|300@30 wakeup|50@30");
    expect_budget(feed, idle, "self|3");
    expect_budget(feed, unexplained, "unknown|1000");
    feed_close(feed);
}

TEST(an_event_sync_waits_for_the_work_before_the_record)
{
    struct feed *feed = feed_open(WITH_ALL);
    feed_kernel(feed, 1, 7, 0, 10, 500);
    struct call_row row = feed_row(feed, 1, CLASS_EVENT_RECORD, 7, 10, 12);
    row.handle = 0xe0;
    feed_put(feed, row);
    feed_kernel(feed, 1, 7, 20, 501, 520);
    row = feed_row(feed, 2, CLASS_SYNC_EVENT, -1, 100, 560);
    row.handle = 0xe0;
    int64_t sync = feed_put(feed, row);
    feed_finish(feed);
    expect_budget(feed, sync, "gpu-wait|400@10 wakeup|60@10");
    feed_close(feed);
}

TEST(copies_and_frees_wait_for_the_gpu_unasked)
{
    struct feed *feed = feed_open(WITH_ALL);
    feed_kernel(feed, 1, 7, 0, 10, 500);
    int64_t staged = feed_call(feed, 1, CLASS_COPY_ASYNC, -1, 100, 560);
    feed_op(feed, staged, copy_shape(feed, MEMORY_PAGEABLE), 7, 502, 550);
    int64_t pinned = feed_call(feed, 1, CLASS_COPY, -1, 600, 800);
    feed_op(feed, pinned, copy_shape(feed, MEMORY_PINNED), 7, 610, 790);
    int64_t queued = feed_call(feed, 1, CLASS_COPY_ASYNC, -1, 900, 950);
    feed_op(feed, queued, copy_shape(feed, MEMORY_PINNED), 7, 920, 1500);
    struct call_row row = feed_row(feed, 1, CLASS_FREE_DEVICE, -1, 1000, 1600);
    row.ioctl_ns = 70 * NS_PER_US;
    int64_t freed = feed_put(feed, row);
    feed_finish(feed);
    expect_budget(feed, staged, "gpu-wait|448@10 self|12");
    expect_budget(feed, pinned, "gpu-wait|180@610 self|10 wakeup|10@610");
    expect_budget(feed, queued, "self|50");
    expect_budget(feed, freed, "gpu-wait|500@920 kernel-driver|70 self|30");
    feed_close(feed);
}

TEST(what_was_not_recorded_is_unknown)
{
    struct feed *feed = feed_open(WITH_WAITS);
    int64_t launch = feed_call(feed, 1, CLASS_LAUNCH, -1, 0, 30);
    int64_t sync = feed_call(feed, 1, CLASS_SYNC_DEVICE, -1, 40, 70);
    int64_t freed = feed_call(feed, 1, CLASS_FREE_DEVICE, -1, 100, 200);
    feed_finish(feed);
    expect_budget(feed, launch, "self|30");
    expect_budget(feed, sync, "unknown|30");
    expect_budget(feed, freed, "unknown|100");
    feed_expect(feed, "SELECT * FROM losses", "");
    feed_close(feed);
}

TEST(late_evidence_corrects_a_budget_and_names_what_was_compiled)
{
    struct feed *feed = feed_open(WITH_ALL);
    int64_t launch = feed_call(feed, 1, CLASS_LAUNCH, -1, 0, 1000);
    feed_op(feed, launch, feed->kernel_id, 7, 1001, 1002);
    span(feed, launch, SPAN_DRIVER_START, 0, 200, NULL);
    span(feed, launch, SPAN_MODULE_LOAD, 150, 900, "app");
    ingest_advance(feed->ingest, NS_PER_S);
    struct compilation_row compilation = {
        .start_ns = 300 * NS_PER_US, .duration_ns = 500 * NS_PER_US, .process_id = FEED_PROCESS};
    ingest_compilation(feed->ingest, &compilation, (uint32_t)launch);
    feed_finish(feed);
    expect_budget(feed, launch, "init|150 jit|500 module-load|250 self|100");
    feed_expect(feed, "SELECT call_id, module, kernel FROM jit", "1|app|kernel");
    feed_close(feed);
}

TEST(each_gap_is_blamed_on_its_largest_share)
{
    struct feed *feed = feed_open(WITH_ALL);
    feed_kernel(feed, 1, 7, 0, 10, 100);
    feed_kernel(feed, 1, 7, 10, 102, 200);
    feed_kernel(feed, 2, 8, 20, 150, 300); /* overlaps, so there is no gap before it */
    feed_kernel(feed, 1, 7, 1000, 1010, 1100);
    struct call_row row = feed_row(feed, 1, CLASS_ALLOC_PINNED, -1, 1150, 1900);
    row.ioctl_ns = 700 * NS_PER_US;
    feed_put(feed, row);
    feed_kernel(feed, 1, 7, 2000, 2010, 2100);
    feed_kernel(feed, 1, 7, 2101, 2110, 2200);
    feed_op(feed, 999, feed->kernel_id, 7, 2500, 2600);
    feed_finish(feed);
    feed_expect(feed, GAPS,
                "100|2|queued|2 300|710|host|4 1100|910|kernel-driver|5 2100|10|launch|7 "
                "2200|300|unknown|");
    feed_expect(feed, "SELECT host_ns / 1000 FROM gpu_gaps WHERE call_id = 5", "150");
    feed_close(feed);
}

TEST(an_allocation_in_a_gap_of_the_hosts_is_no_launch)
{
    struct feed *feed = feed_open(WITH_ALL);
    feed_kernel(feed, 1, 7, 0, 10, 100);
    feed_call(feed, 1, CLASS_ALLOC_DEVICE, -1, 200, 500);
    feed_kernel(feed, 1, 7, 1000, 1010, 1100);
    feed_finish(feed);
    feed_expect(feed, GAPS, "100|910|host|3");
    feed_expect(feed, "SELECT host_ns / 1000, other_ns / 1000 FROM gap", "600|300");
    feed_close(feed);

    struct gap_row gap = {.duration_ns = 910, .cause = CAUSE_HOST, .host_ns = 600, .other_ns = 300};
    int64_t half_ns[CAUSE_COUNT] = {0};
    gap_add_by_cause(&gap, 455, half_ns);
    assert_int_equal(half_ns[CAUSE_HOST], 300);
    assert_int_equal(half_ns[CAUSE_SELF], 150);
    assert_int_equal(half_ns[CAUSE_LAUNCH], 5);
}

TEST(a_gap_waits_for_work_that_is_withheld)
{
    struct feed *feed = feed_open(WITH_ALL);
    feed_kernel(feed, 1, 7, 0, 10, 100);
    int64_t withheld = feed_call(feed, 2, CLASS_LAUNCH, -1, 50, 55);
    feed_kernel(feed, 1, 7, 500, 510, 600);
    ingest_advance(feed->ingest, 50 * NS_PER_US);
    feed_op(feed, withheld, feed->kernel_id, 8, 60, 900);
    feed_finish(feed);
    feed_expect(feed, GAPS, "");
    feed_close(feed);
}

TEST(only_launches_that_should_have_run_are_missed)
{
    struct feed *feed = feed_open(WITH_ALL);
    feed_kernel(feed, 1, 7, 0, 10, 20);
    feed_call(feed, 1, CLASS_LAUNCH, -1, 10, 15);
    feed_call(feed, 1, CLASS_GRAPH_LAUNCH, -1, 20, 25);
    struct call_row row = feed_row(feed, 1, CLASS_LAUNCH, -1, 30, 35);
    row.result = 1;
    feed_put(feed, row);
    row = feed_row(feed, 1, CLASS_LAUNCH, -1, 40, 45);
    row.flags = CALL_CAPTURING;
    feed_put(feed, row);
    feed_finish(feed);
    feed_expect(feed, "SELECT what, count FROM losses", "launches with no GPU record|2");
    feed_close(feed);
}

/* Each kernel truly starts 8 us after its launch began, and its sync returns 3 us after its end. */
static void run_skewed(struct feed *feed, int64_t from_us, int64_t skew_us)
{
    for (int64_t at_us = from_us; at_us < from_us + 1000; at_us += 100) {
        feed_kernel(feed, 1, 7, at_us, at_us + 8 + skew_us, at_us + 50 + skew_us);
        feed_call(feed, 1, CLASS_SYNC_STREAM, 7, at_us + 6, at_us + 53);
    }
    ingest_advance(feed->ingest, (from_us + 1000) * NS_PER_US);
}

TEST(skew_is_corrected_by_the_least_that_restores_cause_and_effect)
{
    struct feed *feed = feed_open(WITH_ALL);
    run_skewed(feed, 1000, 2);
    run_skewed(feed, 3000, 400);
    run_skewed(feed, 5000, 398);
    run_skewed(feed, 7000, -400);
    feed_finish(feed);
    feed_expect(feed, "SELECT offset_ns / 1000, uncertainty_ns / 1000 FROM clock_skew",
                "0|10 -397|9 392|11");
    feed_expect(feed,
                "SELECT count(*) FROM op JOIN call launch ON launch.id = op.call_id "
                "JOIN call sync ON sync.id = launch.id + 1 WHERE op.start_ns >= launch.start_ns "
                "AND op.start_ns + op.duration_ns <= sync.start_ns + sync.duration_ns",
                "40");
    feed_close(feed);
}

TEST(a_collector_that_takes_over_loses_no_conclusion)
{
    struct feed *feed = feed_open(WITH_ALL);
    feed_kernel(feed, 1, 7, 0, 10, 100);
    ingest_advance(feed->ingest, 10 * NS_PER_S);
    feed_restart(feed);
    feed_kernel(feed, 1, 7, 11000000, 11000010, 11000100);
    feed_finish(feed);
    feed_expect(feed, "SELECT start_ns / 1000, duration_ns / 1000 FROM gpu_gaps", "100|10999910");
    feed_close(feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_is_split_among_its_holders),
        cmocka_unit_test(a_writer_waits_for_readers),
        cmocka_unit_test(a_holder_that_was_letting_go_is_named_and_an_old_one_is_not),
        cmocka_unit_test(a_wait_in_progress_names_the_owner_and_is_written_over),
        cmocka_unit_test(waits_are_inferred_from_calls_that_hold_the_lock),
        cmocka_unit_test(a_holder_may_return_late_from_a_long_wait),
        cmocka_unit_test(of_two_writers_the_later_is_inferred_to_wait),
        cmocka_unit_test(a_call_in_progress_has_let_nobody_through),
        cmocka_unit_test(a_sync_waits_for_its_own_work),
        cmocka_unit_test(an_event_sync_waits_for_the_work_before_the_record),
        cmocka_unit_test(copies_and_frees_wait_for_the_gpu_unasked),
        cmocka_unit_test(what_was_not_recorded_is_unknown),
        cmocka_unit_test(late_evidence_corrects_a_budget_and_names_what_was_compiled),
        cmocka_unit_test(each_gap_is_blamed_on_its_largest_share),
        cmocka_unit_test(an_allocation_in_a_gap_of_the_hosts_is_no_launch),
        cmocka_unit_test(a_gap_waits_for_work_that_is_withheld),
        cmocka_unit_test(only_launches_that_should_have_run_are_missed),
        cmocka_unit_test(skew_is_corrected_by_the_least_that_restores_cause_and_effect),
        cmocka_unit_test(a_collector_that_takes_over_loses_no_conclusion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
