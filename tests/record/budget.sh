#!/bin/bash
# Each call's time, and each gap of the GPU, gets the cause that the scenario forces.
# shellcheck source=tests/record/lib.sh
. "$CUWHY_TEST_SOURCE/tests/record/lib.sh"

# part CAUSE CALL-NAME: a query for the nanoseconds of that cause in those calls.
part() {
    echo "SELECT sum(b.duration_ns) FROM call_budget b JOIN calls c ON c.id = b.call_id
          WHERE b.cause = '$1' AND c.name = '$2'"
}

waiters="SELECT c.name, o.name FROM call_budget b JOIN calls c ON c.id = b.call_id
         JOIN gpu_ops o ON o.id = b.gpu_op_id
         WHERE b.cause = 'gpu-wait' AND b.duration_ns > 1000000 ORDER BY c.start_ns"

expect_five_waiters() {
    expect_rows "$waiters" {cuda{Stream,Device,Event}Synchronize,cudaMemcpy,cudaFree}'|denoise(float*)'
}

test_every_kind_of_wait_for_the_gpu() {
    record scenario gpu_waits
    expect_five_waiters
    expect_none "clock_skew WHERE abs(offset_ns) > ifnull(uncertainty_ns, 0)"
}

test_a_synchronise_waits_for_its_own_stream() {
    record scenario two_streams
    expect_rows "$waiters" 'cudaStreamSynchronize|step(long)' 'cudaDeviceSynchronize|denoise(float*)'
}

test_a_late_wake_up() {
    DOUBLE_WAKEUP_US=20000 record scenario blocking_sync
    expect_at_least "$(part wakeup cudaStreamSynchronize)" 30000000
    expect_count "launches WHERE run_ns = 100000000 AND wakeup_ns > 19000000 AND sync_call_id" 3
}

test_a_thread_that_lost_its_cpu() {
    record scenario shared_core
    expect_fact scheduling yield
    expect_at_least "$(part descheduled cudaStreamSynchronize)" 1000000
}

test_a_full_queue() {
    record scenario full_queue
    expect_at_least "$(part queue-full cudaLaunchKernel)" 50000000
    expect_at_least "SELECT count(*) FROM launches WHERE queue_ns > 50000000" 1000
}

test_time_in_the_kernel_driver() {
    DOUBLE_ALLOC_US=50000 record scenario basic
    expect_at_least "$(part kernel-driver cudaMallocHost)" 1000000
    expect_rows "$(part kernel-driver cudaLaunchKernel)" ''
}

test_gaps() {
    DOUBLE_ALLOC_US=200000 record scenario gaps
    expect_rows "SELECT g.cause = 'host', g.duration_ns >= 100000000, c.name = 'cudaMallocHost'
                 FROM gpu_gaps g LEFT JOIN calls c ON c.id = g.call_id
                 ORDER BY g.start_ns DESC LIMIT 1" '0|1|1'
    expect_rows "SELECT cause, host_ns >= 100000000 FROM gpu_gaps ORDER BY start_ns LIMIT 1" 'host|1'
    expect_rows "SELECT (SELECT sum(duration_ns) FROM gpu_gaps) + sum(duration_ns)
                 = max(start_ns + duration_ns) - min(start_ns) FROM gpu_ops" 1
}

test_skew_is_estimated_and_allowed_for() {
    local skew_us
    for skew_us in -400 400; do
        DOUBLE_SKEW_US=$skew_us record scenario steps 2000
        expect_whole
        expect_rows "SELECT DISTINCT abs(abs(offset_ns) - 400000) < 100000 FROM clock_skew" 1
        expect_none "launches l JOIN gpu_ops o ON o.id = l.gpu_op_id
                     JOIN calls s ON s.id = l.call_id + 1
                     WHERE o.start_ns + o.duration_ns > s.start_ns + s.duration_ns"
    done
}

test_start_up_is_charged_to_the_first_call() {
    DOUBLE_INIT_US=150000 DOUBLE_CONTEXT_US=100000 record scenario first_call
    local first_ns
    read -r first_ns _ <out
    expect_rows "SELECT name, $site, duration_ns BETWEEN 250000000 AND $first_ns FROM calls
                 ORDER BY start_ns LIMIT 1" "cudaMalloc|$(site_of start-up)|1"
    expect_at_least "$(part init cudaMalloc)" 249000000
    expect_at_least "SELECT duration_ns FROM spans WHERE kind LIKE 'driver%'" 150000000
    expect_at_least "SELECT duration_ns FROM spans WHERE kind LIKE 'context%'" 100000000
}

test_start_up_in_a_getter() {
    DOUBLE_CONTEXT_US=400000 record scenario getter_first
    expect_whole
    expect_count gpu_ops 3
    expect_at_least "$(part init cudaFuncGetAttributes)" 400000000
}

test_compiling_is_charged_to_the_launch() {
    DOUBLE_JIT_US=100000 DOUBLE_LOAD_US=10000 record scenario first_call
    expect_at_least "$(part jit cudaLaunchKernel)" 100000000
    expect_at_least "$(part module-load cudaLaunchKernel)" 19000000
    expect_rows "SELECT operation, kernel, targets, gpu_target, $site FROM jit j
                 JOIN calls c ON c.id = j.call_id" \
        "compile|from_ptx()|compute_75|sm_90|$(site_of compile)"
}

test_the_jit_cache() {
    local operations="SELECT operation, cache FROM jit ORDER BY start_ns"
    mkdir cache
    export CUDA_CACHE_PATH=$PWD/cache
    record scenario first_call
    expect_rows "$operations" 'compile|miss' 'cache-store|miss'
    expect_fact jit_cache writable
    record scenario first_call
    expect_rows "$operations" 'cache-load|hit'
    CUDA_CACHE_DISABLE=1 record scenario first_call
    expect_rows "$operations" 'compile|miss'
    expect_fact jit_cache disabled

    record --cold-jit scenario first_call
    expect_rows "$operations" 'compile|miss' 'cache-store|miss'
    expect_fact jit_cache cold
    [ ! -e "$(ask "SELECT value FROM facts WHERE key = 'jit_cache_path'")" ] ||
        fail "the private cache was left behind"
    expect_equal "$(ls cache)" 9b86598e "the user's cache"
}

run_tests
