"""Kills a recording at random moments, and holds each trace to the program's own journal.

The program is programs/journal.h's loop, on a real GPU or on the test double.
"""

import contextlib
import mmap
import os
import random
import signal
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import Command, Failure

PID, STOP, RETURNED, ENTERED_NS, SYNCHRONISED_NS = range(5)
JOURNAL_BYTES = 8 * (SYNCHRONISED_NS + 65536)
PROMISED_NS = 250_000_000
# An emulator translates a call before it first runs it.
SURELY_ENTERED_NS = 1_000_000_000 if "QEMU_LD_PREFIX" in os.environ else 30_000_000
PATIENCE_S = 60


@dataclass
class Trial:
    number: int
    victim: str  # program, collector or both
    in_start_up: bool  # the delay counts from the program's start, not from its first kernel
    delay_s: float


def plan(seed: int, count: int) -> list[Trial]:
    chance = random.Random(seed)
    trials = []
    for number in range(count):
        early = chance.random() < 0.2
        delay_s = chance.uniform(0, 0.03 if early else 0.8)
        trials.append(Trial(number, ("program", "collector", "both")[number % 3], early, delay_s))
    return trials


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Failure(fault)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        require(time.monotonic() < deadline_s, f"waited in vain for {what}")
        time.sleep(0.002)


def is_gone(pid: int) -> bool:
    """An orphan may stay a zombie; it holds its files until its last thread has ended."""
    try:
        is_zombie = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] in "ZX"
        return is_zombie and len(os.listdir(f"/proc/{pid}/task")) <= 1
    except (OSError, IndexError):
        return True


def starved_ns(pid: int) -> int:
    """How long the tracer's and CUPTI's threads wanted a CPU: no timer can be held to that."""
    total_ns = 0
    with contextlib.suppress(OSError, IndexError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            if task.name != str(pid):
                total_ns += int((task / "schedstat").read_text().split()[1])
    return total_ns


class Run:
    def __init__(self, trial: Trial, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.trial = trial
        self.folder = folder
        self.trace = folder / "trace.sqlite"
        (folder / "journal").touch()
        os.truncate(folder / "journal", JOURNAL_BYTES)
        with open(folder / "journal", "r+b") as file:
            self.journal = memoryview(mmap.mmap(file.fileno(), JOURNAL_BYTES)).cast("q")
        self.killed_ns = 0
        self.allowance_ns = PROMISED_NS

    def record(self, program: Command) -> None:
        command = harness.record_command(self.trace, [*program, self.folder / "journal"])
        with open(self.folder / "record.log", "wb") as log:
            collector = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            self.interrupt(collector)
            status = collector.wait(PATIENCE_S)
        finally:
            self.journal[STOP] = 1
            if collector.returncode is None:
                harness.kill_group(collector)
        wanted = (128 + signal.SIGKILL, -signal.SIGKILL)
        require(status in wanted, f"record ended with status {status}")

    def interrupt(self, collector: "subprocess.Popen[bytes]") -> None:
        awaited = PID if self.trial.in_start_up else RETURNED
        wait_until(lambda: self.journal[awaited] or collector.poll() is not None, "the program")
        require(collector.returncode is None, "the recording ended by itself")
        time.sleep(self.trial.delay_s)
        pid = self.journal[PID]
        self.allowance_ns += starved_ns(pid)
        self.killed_ns = time.monotonic_ns()
        if self.trial.victim != "program":
            collector.kill()
        if self.trial.victim != "collector":
            os.kill(pid, signal.SIGKILL)
        else:
            goal = self.journal[RETURNED] + 20
            wait_until(lambda: self.journal[RETURNED] >= goal, "calls after the collector's end")
            self.journal[STOP] = 1
        wait_until(lambda: is_gone(pid), "the program's end")

    def count(self, rows: str) -> int:
        return int(harness.scalar(self.trace, f"SELECT count(*) FROM {rows}"))

    def check(self) -> int:
        """Returns the number of calls checked."""
        if self.trial.in_start_up and not self.trace.exists():
            said = (self.folder / "record.log").read_text()
            require(not self.journal[RETURNED] and "no trace" in said, "the trace is missing")
            return 0
        # Reading it with cuwhy is what recovers an abandoned trace.
        harness.run([harness.cuwhy(), "sql", self.trace, "SELECT 1"], None, PATIENCE_S).checked()
        verdict = harness.query(self.trace, "PRAGMA integrity_check")
        require(verdict == [("ok",)], f"integrity: {verdict}")
        self.check_calls()
        self.check_kernels()
        return int(self.journal[RETURNED])

    def check_calls(self) -> None:
        calls = "calls WHERE (name LIKE '%Launch%' OR name = 'cudaStreamSynchronize')"
        returned = self.journal[RETURNED]
        finished, begun = self.count(f"{calls} AND finished"), self.count(calls)
        figures = f"{returned} calls returned; the trace has {finished} finished, {begun} begun"
        require(returned <= finished and begun <= returned + 1, figures)
        if 0 < self.journal[ENTERED_NS] < self.killed_ns - SURELY_ENTERED_NS:
            require(begun == returned + 1, f"the call in progress is missing: {figures}")

    def check_kernels(self) -> None:
        steps = self.journal[RETURNED] // 2
        ends_ns = self.journal[SYNCHRONISED_NS : SYNCHRONISED_NS + steps]
        due = sum(end_ns < self.killed_ns - self.allowance_ns for end_ns in ends_ns)
        if self.trial.victim == "collector":
            due = steps
        kernels = self.count("gpu_ops")
        require(kernels >= due, f"{kernels} kernels, though {due} were due")
        owners = self.count("(SELECT DISTINCT call_id FROM gpu_ops WHERE call_id)")
        require(owners == kernels, f"{kernels} kernels have {owners} different calls")
        launches = "calls WHERE name LIKE '%Launch%'"
        least, most = (
            self.count(rows) - kernels for rows in (f"{launches} AND finished", launches)
        )
        lost = harness.scalar(self.trace, "SELECT sum(count) FROM losses WHERE what LIKE 'launch%'")
        require(least <= lost <= most, f"{least} launches have no kernel, and {lost} are counted")


def run_trials(
    trials: list[Trial], program: Command, folder: Path, jobs: int
) -> tuple[int, list[str]]:
    """`program` takes the journal's path. Returns the number of calls checked, and the faults."""

    def attempt(trial: Trial) -> tuple[int, str]:
        run = Run(trial, folder / str(trial.number))
        try:
            run.record(program)
            return run.check(), ""
        except Failure as fault:
            return 0, f"{trial}: {fault}\n{(run.folder / 'record.log').read_text()[:400]}"

    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(attempt, trials))
    return sum(calls for calls, _ in results), [fault for _, fault in results if fault]
