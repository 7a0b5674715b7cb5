"""The time of slow calls is given to the right causes."""

import os
import subprocess
from collections import Counter
from functools import partial

import harness

from .suite import Workspace, add_test, percent, sample

SAMPLES = {
    "malloc_stall": [],
    "slow_first_call": [],
    "tiny_kernels": ["--problems", "200"],
    "managed_vs_device": [],
    "frame_loop": ["--frames", "100"],
}


def causes_ns(space: Workspace, condition: str) -> Counter[str]:
    sql = f"""SELECT cause, sum(duration_ns) FROM call_budget
              WHERE call_id IN (SELECT id FROM calls WHERE {condition}) GROUP BY cause"""
    return Counter(dict(harness.query(space.trace, sql)))


def describe(causes: Counter[str]) -> str:
    return ", ".join(f"{cause} {ns / 1e6:.1f} ms" for cause, ns in causes.most_common())


def test_coverage(words: list[str], least_percent: int, space: Workspace) -> None:
    space.record(sample(*words)).checked()
    causes = causes_ns(space, "duration_ns > 100000")
    share = percent(causes.total() - causes["self"] - causes["unknown"], causes.total())
    space.expect(share >= least_percent, f"{share:.1f}% explained ({describe(causes)})")
    wrong = space.count(
        """(SELECT id FROM (SELECT id, duration_ns FROM calls
                            UNION ALL SELECT call_id, -duration_ns FROM call_budget)
            GROUP BY id HAVING sum(duration_ns) != 0)"""
    )
    space.expect(wrong == 0, f"{wrong} of {space.count('calls')} budgets do not sum")


def test_first_call(space: Workspace) -> None:
    timings = space.record(sample("slow_first_call"), ["--cold-jit"]).checked().timings
    first_launch = "SELECT min(start_ns) FROM calls WHERE name LIKE '%Launch%'"
    causes = causes_ns(space, f"start_ns <= ({first_launch})")
    parts_ms = sum(causes[cause] for cause in ("init", "module-load", "jit", "tracer")) / 1e6
    own_ms = timings["first_calls_ms"]
    space.expect(
        95 <= percent(parts_ms, own_ms) <= 105,
        f"parts {parts_ms:.1f} ms, by its own clock {own_ms:.1f} ms ({describe(causes)})",
    )
    share = percent(causes["jit"] / 1e6, timings["first_launch_ms"])
    space.expect(share > 50, f"JIT is {share:.1f}% of the first launch")
    space.expect(space.count("jit"), f"{space.count('jit')} JIT records")


def test_descheduled(space: Workspace) -> None:
    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    frames = sample("frame_loop", "--sched", "yield", "--frames", "8", "--rate", "0")
    rival = subprocess.Popen([*pin, "sh", "-c", "while :; do :; done"], start_new_session=True)
    try:
        space.record([*pin, *frames]).checked()
    finally:
        harness.kill_group(rival)
    causes = causes_ns(space, "name = 'cuStreamSynchronize'")
    share = percent(causes["descheduled"], causes.total())
    space.expect(share >= 10, f"{share:.1f}% of the synchronises' time ({describe(causes)})")


for name, arguments in SAMPLES.items():
    add_test(f"budget-{name}", partial(test_coverage, [name, *arguments], 95), alone=True)
# After a sleep on the lock, a call's own work takes three times as long, and that is truly `self`.
CONTENDED = ["malloc_stall", "--threads", "2", "--frames", "300"]
add_test("budget-contended", partial(test_coverage, CONTENDED, 90), alone=True)
add_test("first-call", test_first_call, alone=True)
add_test("descheduled", test_descheduled, alone=True)
