"""Recording is safe to leave on: through kills, a flood of events, and a long run."""

import os

import harness

from . import kill_trials
from .suite import Workspace, add_test, program, source_line

# Smaller values make a quick trial of the two long tests.
EVENTS = int(os.environ.get("SOAK_EVENTS", "30000000"))
SECONDS = int(os.environ.get("SOAK_SECONDS", "120"))


def test_random_kills(space: Workspace) -> None:
    trials = kill_trials.plan(seed=1, count=20)
    command = program("endurance", "--journal")
    calls, faults = kill_trials.run_trials(trials, command, space.folder, jobs=5)
    space.expect(calls and not faults, f"{20 - len(faults)} of 20 traces, {calls} calls {faults}")


def test_flood(space: Workspace) -> None:
    bare = space.run("bare", program("endurance", "--events", "100000")).checked().timings
    flood = program("endurance", "--events", str(EVENTS))
    command = harness.record_command(space.trace, flood, ["--graph-nodes", "--quiet"])
    traced = harness.run(command, timeout_s=400).checked().timings
    kernels = space.count("gpu_ops")
    size_mb = space.trace.stat().st_size / 2**20
    space.expect(kernels == EVENTS, f"{kernels} of {EVENTS} kernels in {size_mb:.0f} MB")
    losses = harness.query(space.trace, "SELECT what, count FROM losses")
    space.expect(not losses, f"losses: {losses}")
    early_mb, late_mb = (traced[when] - bare["late_mb"] for when in ("early_mb", "late_mb"))
    space.expect(0 < late_mb < 64, f"the tracer and CUPTI add {late_mb:.1f} MB at the end")
    space.expect(late_mb - early_mb < 8, f"and {early_mb:.1f} MB after a fifth of the run")
    space.trace.unlink()


def test_flight_recorder(space: Workspace) -> None:
    frames = program("endurance", "--seconds", str(SECONDS))
    options = ["--last", f"{max(1, SECONDS // 12)}s", "--trigger", "30ms"]
    command = harness.record_command(space.trace, frames, options)
    harness.run(command, timeout_s=SECONDS + 60, cwd=space.folder).checked()
    stalls = """SELECT s.file, s.line, sum(w.duration_ns) FROM lock_waits w
                JOIN calls c ON c.id = w.holder_call_id JOIN sites s ON s.id = c.site_id
                WHERE c.name = 'cudaFree' GROUP BY c.id"""
    snapshots = [path for path in space.folder.glob("*.sqlite") if path != space.trace]
    caught_ms = [
        wait_ns / 1e6
        for snapshot in snapshots
        for file, line, wait_ns in harness.query(snapshot, stalls)
        if "the culprit" in source_line("tests/gpu/programs/endurance.cu", file, line)
    ]
    figure = f"{len(snapshots)} snapshots; waits for the culprit's line: {caught_ms} ms"
    space.expect(max(caught_ms, default=0) >= 30, figure)
    span_s = harness.scalar(space.trace, "SELECT max(start_ns) - min(start_ns) FROM gpu_ops") / 1e9
    space.expect(0 < span_s < SECONDS / 2, f"the trace at exit keeps {span_s:.1f} s")


add_test("random-kills", test_random_kills)
add_test("soak-flood", test_flood)
add_test("soak-flight-recorder", test_flight_recorder)
