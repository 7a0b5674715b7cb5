#!/usr/bin/env bash
# Captures that the program bounds itself: in Python, and with cuwhy/capture.h.
# shellcheck source=tests/packages/lib.sh
. "$CUWHY_TEST_SOURCE/tests/packages/lib.sh"

cat >"$PYTHONPATH/gpu.py" <<'END'
import ctypes
cuda, context, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
def fill(times):
    if not address:
        assert cuda.cuInit(0) == 0
        cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        cuda.cuCtxSetCurrent(context)
        cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(64))
    for _ in range(times):
        assert cuda.cuMemsetD8_v2(address, 0, ctypes.c_size_t(64)) == 0
    cuda.cuCtxSynchronize()
END

cat >"$scratch/twice.py" <<'END'
import sys, cuwhy, gpu
if "late" in sys.argv:
    gpu.fill(100)
with cuwhy.capture("t.sqlite") as first:
    gpu.fill(3)
gpu.fill(100)
with cuwhy.capture(quiet=True) as second:
    for _ in range(5):
        with cuwhy.frame():
            gpu.fill(1)
gpu.fill(100)
for each in (first, second):
    print(each.trace.sql("SELECT count(*) AS n FROM gpu_ops")[0]["n"])
print(second.trace.report["frames"]["count"], cuwhy.snapshot().report["complete"])
END

expect_two_captures() {
    expect_equal "$(xargs <out)" '3 5 5 True'
    expect_equal "$(grep -c Verdict err)" "${1:-1}" "the reports in $(cat err)"
    expect_no_match err 'Warning|untraced|Error'
    expect_sound
    expect_count gpu_ops 8
    expect_rows "SELECT value FROM facts WHERE key = 'name'" 'Test Double GPU'
}

test_python_captures_before_cuda_starts() {
    expect_status 0 python "$scratch/twice.py"
    expect_two_captures
    expect_count "calls WHERE name = 'cuInit'" 1
}

test_python_joins_after_cuda_has_started() {
    expect_status 0 python "$scratch/twice.py" late
    expect_two_captures
    expect_none "calls WHERE name = 'cuInit'"
    expect_fact graphs nodes
}

test_python_captures_under_record() {
    expect_status 0 cuwhy record -o "$trace" --paused --repeat "$CUWHY_TEST_TABLES" "$scratch/twice.py" late
    expect_two_captures 2
}

test_a_whole_recording_stays_whole() {
    record "$CUWHY_TEST_TABLES" "$scratch/twice.py" late
    expect_count gpu_ops 308
}

test_the_block_runs_although_cuwhy_cannot_record() {
    DOUBLE_SUBSCRIBER_TAKEN=1 expect_status 0 python - <<'END'
import cuwhy, gpu
assert cuwhy.snapshot() is None
with cuwhy.frame():
    gpu.fill(1)
for _ in range(2):
    with cuwhy.capture() as capture:
        print("ran")
try:
    capture.trace
except cuwhy.Error as error:
    print(error)
END
    expect_equal "$(grep -c ran out)" 2
    expect_match out 'another profiler'
    expect_match err 'Warning: nothing was captured: another profiler'
}

test_an_exception_ends_the_capture_and_goes_on() {
    expect_status 1 python - <<'END'
import cuwhy, gpu
with cuwhy.capture("t.sqlite"):
    gpu.fill(2)
    raise KeyError("the program's")
END
    expect_match err "KeyError"
    expect_sound
    expect_count gpu_ops 2
}

test_a_block_without_a_window_gets_no_other_blocks() {
    cat >some.py <<'END'
import ctypes, time, cuwhy, gpu
stream, graph = ctypes.c_void_p(), ctypes.c_void_p()
gpu.fill(1)
assert gpu.cuda.cuStreamCreate(ctypes.byref(stream), 1) == 0
for is_barred in (True, False, True, False):
    if is_barred:
        time.sleep(0.5)
        assert gpu.cuda.cuStreamBeginCapture_v2(stream, 0) == 0
    with cuwhy.capture(quiet=True) as run:
        if not is_barred:
            gpu.fill(2)
    if is_barred:
        assert gpu.cuda.cuStreamEndCapture(stream, ctypes.byref(graph)) == 0
    try:
        print(run.trace.sql("SELECT count(*) AS n FROM gpu_ops")[0]["n"])
    except cuwhy.Error as error:
        print(str(error).split(":")[0])
END
    record --paused --repeat --graph-nodes "$CUWHY_TEST_TABLES" some.py
    # CUPTI's records linger after a window. If they are still on, the third block has its own.
    paste -sd, out >blocks
    expect_match blocks '^nothing was captured,2,(nothing was captured|0),2$'
}

# write_blocks ROWS [FRAMES [BEFORE]]: a script that runs BEFORE, and then a block for each number in
# FRAMES, which has that many frames and fills, and counts its ROWS.
write_blocks() {
    cat >blocks.py <<END
import cuwhy, gpu
gpu.fill(1)
${3:-}
for frames in (${2:-1, 2, 3, 4}):
    with cuwhy.capture(quiet=True) as run:
        for _ in range(frames):
            with cuwhy.frame():
                gpu.fill(1)
    try:
        print(run.trace.sql("SELECT count(*) AS n FROM $1")[0]["n"])
    except cuwhy.Error:
        print("none")
END
}

test_a_block_that_every_skips_has_no_trace() {
    write_blocks gpu_ops
    record --profiler-api --every 2 "$CUWHY_TEST_TABLES" blocks.py
    expect_equal "$(xargs <out)" 'none 2 none 4'
}

test_a_light_block_has_its_own_capture() {
    write_blocks "ranges WHERE name = 'frame'"
    record --light --paused --repeat "$CUWHY_TEST_TABLES" blocks.py
    expect_equal "$(xargs <out)" '1 2 3 4'
}

test_a_block_is_its_part_of_a_window_that_was_open() {
    write_blocks gpu_ops
    record --repeat "$CUWHY_TEST_TABLES" blocks.py
    expect_equal "$(xargs <out)" '1 2 3 4'
}

test_a_block_has_all_its_windows_and_no_earlier_one() {
    write_blocks gpu_ops '0, 3' 'with cuwhy.frame(): gpu.fill(50)'
    record --range frame --repeat "$CUWHY_TEST_TABLES" blocks.py
    expect_equal "$(xargs <out)" 'none 3'
}

test_a_child_under_record_has_its_own_recording() {
    expect_status 0 python - "$build/cuwhy" <<'END'
import subprocess, sys, cuwhy, gpu
with cuwhy.capture("parent.sqlite", quiet=True):
    gpu.fill(1)
child = [sys.executable, "-c", "import gpu; gpu.fill(7)"]
subprocess.run([sys.argv[1], "record", "-q", "-o", "t.sqlite", *child], check=True)
END
    expect_count gpu_ops 7
}

test_a_capture_holds_no_other_process() {
    cat >both.py <<'END'
import subprocess, sys, cuwhy, gpu
with cuwhy.capture("t.sqlite", quiet=True) as run:
    gpu.fill(3)
    if "child" not in sys.argv:
        subprocess.run([sys.executable, "both.py", "child"], check=True)
print(run.trace.sql("SELECT count(*) AS n FROM gpu_ops")[0]["n"])
END
    expect_status 0 python both.py
    expect_equal "$(xargs <out)" '3 3'
    expect_count gpu_ops 6
}

test_a_child_that_is_forked_in_a_capture_has_its_own() {
    expect_status 0 python - <<'END'
import os, cuwhy, gpu
with cuwhy.capture("t.sqlite", quiet=True):
    pass
with cuwhy.capture(quiet=True):
    child = os.fork()
    if child:
        assert os.waitpid(child, 0)[1] == 0
    else:
        with cuwhy.capture(quiet=True) as run:
            gpu.fill(2)
        print(run.trace.sql("SELECT count(*) AS n FROM gpu_ops")[0]["n"])
END
    expect_equal "$(cat out)" 2
    expect_no_match err 'UserWarning|Error'
}

test_a_block_does_not_wait_for_a_dead_collector() {
    cat >orphan.py <<'END'
import os, time, cuwhy, gpu
with cuwhy.capture(quiet=True):
    gpu.fill(1)
open("ready", "w").close()
while not os.path.exists("go"):
    time.sleep(0.01)
with cuwhy.capture(quiet=True):
    gpu.fill(1)
open("done", "w").close()
END
    start_recording --paused --repeat "$CUWHY_TEST_TABLES" orphan.py
    await test -e ready
    kill -KILL "$recorder"
    finish_recording 137
    touch go
    await test -e 'done'
    expect_match record.err 'nothing was captured: the collector has stopped'
}

test_the_header() {
    cat >loop.c <<'END'
#include <cuwhy/capture.h>
#include <stdint.h>
#include <stdio.h>
#ifdef __cplusplus
extern "C" {
#endif
int cuInit(int), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *), cuCtxSynchronize(void);
int cuMemAlloc_v2(uint64_t *, size_t), cuMemsetD8_v2(uint64_t, char, size_t);
#ifdef __cplusplus
}
#endif
int main(void)
{
    void *context;
    uint64_t address;
    int granted = 0;
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
    cuMemAlloc_v2(&address, 64);
    for (int i = 0; i < 30; i++) {
        granted += i % 10 == 2 && cuwhy_start();
        cuwhy_frame_begin();
        cuMemsetD8_v2(address, 0, 64), cuCtxSynchronize();
        cuwhy_frame_end();
        granted += i == 4 && cuwhy_snapshot();
        granted += i % 10 == 5 && cuwhy_stop();
    }
    printf("%d\n", granted);
    if (granted)
        getchar();
}
END
    local flags=(-Wall -Wextra -Wpedantic -Werror -I "$source_root/include")
    c++ -std=c++11 "${flags[@]}" -fsyntax-only -x c++ loop.c
    cc -std=c99 "${flags[@]}" loop.c "$build/tests/double/driver/.libs/libcuda.so.1" -ldl -o loop
    expect_equal "$(./loop 2>&1)" 0 "what is granted without cuwhy"
    record --paused --repeat ./loop < <(await test -e t.snapshot-1.sqlite)
    expect_equal "$(cat out)" 7
    expect_count gpu_ops 12
    expect_count capture_windows 3
    [ -e t.snapshot-1.sqlite ] || fail "no snapshot"
    expect_status 0 cuwhy report --json "$trace"
    expect_equal "$(jq -r '.frames | "\(.marker) \(.count)"' out)" 'frame 12'
    record --paused ./loop </dev/null
    expect_match err 'only with --repeat'
    expect_count gpu_ops 4
}

run_tests
