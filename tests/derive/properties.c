/* What holds for any call and any trace, tried on seeded random ones. */
#include "derive/feed.h"

#include "base/vec.h"
#include "derive/budget.h"

#define SPLITS 20000
#define PROGRAMS 25
#define CALLS 400
#define STREAMS 3
#define LOCK 0x7000

static const enum cause placed_causes[] = {CAUSE_TRACER,      CAUSE_LOCK,      CAUSE_JIT,
                                           CAUSE_MODULE_LOAD, CAUSE_INIT,      CAUSE_GPU_WAIT,
                                           CAUSE_WAKEUP,      CAUSE_QUEUE_FULL};

/* The rule itself, one nanosecond at a time: each takes the first cause that applies. */
static struct budget_row split_slowly(const struct call_row *call, const struct parts *parts)
{
    struct budget_row budget = {0};
    for (int64_t ns = call->start_ns; ns < END_NS(call); ns++) {
        bool is_tracer =
            ns < call->start_ns + call->tracer_head_ns || ns >= END_NS(call) - call->tracer_tail_ns;
        enum cause first = is_tracer ? CAUSE_TRACER : CAUSE_SELF;
        VEC_EACH (part, parts)
            if (part->start_ns <= ns && ns < part->end_ns && part->cause < first)
                first = part->cause;
        budget.part_ns[first]++;
    }
    return budget;
}

static void check_split(uint64_t *seed)
{
    struct call_row call = {.start_ns = 100, .duration_ns = test_random(seed, 200)};
    call.tracer_head_ns = test_random(seed, call.duration_ns / 4 + 1);
    call.tracer_tail_ns = test_random(seed, call.duration_ns / 4 + 1);
    call.ioctl_ns = test_random(seed, 2) * test_random(seed, 200);
    struct parts parts = {0};
    for (int64_t count = test_random(seed, 8); count > 0; count--) {
        int64_t start_ns = test_random(seed, 350);
        VEC_PUSH(&parts, (struct part){start_ns, start_ns + test_random(seed, 100),
                                       placed_causes[test_random(seed, COUNT_OF(placed_causes))]});
    }
    struct call_facts facts = {.parts = &parts, .rest_is_unknown = test_random(seed, 2)};
    facts.off_cpu_ns = test_random(seed, 2) * test_random(seed, 250);
    struct budget_row slow = split_slowly(&call, &parts);
    struct budget_row fast = budget_split(&call, &facts);
    VEC_FREE(&parts);

    int64_t sum_ns = 0, before_ns = 0;
    for (int cause = 0; cause < BUDGET_CAUSES; cause++) {
        assert_true(fast.part_ns[cause] >= 0);
        sum_ns += fast.part_ns[cause];
        before_ns += cause < CAUSE_DESCHEDULED ? slow.part_ns[cause] : 0;
        if (cause < (fast.part_ns[CAUSE_DESCHEDULED] ? CAUSE_DESCHEDULED : CAUSE_KERNEL_DRIVER))
            assert_int_equal(fast.part_ns[cause], slow.part_ns[cause]);
    }
    assert_int_equal(sum_ns, call.duration_ns);
    assert_int_equal(fast.part_ns[CAUSE_DESCHEDULED],
                     max_i64(0, min_i64(facts.off_cpu_ns, call.duration_ns) - before_ns));
    assert_int_equal(fast.part_ns[facts.rest_is_unknown ? CAUSE_SELF : CAUSE_UNKNOWN], 0);
    int64_t rest_ns = fast.part_ns[CAUSE_SELF] + fast.part_ns[CAUSE_UNKNOWN];
    assert_int_equal(fast.part_ns[CAUSE_KERNEL_DRIVER],
                     min_i64(call.ioctl_ns, rest_ns + fast.part_ns[CAUSE_KERNEL_DRIVER]));
}

TEST(a_budget_sums_exactly_and_follows_precedence)
{
    uint64_t seed = 1;
    for (int i = 0; i < SPLITS; i++)
        check_split(&seed);
}

/* A call, with the evidence that it may have: those with no duration are absent. */
struct act {
    enum api_class class;
    int stream;
    struct call_row call;
    struct op_row op;
    struct span_row span;
    struct wait wait;
    bool call_sent, op_sent;
};

struct program {
    struct act acts[CALLS]; /* by start */
    int64_t end_ns;
};

static void add_evidence(uint64_t *seed, struct act *act)
{
    struct call_row *call = &act->call;
    call->tracer_head_ns = test_random(seed, 500);
    call->tracer_tail_ns = test_random(seed, 500);
    call->ioctl_ns = test_random(seed, 4) ? 0 : test_random(seed, call->duration_ns);
    int64_t half_ns = call->duration_ns / 2;
    if (!test_random(seed, 4)) {
        act->span.start_ns = call->start_ns - 1000 + test_random(seed, half_ns);
        act->span.duration_ns = test_random(seed, call->duration_ns);
        act->span.kind = test_random(seed, SPAN_KIND_COUNT);
        act->span.amount_ns = test_random(seed, act->span.duration_ns + 1);
    }
    if (!test_random(seed, 4)) {
        act->wait = (struct wait){
            .thread_id = call->thread_id, .lock = LOCK, .finished = true, .acquired = true};
        act->wait.start_ns = call->start_ns + test_random(seed, half_ns);
        act->wait.end_ns = act->wait.start_ns + test_random(seed, half_ns);
    }
}

static void invent(uint64_t seed, struct program *program)
{
    static const enum api_class classes[] = {
        CLASS_LAUNCH,      CLASS_LAUNCH,       CLASS_LAUNCH,      CLASS_COPY, CLASS_SYNC_STREAM,
        CLASS_SYNC_DEVICE, CLASS_ALLOC_DEVICE, CLASS_FREE_DEVICE, CLASS_OTHER};
    int64_t thread_ns[FEED_THREADS] = {2000, 3000, 4000, 5000}, stream_ns[STREAMS] = {0};
    *program = (struct program){0};
    for (struct act *act = program->acts; act < program->acts + CALLS; act++) {
        int thread = 0;
        for (int i = 1; i < FEED_THREADS; i++)
            thread = thread_ns[i] < thread_ns[thread] ? i : thread;
        act->class = classes[test_random(&seed, COUNT_OF(classes))];
        act->stream = (int)test_random(&seed, STREAMS);
        int64_t start_ns = thread_ns[thread], ready_ns = start_ns;
        if (class_submits(act->class)) {
            act->op.start_ns = max_i64(start_ns, stream_ns[act->stream]) + 1000;
            act->op.start_ns += test_random(&seed, 9000);
            act->op.duration_ns = 1000 + test_random(&seed, 90000);
            stream_ns[act->stream] = END_NS(&act->op);
        }
        for (int i = 0; i < STREAMS; i++)
            if (act->class == CLASS_SYNC_DEVICE || act->class == CLASS_FREE_DEVICE ||
                (i == act->stream && (act->class == CLASS_SYNC_STREAM || act->class == CLASS_COPY)))
                ready_ns = max_i64(ready_ns, stream_ns[i]);
        act->call =
            (struct call_row){.start_ns = start_ns,
                              .duration_ns = ready_ns - start_ns + 2000 + test_random(&seed, 80000),
                              .thread_id = thread + 1,
                              .handle = class_is_free(act->class),
                              .correlation = act - program->acts + 1};
        add_evidence(&seed, act);
        thread_ns[thread] = END_NS(&act->call) + test_random(&seed, 200000);
        program->end_ns = max_i64(program->end_ns, thread_ns[thread] + NS_PER_S / 100);
    }
}

static void send_call(struct feed *feed, struct act *act, int64_t now_ns)
{
    struct call_row row = act->call;
    row.api_id = feed->api_ids[act->class];
    row.queue_id = ingest_queue(feed->ingest, FEED_PROCESS, 0,
                                act->class == CLASS_SYNC_STREAM ? act->stream : -1);
    row.flags = CALL_EXAMINED;
    if (END_NS(&row) > now_ns) {
        row.flags = CALL_UNFINISHED;
        row.duration_ns = now_ns - row.start_ns;
        row.tracer_head_ns = row.tracer_tail_ns = 0;
    }
    act->call.id = ingest_call(feed->ingest, &row);
    if (END_NS(&act->call) <= now_ns)
        ingest_release(feed->ingest, &(struct release){END_NS(&row), row.thread_id, LOCK,
                                                       (uint32_t)row.correlation, false});
}

static void send_evidence(struct feed *feed, struct act *act)
{
    act->wait.correlation = (uint32_t)act->call.correlation;
    if (act->span.duration_ns)
        ingest_span(feed->ingest, &act->span, FEED_PROCESS, act->wait.correlation, true);
    if (act->wait.end_ns && (feed->evidence & WITH_WAITS))
        ingest_wait(feed->ingest, &act->wait);
}

/* Sends what a collector could see at `now_ns`. Some GPU work that has ended is withheld. */
static void send_until(struct feed *feed, struct program *program, int64_t now_ns, uint64_t *seed)
{
    struct act *end = program->acts;
    for (; end < program->acts + CALLS && end->call.start_ns < now_ns; end++)
        if (!end->call_sent)
            send_call(feed, end, now_ns);
    int64_t complete_ns = now_ns - NS_PER_US;
    for (struct act *act = program->acts; act < end; act++) {
        if (!act->call_sent && END_NS(&act->call) <= now_ns) {
            act->call_sent = true;
            send_evidence(feed, act);
        }
        if (!act->op.duration_ns || act->op_sent)
            continue;
        if (now_ns < program->end_ns && (END_NS(&act->op) > now_ns || !test_random(seed, 8))) {
            complete_ns = min_i64(complete_ns, act->call.start_ns);
            continue;
        }
        act->op.queue_id = ingest_queue(feed->ingest, FEED_PROCESS, 0, act->stream);
        act->op.shape_id = feed->kernel_id;
        ingest_op(feed->ingest, &act->op, (uint32_t)act->call.correlation);
        act->op_sent = true;
    }
    ingest_advance(feed->ingest, complete_ns);
}

enum manner {
    ALL_AT_ONCE,
    BIT_BY_BIT,
    WITH_RESTARTS,
};

static struct feed *record(uint64_t seed, enum feed_evidence evidence, enum manner manner)
{
    static struct program program;
    invent(seed << 32, &program);
    struct feed *feed = feed_open(evidence);
    for (int64_t now_ns = 0; manner != ALL_AT_ONCE && now_ns < program.end_ns;
         now_ns += test_random(&seed, 600 * NS_PER_US)) {
        send_until(feed, &program, now_ns, &seed);
        if (manner == WITH_RESTARTS && !test_random(&seed, 30))
            feed_restart(feed);
    }
    send_until(feed, &program, program.end_ns, &seed);
    feed_finish(feed);
    return feed;
}

static void check_trace(const struct feed *feed)
{
    feed_expect(feed, "SELECT count(*), sum(finished) FROM calls", "400|400");
    /* The view leaves out parts that are not positive, so a negative one spoils the sum. */
    feed_expect(feed,
                "SELECT count(*) FROM calls c JOIN (SELECT call_id, sum(duration_ns) AS ns FROM "
                "call_budget GROUP BY 1) b ON b.call_id = c.id AND b.ns = c.duration_ns",
                "400");
    feed_expect(feed,
                "SELECT wait_id FROM lock_waits GROUP BY 1 HAVING min(duration_ns) < 0 OR "
                "sum(duration_ns) <> max(start_ns + duration_ns) - min(start_ns)",
                "");
    feed_expect(feed, "SELECT count(*) > 0, sum(tid IS holder_tid) FROM lock_waits", "1|0");
    feed_expect(feed, "SELECT count(*) > 0, sum(cause = 'unknown' AND NOT call_id) FROM gpu_gaps",
                "1|0");
    /* The gaps are exactly the stretches in which nothing ran. */
    char *idle = feed_ask(feed, "SELECT busy_ns, start_ns FROM (SELECT start_ns, max(start_ns + "
                                "duration_ns) OVER (ORDER BY start_ns ROWS BETWEEN UNBOUNDED "
                                "PRECEDING AND 1 PRECEDING) AS busy_ns FROM op) "
                                "WHERE busy_ns < start_ns");
    feed_expect(feed, "SELECT start_ns, start_ns + duration_ns FROM gpu_gaps ORDER BY 1", idle);
    free(idle);
    feed_expect(feed, "SELECT * FROM losses", "");
    feed_expect(feed, "SELECT DISTINCT offset_ns FROM clock_skew", "0");
}

static void expect_same_conclusions(const struct feed *one, const struct feed *other)
{
    static const char *const questions[] = {
        "SELECT c.correlation, cause, b.duration_ns, op.start_ns FROM call_budget b JOIN call c ON "
        "c.id = b.call_id LEFT JOIN op ON op.id = gpu_op_id ORDER BY 1, 2",
        "SELECT g.start_ns, cause, host_ns, correlation FROM gpu_gaps g "
        "JOIN call ON call.id = call_id ORDER BY 1",
    };
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        char *first = feed_ask(one, questions[i]), *second = feed_ask(other, questions[i]);
        size_t same = 0;
        while (first[same] && first[same] == second[same])
            same++;
        if (first[same] != second[same]) {
            same -= min_i64((int64_t)same, 60);
            fail_msg("%s\n  gives %.160s\n  and   %.160s", questions[i], first + same,
                     second + same);
        }
        free(first);
        free(second);
    }
}

static void compare_manners(enum feed_evidence evidence, enum manner manner)
{
    for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
        struct feed *whole = record(seed, evidence, ALL_AT_ONCE);
        struct feed *streamed = record(seed, evidence, manner);
        check_trace(streamed);
        expect_same_conclusions(whole, streamed);
        feed_close(whole);
        feed_close(streamed);
    }
}

TEST(streaming_changes_no_conclusion)
{
    compare_manners(WITH_ALL, BIT_BY_BIT);
}

TEST(streaming_changes_no_inference)
{
    compare_manners(WITH_OPS, BIT_BY_BIT);
}

TEST(a_change_of_collector_changes_no_conclusion)
{
    compare_manners(WITH_ALL, WITH_RESTARTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_sums_exactly_and_follows_precedence),
        cmocka_unit_test(streaming_changes_no_conclusion),
        cmocka_unit_test(streaming_changes_no_inference),
        cmocka_unit_test(a_change_of_collector_changes_no_conclusion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
