/* host-gap's causes, and the report's lists, on programs whose host is sampled. */
#include <stdio.h>

#include "findings/made.h"
#include "unit/sampled.h"

#define LOOP "train.py:30:main"
#define NEXT LOOP " > /p/torch/utils/data/dataloader.py:700:__next__"
#define GET NEXT " > /p/torch/utils/data/dataloader.py:1200:_try_get_data"
#define START LOOP " > /p/torch/utils/data/dataloader.py:438:_get_iterator"
#define FETCH " > /p/torch/utils/data/_utils/fetch.py:50:fetch > data.py:12:__getitem__"
#define WORKER "/p/torch/utils/data/_utils/worker.py:300:_worker_loop"
#define TUNER LOOP " > /p/triton/runtime/autotuner.py:160:_bench"

static struct builder *begin(void)
{
    struct builder *b = builder_open(NULL);
    writer_fact(b->writer, b->process_id, -1, "sleep_watch", "on");
    builder_compute(b, MS);
    return b;
}

static struct made end(struct builder *b)
{
    return analyse(builder_finish(b), NULL);
}

static struct host_sample_row doing(struct builder *b, enum host_state state, const char *stack)
{
    return (struct host_sample_row){.state = state, .stack_id = sampled_stack(b, stack)};
}

static void spend(struct builder *b, enum host_state state, const char *stack, int64_t duration_ns)
{
    sampled_spend(b, doing(b, state, stack), duration_ns);
}

/* Another thread does this while the one that acts spends its next `duration_ns`. */
static void meanwhile(struct builder *b, int64_t thread_id, struct host_sample_row what,
                      int64_t duration_ns)
{
    what.thread_id = thread_id;
    what.start_ns = b->thread->now_ns;
    what.duration_ns = duration_ns;
    sampled_put(b, what);
}

static int64_t other_thread(struct builder *b)
{
    builder_use_thread(b, 1);
    builder_use_thread(b, 0);
    return b->threads[1].id;
}

/* Too many launches for sync-per-launch, and none tiny. */
static void gpu_step(struct builder *b, int64_t run_ns)
{
    builder_at(b, "train.py", 40);
    for (int i = 0; i < 10; i++)
        builder_launch(b, "step", 3 * US, run_ns / 10);
    builder_sync(b, 2 * US);
}

static const struct finding *with_cause(struct made made, enum host_cause cause)
{
    VEC_EACH (finding, &made.report->findings)
        if (finding->rule == RULE_HOST_GAP && finding->cause == cause)
            return finding;
    return NULL;
}

static const struct finding *expect(struct made made, enum host_cause cause, int line,
                                    int64_t saving_ns)
{
    const struct finding *finding = with_cause(made, cause);
    if (!finding) {
        fail_msg("no host-gap for %s", host_cause_names[cause]);
        abort();
    }
    assert_int_equal(line_of(made, finding), line);
    assert_near(finding->saving_alone_ns, saving_ns, 15);
    assert_int_equal(made.report->verdict, VERDICT_HOST_BOUND);
    return finding;
}

static void expect_none(struct made made)
{
    assert_null(find(made, "host-gap"));
    discard(made);
}

TEST(a_long_gap_is_not_given_as_the_collector_s_pause)
{
    struct builder *b = begin();
    struct host_sample_row collecting = doing(b, HOST_RUNNING, LOOP " > train.py:11:remember");
    collecting.flags = HOST_COLLECTS_GARBAGE;
    for (int i = 0; i < 20; i++) {
        gpu_step(b, 2 * MS);
        spend(b, HOST_RUNNING, LOOP " > train.py:5:decode", 300 * MS);
        sampled_spend(b, collecting, 200 * MS);
    }
    struct made made = end(b);
    const char *evidence = expect(made, HOST_CAUSE_GC, 11, 19 * (200 * MS))->evidence;
    assert_in_range(strtol(strstr(evidence, "up to ") + strlen("up to "), NULL, 10), 190, 220);
    discard(made);
}

TEST(several_causes_make_several_findings_at_their_own_lines)
{
    struct builder *b = begin();
    struct host_sample_row collecting = doing(b, HOST_RUNNING, LOOP " > train.py:11:remember");
    struct host_sample_row reading = doing(b, HOST_IO, LOOP " > train.py:21:fetch");
    collecting.flags = HOST_COLLECTS_GARBAGE;
    reading.system_call_id = writer_name(b->writer, "pread64");
    reading.object_id = writer_name(b->writer, "/data/shard");
    for (int i = 0; i < 600; i++) {
        gpu_step(b, 2 * MS);
        spend(b, HOST_RUNNING, LOOP " > train.py:5:decode", 3 * MS);
        sampled_spend(b, reading, 2 * MS);
        if (i % 60 == 30)
            sampled_spend(b, collecting, 80 * MS);
    }
    struct made made = end(b);
    expect(made, HOST_CAUSE_COMPUTE, 5, 1800 * MS);
    assert_says(expect(made, HOST_CAUSE_IO, 21, 1200 * MS)->evidence, "pread64 on /data/shard");
    const struct finding *gc = expect(made, HOST_CAUSE_GC, 11, 800 * MS);
    assert_says(gc->fix, "gc.freeze()");
    assert_says(gc->fix, "calls gc.collect()");
    assert_says(gc->evidence, "about 800 ms");
    assert_null(with_cause(made, HOST_CAUSE_NONE));

    const struct finding *jitter = find(made, "frame-jitter");
    assert_int_equal(jitter->cause, HOST_CAUSE_GC);
    assert_int_equal(line_of(made, jitter), 11);
    assert_int_equal(jitter->culprit_rank, gc->rank);

    const struct host_costs *idle = &made.report->host.idle;
    assert_int_equal(idle->count, 3);
    assert_int_equal(made.trace->sites.items[idle->items[0].site_id].line, 5);
    assert_near(idle->items[0].duration_ns, 1800 * MS, 10);
    discard(made);
}

TEST(a_few_samples_name_no_cause)
{
    struct builder *b = begin();
    for (int i = 0; i < 10; i++) {
        gpu_step(b, MS);
        spend(b, HOST_RUNNING, "train.py:5:decode", 2 * MS);
    }
    struct made made = end(b);
    assert_int_equal(find(made, "host-gap")->cause, HOST_CAUSE_NONE);
    assert_says(find(made, "host-gap")->fix, "--sample-rate");
    assert_null(with_cause(made, HOST_CAUSE_COMPUTE));
    assert_int_equal(made.report->host.idle.count, 0);
    discard(made);
}

TEST(the_gil_and_a_lock_blame_the_holder)
{
    static const struct {
        enum host_state state;
        enum host_cause cause;
    } kinds[] = {{HOST_GIL, HOST_CAUSE_GIL}, {HOST_LOCK, HOST_CAUSE_LOCK}};
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct builder *b = begin();
        struct host_sample_row waiting = doing(b, kinds[k].state, LOOP);
        waiting.holder_thread_id = other_thread(b);
        waiting.holder_stack_id = sampled_stack(b, "stats.py:77:summarise");
        if (kinds[k].state == HOST_LOCK)
            waiting.lock_stack_id = sampled_stack(b, "stats.py:75:summarise");
        for (int i = 0; i < 200; i++) {
            gpu_step(b, 2 * MS);
            sampled_spend(b, waiting, 5 * MS);
        }
        struct made made = end(b);
        assert_says(expect(made, kinds[k].cause, 77, 1000 * MS)->evidence, "waited at train.py:30");
        if (kinds[k].state == HOST_LOCK)
            assert_says(find(made, "host-gap")->evidence, "having taken it at stats.py:75");
        discard(made);
    }
}

TEST(a_loader_without_workers_is_told_to_have_some)
{
    struct builder *b = begin();
    for (int i = 0; i < 50; i++) {
        spend(b, HOST_RUNNING, NEXT FETCH, 20 * MS);
        gpu_step(b, 5 * MS);
    }
    struct made made = end(b);
    const struct finding *finding = expect(made, HOST_CAUSE_DATA_LOADER, 12, 980 * MS);
    assert_says(finding->evidence, "without workers");
    assert_says(finding->evidence, "train.py:30");
    assert_says(finding->fix, "num_workers");
    discard(made);
}

static struct made starve(const char *cpus, enum host_state workers_state, int launches)
{
    struct builder *b = begin();
    int64_t workers[] = {sampled_child(b, 201), sampled_child(b, 202)};
    writer_fact(b->writer, b->process_id, -1, "cpus_allowed", cpus);
    for (int i = 0; i < 50; i++) {
        spend(b, HOST_WAIT, GET, 20 * MS);
        builder_at(b, "train.py", 40);
        for (int k = 0; k < launches; k++)
            builder_launch(b, "tiny", 10 * US, US);
        gpu_step(b, 5 * MS);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        struct host_sample_row what = doing(b, workers_state, WORKER FETCH);
        what.thread_id = workers[i];
        what.duration_ns = b->end_ns;
        sampled_put(b, what);
    }
    return end(b);
}

TEST(a_starved_loop_is_told_what_its_workers_do)
{
    struct made made = starve("16", HOST_RUNNING, 0);
    const struct finding *finding = expect(made, HOST_CAUSE_DATA_LOADER, 30, 980 * MS);
    assert_says(finding->evidence, "2 workers, mostly computing in __getitem__ (data.py:12)");
    assert_says(finding->fix, "Raise num_workers");
    assert_int_equal(made.report->processes, 1);
    discard(made);

    made = starve("2", HOST_RUNNING, 0);
    assert_says(with_cause(made, HOST_CAUSE_DATA_LOADER)->fix, "More workers will not help");
    discard(made);

    made = starve("2", HOST_SLEEP, 0);
    assert_says(with_cause(made, HOST_CAUSE_DATA_LOADER)->evidence, "mostly blocked");
    discard(made);
}

TEST(a_loop_that_unpacks_batches_is_not_told_to_add_workers)
{
    struct builder *b = begin();
    for (int i = 0; i < 50; i++) {
        spend(b, HOST_RUNNING, GET, 20 * MS);
        gpu_step(b, 5 * MS);
    }
    struct made made = end(b);
    assert_says(expect(made, HOST_CAUSE_DATA_LOADER, 30, 980 * MS)->fix, "will not help");
    discard(made);
}

TEST(copying_to_the_page_cache_is_io)
{
    static const struct {
        const char *stack;
        enum host_cause cause;
    } cases[] = {{"app.cu:60:main > /lib/libc.so.6:0:__pwrite64", HOST_CAUSE_IO},
                 {"app.cu:60:main > /lib/libc.so.6:0:fread", HOST_CAUSE_IO},
                 {"/lib/libc.so.6:0:start_thread > app.cu:60:main", HOST_CAUSE_COMPUTE}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        struct builder *b = begin();
        for (int i = 0; i < 50; i++) {
            gpu_step(b, 5 * MS);
            spend(b, HOST_RUNNING, cases[k].stack, 20 * MS);
        }
        struct made made = end(b);
        expect(made, cases[k].cause, 60, 980 * MS);
        discard(made);
    }
}

TEST(a_moment_spent_waiting_for_a_helper_does_not_give_it_the_whole_line)
{
    struct builder *b = begin();
    int64_t helper = other_thread(b);
    for (int i = 0; i < 50; i++) {
        gpu_step(b, 5 * MS);
        meanwhile(b, helper, (struct host_sample_row){.state = HOST_RUNNING}, 10 * MS);
        spend(b, HOST_WAIT, LOOP " > /p/threading.py:300:wait", 10 * MS);
        spend(b, HOST_RUNNING, LOOP " > /p/threading.py:300:wait", 40 * MS);
    }
    struct made made = end(b);
    assert_says(expect(made, HOST_CAUSE_COMPUTE, 30, 2450 * MS)->evidence, "launching thread was");
    discard(made);
}

TEST(the_gaps_before_and_after_the_loop_are_not_steady)
{
    struct builder *b = begin();
    builder_launch(b, "step", 3 * US, US);
    builder_sync(b, 2 * US);
    spend(b, HOST_RUNNING, "train.py:3:set_up", 300 * MS);
    for (int i = 0; i < 100; i++)
        gpu_step(b, 4 * MS);
    builder_launch(b, "step", 3 * US, US);
    spend(b, HOST_RUNNING, "train.py:90:tidy_up", 80 * MS);
    builder_sync(b, 2 * US);
    expect_none(end(b));
}

TEST(a_forked_worker_is_not_at_the_line_that_started_it)
{
    static const struct {
        const char *inside, *evidence, *fix;
    } cases[] = {
        {" > /p/torch/utils/data/_utils/fetch.py:50:fetch > /p/PIL/ImageFile.py:300:load",
         "in load (ImageFile.py:300)", "num_workers"},
        {" > /p/numpy/random/__init__.py:180:<module>", "started and stopped",
         "persistent_workers"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        struct builder *b = begin();
        char stack[512];
        snprintf(stack, sizeof stack, START " > " WORKER "%s", cases[k].inside);
        for (int i = 0; i < 10; i++) {
            gpu_step(b, 50 * MS);
            spend(b, HOST_RUNNING, START, 20 * MS);
            meanwhile(b, sampled_child(b, 200 + i), doing(b, HOST_RUNNING, stack), 100 * MS);
            spend(b, HOST_WAIT, GET, 100 * MS);
        }
        gpu_step(b, 50 * MS);
        struct made made = end(b);
        const struct finding *finding = expect(made, HOST_CAUSE_DATA_LOADER, 30, 1200 * MS);
        assert_says(finding->evidence, cases[k].evidence);
        assert_says(finding->fix, cases[k].fix);
        discard(made);
    }
}

TEST(a_thread_that_wakes_to_no_cpu_is_not_computing)
{
    struct builder *b = begin();
    for (int i = 0; i < 200; i++) {
        gpu_step(b, 2 * MS);
        builder_span(b, SPAN_OFF_CPU, 0, b->thread->now_ns, 3 * MS);
        struct host_sample_row ready = doing(b, HOST_RUNNING, "app.cu:60:main");
        ready.off_cpu_ns = MS;
        sampled_spend(b, ready, 3 * MS);
    }
    struct made made = end(b);
    assert_null(strstr(expect(made, HOST_CAUSE_DESCHEDULED, 60, 600 * MS)->fix, "Less work"));
    assert_null(with_cause(made, HOST_CAUSE_COMPUTE));
    discard(made);
}

TEST(a_faster_consumer_saves_nothing_while_its_producer_is_behind)
{
    struct made made = starve("16", HOST_RUNNING, 1000);
    assert_null(find(made, "tiny-kernels"));
    expect(made, HOST_CAUSE_DATA_LOADER, 30, 980 * MS);
    discard(made);
}

TEST(a_loader_gets_the_time_that_faster_launches_could_save_too)
{
    struct builder *b = begin();
    for (int i = 0; i < 50; i++) {
        spend(b, HOST_RUNNING, NEXT FETCH, 20 * MS);
        builder_through(b, "libtorch_cuda.so", "add", "train.py", 40);
        builder_launch(b, "step", 3 * US, 18 * MS);
        for (int k = 0; k < 1000; k++)
            builder_launch(b, "tiny", 20 * US, US);
    }
    struct made made = end(b);
    assert_int_equal(expect(made, HOST_CAUSE_DATA_LOADER, 12, 980 * MS)->rank, 1);
    discard(made);
}

TEST(a_program_that_uses_graphs_is_not_told_to)
{
    for (int graphs = 0; graphs < 2; graphs++) {
        struct builder *b = begin();
        builder_through(b, "libtorch_cuda.so", "add", "train.py", 40);
        for (int k = 0; k < 1000; k++)
            builder_launch(b, "tiny", 20 * US, US);
        if (graphs)
            builder_put_op(b, (struct shape_row){.kind = OP_GRAPH},
                           builder_call(b, "cudaGraphLaunch", CLASS_GRAPH_LAUNCH, CAUSE_SELF, US),
                           b->end_ns + US, US, 0);
        struct made made = end(b);
        assert_int_equal(strstr(find(made, "tiny-kernels")->fix, "reduce-overhead") == NULL,
                         graphs);
        discard(made);
    }
}

TEST(a_queue_is_followed_to_its_producer)
{
    struct builder *b = begin();
    int64_t producer = other_thread(b);
    for (int i = 0; i < 50; i++) {
        meanwhile(b, producer, doing(b, HOST_RUNNING, "app.cu:70:produce"), 20 * MS);
        spend(b, HOST_WAIT, "app.cu:30:consume", 20 * MS);
        gpu_step(b, 5 * MS);
    }
    struct made made = end(b);
    assert_true(expect(made, HOST_CAUSE_COMPUTE, 70, 980 * MS)->inferred);
    discard(made);
}

static void save(struct builder *b)
{
    const char *stack = "train.py:55:fit > /p/torch/serialization.py:960:save";
    for (int k = 0; k < 20; k++) {
        b->stack_id = sampled_stack(b, stack);
        builder_copy(b, COPY_DEVICE_TO_HOST, MEMORY_PAGEABLE, 8 << 20, MS, true);
        builder_sync(b, 2 * US);
        spend(b, HOST_RUNNING, stack, 2 * MS);
    }
}

TEST(a_checkpoint_owns_its_copies_and_synchronises)
{
    struct builder *b = begin();
    for (int i = 0; i < 20; i++) {
        builder_at(b, "train.py", 40);
        for (int k = 0; k < 10; k++)
            builder_launch(b, "step", 3 * US, 5 * MS);
        save(b);
    }
    gpu_step(b, MS);
    struct made made = end(b);
    const struct finding *finding = expect(made, HOST_CAUSE_IO, 55, 1200 * MS);
    assert_says(finding->evidence, "save (serialization.py:960)");
    assert_int_equal(finding->rank, 1);
    assert_int_equal(finding->count, 20);
    assert_null(find(made, "implicit-sync"));
    assert_null(find(made, "slow-copies"));
    assert_null(find(made, "sync-per-launch"));
    discard(made);
}

TEST(saving_the_result_after_the_loop_is_no_finding)
{
    struct builder *b = begin();
    for (int i = 0; i < 20; i++)
        gpu_step(b, 10 * MS);
    save(b);
    expect_none(end(b));
}

TEST(tuning_is_a_finding_though_the_gpu_is_busy_and_nothing_was_sampled)
{
    struct builder *b = begin();
    for (int i = 0; i < 20; i++) {
        gpu_step(b, 2 * MS);
        for (int k = 0; k < 200; k++) {
            b->stack_id = k % 50 > 1 ? 0 : sampled_stack(b, TUNER);
            builder_launch(b, "step", 3 * US, 100 * US);
        }
        b->stack_id = sampled_stack(b, TUNER);
        builder_sync(b, 2 * US);
    }
    gpu_step(b, 2 * MS);
    struct made made = end(b);
    const struct finding *finding = expect(made, HOST_CAUSE_AUTOTUNE, 30, 400 * MS);
    assert_says(finding->evidence, "_bench (autotuner.py:160)");
    assert_says(finding->evidence, "About 4,000 kernel launches");
    assert_true(finding->inferred);
    discard(made);
}

TEST(the_first_search_belongs_to_start_up)
{
    struct builder *b = begin();
    b->stack_id = sampled_stack(b, TUNER);
    for (int k = 0; k < 1000; k++)
        builder_launch(b, "step", 3 * US, 100 * US);
    builder_sync(b, 2 * US);
    for (int i = 0; i < 20; i++)
        gpu_step(b, 2 * MS);
    struct made made = end(b);
    assert_near(made.report->phase_ns[PHASE_STARTUP], 102 * MS, 2);
    expect_none(made);
}

TEST(start_up_is_listed_from_before_the_first_call)
{
    struct builder *b = begin();
    spend(b, HOST_RUNNING,
          "train.py:1:<module> > <frozen importlib._bootstrap>:9:_find_and_load > "
          "/env/site-packages/torch/__init__.py:5:<module> > "
          "/env/site-packages/numpy/a.py:5:<module>",
          2000 * MS);
    int64_t first_call_ns = b->thread->now_ns;
    builder_span(b, SPAN_DRIVER_START, 1, first_call_ns, 100 * MS);
    builder_call(b, "cuInit", CLASS_CONTEXT, CAUSE_INIT, 100 * MS);
    spend(b, HOST_IO, "train.py:8:main > /p/torch/serialization.py:1400:load", 500 * MS);
    for (int i = 0; i < 20; i++)
        gpu_step(b, 10 * MS);
    struct trace *trace = builder_finish(b);
    trace->processes.items[1].start_ns = first_call_ns;
    struct made made = analyse(trace, NULL);
    const struct host_data *host = &made.report->host;
    assert_near(made.report->wall_ns, 800 * MS, 1);
    assert_near(host->before_cuda_ns, 2000 * MS, 1);
    assert_int_equal(host->startup.count, 2);
    assert_string_equal(host->startup.items[0].package, "torch");
    assert_true(host->startup.items[0].before_cuda);
    assert_near(host->startup.items[0].duration_ns, 2000 * MS, 1);
    assert_int_equal(host->startup.items[1].cause, HOST_CAUSE_IO);
    assert_int_equal(trace->sites.items[host->startup.items[1].site_id].line, 8);
    assert_false(host->startup.items[1].before_cuda);
    discard(made);
}

static struct made deadlock(enum ending ending)
{
    struct builder *b = begin();
    for (int i = 0; i < 20; i++)
        gpu_step(b, 10 * MS);
    struct host_sample_row waiting = doing(b, HOST_LOCK, "app.cu:30:main");
    waiting.holder_thread_id = other_thread(b);
    waiting.holder_stack_id = sampled_stack(b, "app.cu:70:log");
    meanwhile(b, waiting.holder_thread_id, doing(b, HOST_WAIT, "app.cu:71:log"), 5000 * MS);
    sampled_spend(b, waiting, 5000 * MS);
    struct trace *trace = builder_finish(b);
    trace->processes.items[1].ending = ending;
    return analyse(trace, NULL);
}

TEST(a_program_that_is_stopped_in_a_hang_is_told_where_its_threads_were)
{
    struct made made = deadlock(ENDING_CUT_OFF);
    char **notes = made.report->notes.items;
    assert_says(notes[0], "no CUDA call in its last 4.99 s");
    assert_says(notes[1], "waited for a lock at app.cu:30, which thread 101 held at app.cu:70");
    assert_says(notes[2], "thread 101 waited at app.cu:71");
    discard(made);

    made = deadlock(ENDING_EXITED);
    VEC_EACH (note, &made.report->notes)
        assert_null(strstr(*note, "At the end"));
    discard(made);
}

TEST(waiting_for_a_compiler_is_not_rest)
{
    struct builder *b = begin();
    for (int i = 0; i < 10; i++) {
        gpu_step(b, 5 * MS);
        spend(b, HOST_WAIT, LOOP " > /p/torch/_dynamo/convert_frame.py:900:_compile", 200 * MS);
    }
    struct made made = end(b);
    assert_says(expect(made, HOST_CAUSE_COMPILE, 30, 1800 * MS)->fix, "TORCH_LOGS=recompiles");
    discard(made);
}

TEST(waiting_for_a_command_is_not_rest)
{
    static const char *const stacks[] = {
        "train.py:7:log > /usr/lib/python3.12/subprocess.py:550:run > "
        "/usr/lib/python3.12/selectors.py:415:select",
        "app.cu:7:log > /lib/libc.so.6:0:do_system > /lib/libc.so.6:0:wait4"};
    for (size_t k = 0; k < COUNT_OF(stacks); k++) {
        struct builder *b = begin();
        for (int i = 0; i < 30; i++) {
            gpu_step(b, 5 * MS);
            spend(b, HOST_WAIT, stacks[k], 30 * MS);
        }
        struct made made = end(b);
        assert_says(expect(made, HOST_CAUSE_IO, 7, 870 * MS)->title, "another program");
        discard(made);
    }
}

TEST(work_between_two_waits_for_the_outside_is_not_part_of_them)
{
    struct builder *b = begin();
    for (int i = 0; i < 100; i++) {
        b->stack_id = 0;
        for (int k = 0; k < 10; k++)
            builder_launch(b, "step", 3 * US, 400 * US);
        builder_sync(b, 2 * US);
        spend(b, HOST_WAIT, "train.py:7:log > /p/requests/sessions.py:500:request", 12 * MS);
    }
    struct made made = end(b);
    assert_null(strstr(expect(made, HOST_CAUSE_IO, 7, 1188 * MS)->evidence, "its copies"));
    discard(made);
}

TEST(computing_is_told_which_library_function_took_the_time)
{
    for (int64_t own_ms = 5; own_ms <= 45; own_ms += 40) {
        struct builder *b = begin();
        for (int i = 0; i < 40; i++) {
            gpu_step(b, 5 * MS);
            spend(b, HOST_RUNNING, "a.py:8:plan", own_ms * MS);
            spend(b, HOST_RUNNING, "a.py:8:plan > /p/copy.py:136:deepcopy > /p/copy.py:9:_list",
                  10 * MS);
            spend(b, HOST_RUNNING, "a.py:8:plan > /p/copy.py:162:deepcopy", 10 * MS);
        }
        struct made made = end(b);
        const char *evidence = with_cause(made, HOST_CAUSE_COMPUTE)->evidence;
        assert_int_equal(strstr(evidence, "mostly inside deepcopy (copy.py:") != NULL, own_ms == 5);
        discard(made);
    }
}

TEST(a_wait_for_many_helpers_is_not_told_as_the_threads_own_computing)
{
    struct builder *b = begin();
    for (int i = 0; i < 20; i++) {
        char stack[64];
        snprintf(stack, sizeof stack, "/bin/tool.so:0:part%d", i);
        gpu_step(b, 5 * MS);
        spend(b, HOST_RUNNING, "app.cu:30:main", 10 * MS);
        meanwhile(b, sampled_child(b, 200 + i), doing(b, HOST_RUNNING, stack), 50 * MS);
        spend(b, HOST_WAIT, "app.cu:30:main", 50 * MS);
    }
    struct made made = end(b);
    const struct finding *finding = with_cause(made, HOST_CAUSE_COMPUTE);
    assert_true(finding->inferred);
    assert_null(strstr(finding->evidence, "the launching thread was busy"));
    discard(made);
}

TEST(slow_frames_without_a_cpu_are_not_put_down_to_a_wait_beside_that)
{
    struct builder *b = begin();
    for (int i = 0; i < 200; i++) {
        gpu_step(b, 5 * MS);
        if (i % 20 != 10)
            continue;
        int64_t from_ns = b->thread->now_ns;
        spend(b, HOST_WAIT, "app.cu:30:serve", 45 * MS);
        builder_span(b, SPAN_OFF_CPU, 0, from_ns + 45 * MS, 50 * MS);
        struct host_sample_row ready = doing(b, HOST_RUNNING, "app.cu:31:serve");
        ready.off_cpu_ns = 35 * MS;
        sampled_spend(b, ready, 50 * MS);
    }
    struct made made = end(b);
    assert_says(find(made, "frame-jitter")->evidence, "most of that was waiting for a CPU");
    assert_int_equal(find(made, "frame-jitter")->cause, HOST_CAUSE_DESCHEDULED);
    discard(made);
}

enum sleeper {
    PACED,
    FIXED,
    RANDOM
};

static struct made sleepy(enum sleeper kind, int64_t time_ns, int64_t work_varies_ns)
{
    struct builder *b = begin();
    uint64_t seed = 1;
    for (int i = 0; i < 100; i++) {
        gpu_step(b, 4300 * US + test_random(&seed, work_varies_ns));
        int64_t late_ns = 60 * US + test_random(&seed, 20 * US);
        spend(b, HOST_SLEEP, "app.cu:60:main",
              late_ns + (kind == PACED   ? time_ns - b->thread->now_ns % time_ns
                         : kind == FIXED ? time_ns
                                         : test_random(&seed, time_ns)));
    }
    return end(b);
}

TEST(a_fixed_sleep_is_a_finding_and_a_pace_or_an_idle_server_is_not)
{
    for (int64_t varies_ns = 1; varies_ns <= MS; varies_ns *= 1000) {
        struct made made = sleepy(FIXED, 10 * MS, varies_ns);
        expect(made, HOST_CAUSE_SLEEP, 60, 1000 * MS);
        discard(made);
        expect_none(sleepy(PACED, 10 * MS, varies_ns));
        expect_none(sleepy(PACED, NS_PER_S / 60, varies_ns));
        expect_none(sleepy(RANDOM, 20 * MS, varies_ns));
        made = sleepy(FIXED, 100 * MS, varies_ns);
        assert_int_equal(made.report->verdict, VERDICT_IDLE);
        expect_none(made);
    }
}

TEST(a_server_that_waits_for_requests_is_idle)
{
    struct builder *b = begin();
    int64_t heartbeat = other_thread(b);
    for (int i = 0; i < 30; i++) {
        meanwhile(b, heartbeat, doing(b, HOST_SLEEP, "app.cu:90:beat"), 30 * MS);
        spend(b, HOST_WAIT, "app.cu:30:serve", 30 * MS);
        gpu_step(b, 5 * MS);
    }
    struct made made = end(b);
    assert_int_equal(made.report->verdict, VERDICT_IDLE);
    expect_none(made);
}

TEST(samples_alone_show_that_a_server_is_idle)
{
    struct builder *b = builder_open(NULL);
    /* Each wait is too short to count as a long gap. */
    for (int i = 0; i < 1000; i++) {
        spend(b, HOST_WAIT, "app.cu:30:serve", 3 * MS);
        gpu_step(b, 130 * US);
    }
    struct made made = end(b);
    assert_int_equal(made.report->verdict, VERDICT_IDLE);
    discard(made);
}

TEST(the_reasons_for_having_no_cpu_are_told_apart)
{
    static const struct {
        int own, all, throttled; /* in percent of a CPU */
        const char *cpus, *title;
    } kinds[] = {{50, 200, 0, "2", "other processes"},
                 {195, 200, 0, "2", "threads compete"},
                 {50, 60, 50, "2", "quota"},
                 {100, 240, 0, "16", "most are free"}};
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct builder *b = begin();
        writer_fact(b->writer, b->process_id, -1, "cpus_allowed", kinds[k].cpus);
        writer_fact(b->writer, b->process_id, -1, "cpu_quota", "0.50");
        struct host_sample_row what = doing(b, HOST_RUNNING, "app.cu:5:decode");
        what.off_cpu_ns = 10 * MS;
        for (int i = 0; i < 50; i++) {
            gpu_step(b, 5 * MS);
            sampled_spend(b, what, 20 * MS);
            const int kinds_read[] = {SAMPLE_CPU_NS, SAMPLE_CPUS_BUSY_NS, SAMPLE_THROTTLED_NS};
            const int percents[] = {kinds[k].own, kinds[k].all, kinds[k].throttled};
            for (size_t r = 0; r < COUNT_OF(percents); r++)
                writer_put(b->writer, TABLE_SAMPLE,
                           &(struct sample_row){.start_ns = b->end_ns,
                                                .process_id = b->process_id,
                                                .device = -1,
                                                .kind = kinds_read[r],
                                                .value = b->end_ns * percents[r] / 100});
        }
        struct made made = end(b);
        assert_says(expect(made, HOST_CAUSE_DESCHEDULED, 5, 490 * MS)->title, kinds[k].title);
        assert_says(with_cause(made, HOST_CAUSE_DESCHEDULED)->fix, "Less work at that line");
        expect(made, HOST_CAUSE_COMPUTE, 5, 490 * MS);
        discard(made);
    }
}

TEST(another_tools_annotation_explains_only_the_time_that_it_covers)
{
    struct builder *b = begin();
    writer_meta_text(b->writer, "source", "kineto");
    for (int i = 0; i < 20; i++) {
        struct host_sample_row what =
            doing(b, HOST_UNKNOWN,
                  "<none>:0:enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__");
        what.thread_id = b->thread->id;
        what.start_ns = b->thread->now_ns;
        what.duration_ns = 6 * MS;
        writer_put(b->writer, TABLE_HOST_SAMPLE, &what);
        builder_compute(b, 10 * MS);
        gpu_step(b, 5 * MS);
    }
    struct made made = end(b);
    assert_says(expect(made, HOST_CAUSE_DATA_LOADER, 0, 114 * MS)->evidence,
                "idled for 114 ms while");
    assert_near(with_cause(made, HOST_CAUSE_NONE)->predicted_saving_ns, 76 * MS, 5);
    discard(made);
}

TEST(a_profile_of_pytorch_without_stacks_is_told_how_to_get_them)
{
    struct builder *b = begin();
    writer_meta_text(b->writer, "source", "kineto");
    for (int i = 0; i < 20; i++) {
        builder_compute(b, 10 * MS);
        builder_launch(b, "step", 3 * US, 5 * MS);
    }
    struct made made = end(b);
    assert_says(find(made, "host-gap")->fix, "with_stack=True");
    assert_says(find(made, "host-gap")->evidence, "just before cudaLaunchKernel");
    discard(made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_gap_is_not_given_as_the_collector_s_pause),
        cmocka_unit_test(several_causes_make_several_findings_at_their_own_lines),
        cmocka_unit_test(a_few_samples_name_no_cause),
        cmocka_unit_test(the_gil_and_a_lock_blame_the_holder),
        cmocka_unit_test(a_loader_without_workers_is_told_to_have_some),
        cmocka_unit_test(a_starved_loop_is_told_what_its_workers_do),
        cmocka_unit_test(a_loop_that_unpacks_batches_is_not_told_to_add_workers),
        cmocka_unit_test(copying_to_the_page_cache_is_io),
        cmocka_unit_test(a_moment_spent_waiting_for_a_helper_does_not_give_it_the_whole_line),
        cmocka_unit_test(the_gaps_before_and_after_the_loop_are_not_steady),
        cmocka_unit_test(a_forked_worker_is_not_at_the_line_that_started_it),
        cmocka_unit_test(a_thread_that_wakes_to_no_cpu_is_not_computing),
        cmocka_unit_test(a_faster_consumer_saves_nothing_while_its_producer_is_behind),
        cmocka_unit_test(a_loader_gets_the_time_that_faster_launches_could_save_too),
        cmocka_unit_test(a_program_that_uses_graphs_is_not_told_to),
        cmocka_unit_test(a_queue_is_followed_to_its_producer),
        cmocka_unit_test(a_checkpoint_owns_its_copies_and_synchronises),
        cmocka_unit_test(saving_the_result_after_the_loop_is_no_finding),
        cmocka_unit_test(tuning_is_a_finding_though_the_gpu_is_busy_and_nothing_was_sampled),
        cmocka_unit_test(the_first_search_belongs_to_start_up),
        cmocka_unit_test(start_up_is_listed_from_before_the_first_call),
        cmocka_unit_test(a_program_that_is_stopped_in_a_hang_is_told_where_its_threads_were),
        cmocka_unit_test(waiting_for_a_compiler_is_not_rest),
        cmocka_unit_test(waiting_for_a_command_is_not_rest),
        cmocka_unit_test(work_between_two_waits_for_the_outside_is_not_part_of_them),
        cmocka_unit_test(computing_is_told_which_library_function_took_the_time),
        cmocka_unit_test(a_wait_for_many_helpers_is_not_told_as_the_threads_own_computing),
        cmocka_unit_test(slow_frames_without_a_cpu_are_not_put_down_to_a_wait_beside_that),
        cmocka_unit_test(a_profile_of_pytorch_without_stacks_is_told_how_to_get_them),
        cmocka_unit_test(a_fixed_sleep_is_a_finding_and_a_pace_or_an_idle_server_is_not),
        cmocka_unit_test(a_server_that_waits_for_requests_is_idle),
        cmocka_unit_test(samples_alone_show_that_a_server_is_idle),
        cmocka_unit_test(the_reasons_for_having_no_cpu_are_told_apart),
        cmocka_unit_test(another_tools_annotation_explains_only_the_time_that_it_covers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
