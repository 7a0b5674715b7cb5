#!/bin/bash
# A trace that drops old events stays bounded, keeps what it promises, and is read rightly.
# shellcheck source=tests/record/lib.sh
. "$CUWHY_TEST_SOURCE/tests/record/lib.sh"

meta() {
    ask "SELECT value FROM meta WHERE key = '$1'"
}

# expect_json FILE EXPRESSION: of the document `d`, in Python.
expect_json() {
    python3 -c "import json, sys; d = json.load(open(sys.argv[1])); sys.exit(not ($2))" "$1" ||
        fail "not $2 in:"$'\n'"$(head -c 3000 "$1")"
}

# Each id that is not 0 leads to a row that is in use.
expect_no_id_dangles() {
    local reference table column target in_use
    for reference in op.call_id.call span.call_id.call wait.call_id.call wait.holder_call_id.call \
        compilation.call_id.call gap.call_id.call gap.id.op budget.id.call budget.op_id.op \
        call.thread_id.thread call.queue_id.queue call.stack_id.stack op.queue_id.queue \
        op.shape_id.shape span.thread_id.thread annotation.thread_id.thread frame.stack_id.stack \
        annotation.name_id.name shape.name_id.name site.function_id.name api.name_id.name \
        frame.site_id.site stack.site_id.site site.module_id.module thread.process_id.process \
        queue.process_id.process sample.process_id.process fact.process_id.process \
        loss.process_id.process process.command_id.name thread.name_id.name; do
        IFS=. read -r table column target <<<"$reference"
        in_use=$(ask "SELECT name FROM pragma_table_info('$target') WHERE cid = 1")
        expect_none "$table WHERE $column AND $column NOT IN
                     (SELECT id FROM $target WHERE $in_use <> '')"
    done
}

# Ids are used again, so each request must still have its own name, grid and stack.
expect_true_requests() {
    expect_no_id_dangles
    expect_none "losses WHERE what LIKE '%damaged%' OR what LIKE 'launch%'"
    local requests
    requests="CREATE TEMP TABLE c AS SELECT c.*, o.grid_x - 1 AS number
        FROM gpu_ops o JOIN calls c ON c.id = o.call_id WHERE c.start_ns > $(meta kept_from_ns)"
    expect_rows "$requests; CREATE TEMP TABLE r AS SELECT * FROM ranges;
        CREATE INDEX by_name ON r(name);
        SELECT count(*) > 20, total(NOT EXISTS (SELECT 1 FROM r
        WHERE r.name = 'request ' || c.number AND r.tid = c.tid
        AND c.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns)) FROM c" '1|0.0'
    # The frames of descend() spell the number in binary; the earlier line is a 1.
    expect_rows "$requests; CREATE TEMP TABLE f AS SELECT stack_id, line, row_number() OVER
            (PARTITION BY stack_id ORDER BY depth) - 2 AS bit FROM stack_frames
            JOIN sites ON id = site_id WHERE function = 'descend';
        CREATE TEMP TABLE s(stack_id INTEGER PRIMARY KEY, number);
        INSERT INTO s SELECT stack_id, sum((line = (SELECT min(line) FROM f WHERE bit >= 0)) << bit)
            FROM f WHERE bit >= 0 GROUP BY 1;
        SELECT count(*) FROM c LEFT JOIN s USING (stack_id) WHERE s.number IS NOT c.number" 0
    expect_count "gpu_ops WHERE grid_x = 200" 1
    expect_count "ranges WHERE name = 'the whole run'" 1
}

test_unique_names_shapes_and_stacks_do_not_add_up() {
    record -q --last 200ms --stacks all scenario requests 20000
    local table
    for table in name shape stack; do
        expect_rows "SELECT '$table', count(*) < 14000 FROM $table" "$table|1"
    done
    expect_rows "SELECT count(DISTINCT stack_id) < 14000 FROM frame" 1
    expect_true_requests
    # With so many stacks, a look-up by function must not pair each stack with each frame.
    local steps
    steps=$(sqlite3 -readonly -cmd '.stats vmstep' "$trace" "SELECT sum(depth) FROM stack_frames
        JOIN sites ON id = site_id WHERE function = 'descend'" | sed -n 's/^VM-steps: //p')
    expect_rows "SELECT $steps < 100 * count(*) FROM frame" 1
}

test_processes_and_what_is_theirs_do_not_add_up() {
    record -q --last 200ms --sample-rate off sh -c 'scenario steps; scenario ends exit
        seq 50 | xargs -I N scenario requests 200 1'
    expect_no_id_dangles
    local table
    for table in process:35 thread:7000 queue:7000; do
        expect_rows "SELECT '$table', count(*) < ${table#*:} FROM ${table%:*}" "$table|1"
    done
    expect_rows "SELECT count(DISTINCT process_id) < 35 FROM facts" 1
    expect_loss 'processes that failed%' 1
    expect_none "threads WHERE tid IS NULL"
    expect_none "processes WHERE pid IS NULL"
    expect_status 0 cuwhy report "$trace"
}

has_forgotten_threads() {
    sleep 0.5
    answers "SELECT max(grid_x) > (SELECT count(*) FROM thread) + 2000
             AND max(grid_x) > (SELECT count(*) FROM checkpoint WHERE kind = 5) * 2 FROM shape" 1
}

# The collector remembers a thread for 10 s after its last call.
test_the_threads_of_one_process_are_forgotten() {
    start_recording -q --last 200ms scenario requests 1000000 1
    await has_forgotten_threads
    kill -KILL "$recorder" "$(children_of "$recorder")"
    finish_recording 137
    expect_status 0 cuwhy summary "$trace"
    expect_sound
    expect_no_id_dangles
    expect_none "losses WHERE what LIKE '%damaged%'"
    expect_none "ranges WHERE name LIKE 'request%' GROUP BY tid HAVING count(*) > 1"
    expect_none "calls WHERE tid = 0"
}

test_a_launcher_that_lingers_does_not_push_the_end_out() {
    record -q --last 500ms sh -c 'scenario busy 100; sleep 4'
    expect_count "ranges WHERE name = 'the last words'" 1
}

test_names_do_not_crowd_out_events() {
    record_with_status 134 -q --last 500ms --max-size 4M scenario busy 800
    expect_none "losses WHERE what LIKE '%--last%'"
    # The program may have had no CPU at either end of what is kept.
    expect_at_least "SELECT $(meta end_ns) - $(meta kept_from_ns)" 499000000
    expect_at_least "SELECT count(*) FROM ranges WHERE name LIKE 'item%'
        AND start_ns < $(meta kept_from_ns) + 250000000" 1
    expect_rows "SELECT page_count * page_size < 4 << 20 FROM pragma_page_count, pragma_page_size" 1
}

# The default is --keep-size 8G: tests/spool/options.c.
record_too_much() {
    record_with_status 134 --keep-size 2M scenario busy 600
    from_ns=$(meta dropped_from_ns) to_ns=$(meta dropped_to_ns) end_ns=$(meta end_ns)
    [ $((to_ns - from_ns)) -gt $((end_ns / 2)) ] || fail "only $from_ns to $to_ns was dropped"
}

test_a_full_trace_keeps_its_start_up_and_its_end() {
    record_too_much
    expect_count "ranges WHERE name IN ('item 0 of frame 0', 'the last words')" 2
    expect_count "spans WHERE kind = 'driver-start'" 1
    expect_none "calls WHERE start_ns > $from_ns AND start_ns + duration_ns < $to_ns"
    expect_rows "SELECT count(DISTINCT name) = count(*) FROM ranges WHERE name LIKE 'item%'" 1
    expect_no_id_dangles
    expect_loss 'the middle of the run%' 1
    # A collector that is short of CPU writes more between two drops, which leaves free pages.
    expect_rows "SELECT (page_count - freelist_count) * page_size < 3 << 20
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size" 1
    expect_status 0 cuwhy sql --csv "$trace" "SELECT count(*) FROM ranges"
    expect_match out "^$(ask 'SELECT count(*) FROM ranges')"
}

test_what_was_dropped_is_not_read_as_time() {
    record_too_much
    cp err out
    unwrap
    # Which of the two depends on how much CPU the scenario got.
    expect_match words 'Verdict: (gpu|host)-bound'
    expect_match words 'the middle of the run, from .* --to [0-9]+ms'
    local end=$((end_ns - to_ns)) start busy
    busy=$(sqlite3 "$trace" "SELECT sum(duration_ns) FROM gpu_ops WHERE start_ns + duration_ns > $to_ns")
    start=$(grep -Eo -- '--to [0-9]+ms' words | head -n 1)
    cuwhy report --json --frame frame "$trace" >report.json
    expect_json report.json "$end * 0.8 < d['wall_ns'] <= $end"
    expect_json report.json "$busy * 0.8 < d['gpu_busy_ns'] <= $busy"
    expect_json report.json "d['dropped'] == {'from_ns': $from_ns, 'to_ns': $to_ns}"
    expect_json report.json "0 < d['frames']['worst_ns'] < $end"
    cuwhy summary --json "$trace" >summary.json
    expect_json summary.json "d['wall_ns'] == $end and 'middle' in str(d['losses'])"
    cuwhy export "$trace" -o end.json
    expect_json end.json "min(e['ts'] for e in d['traceEvents'] if e['ph'] == 'X') >= $to_ns // 1000"
    cuwhy report --html page.html "$trace"
    expect_match page.html "\"from_ns\": *$to_ns"

    # shellcheck disable=SC2086
    cuwhy report --json $start "$trace" >report.json
    expect_json report.json "0 < d['wall_ns'] <= $from_ns"
    cuwhy export --to "$((to_ns - 1))ns" "$trace" -o start.json
    expect_json start.json "'cudaFree' in str(d) and
        max(e['ts'] + e['dur'] for e in d['traceEvents'] if e['ph'] == 'X') <= $from_ns // 1000 + 1"
    expect_status 1 cuwhy report --from "$((from_ns + 1))ns" --to "$((to_ns - 1))ns" "$trace"
    expect_one_message err 'dropped'

    trace=other.sqlite record -q scenario steps
    expect_status 0 cuwhy sql --csv "$trace" other.sqlite "SELECT count(*), (SELECT value FROM meta
        WHERE key = 'dropped_to_ns') FROM ranges"
    expect_match out "^$(ask 'SELECT count(*) FROM ranges'),$to_ns"
}

test_a_full_trace_is_saved_and_recovered() {
    start_recording --keep-size 2M scenario busy 100000
    await answers "SELECT count(*) FROM meta WHERE key = 'dropped_to_ns'" 1
    expect_status 0 cuwhy ctl snapshot "$trace"
    kill -KILL "$recorder" "$(children_of "$recorder")"
    finish_recording 137
    for trace in t.sqlite t.snapshot-1.sqlite; do
        expect_report "$trace" 'the middle of the run'
        expect_sound
        expect_no_id_dangles
        expect_count "ranges WHERE name = 'item 0 of frame 0'" 1
    done
}

run_tests
