"""Runs the cases of bench/diagnosis on the GPU: untraced for their times, traced for a report."""

import fcntl
import importlib.util
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from catalogue import Case
from harness import Command, Env, Failure

# It covers the wait for every other Python program's turn.
GATED_TIMEOUT_S = 240


@dataclass(frozen=True)
class Trial:
    case: Case
    form: str  # "slow" or "fixed"
    traced: bool


def trace_path(folder: Path, case: Case, form: str) -> Path:
    return folder / f"{case.name}.{form}.sqlite"


def times_path(folder: Path, case: Case) -> Path:
    return folder / f"{case.name}.json"


def plan(case: Case, repeats: int) -> list[Trial]:
    timed = [Trial(case, "slow", False), Trial(case, "fixed", False)] * repeats
    trials = [*(timed if case.clock else []), Trial(case, "slow", True)]
    return [*trials, Trial(case, "fixed", True)] if case.causes else trials


def jit_cache_env(case: Case, scratch: Path) -> Env:
    if not case.jit_cache:
        return {}
    cache = Path(tempfile.mkdtemp(dir=scratch))
    if case.jit_cache == "read-only":
        cache.chmod(0o555)
        if os.access(cache, os.W_OK):
            cache = Path("/proc/sys")  # Not even root can make a file here.
    return {"CUDA_CACHE_PATH": str(cache), "CUDA_CACHE_DISABLE": "0"}


def trial_command(trial: Trial, folder: Path, scratch: Path) -> Command:
    case = trial.case
    path, *arguments = case.command.split() + (["--fixed"] if trial.form == "fixed" else [])
    command: Command
    if case.imports:
        gate = harness.SOURCE / "bench/cases/gate.py"
        command = [sys.executable, gate, scratch, case.imports, harness.SOURCE / path, *arguments]
    else:
        command = [harness.built(path), *arguments]
    if trial.traced:
        return harness.record_command(trace_path(folder, case, trial.form), command)
    return command


def run_trial(trial: Trial, folder: Path, scratch: Path) -> dict[str, Any]:
    result: dict[str, Any] = {"form": trial.form, "traced": trial.traced}
    try:
        timeout_s = GATED_TIMEOUT_S if trial.case.imports else harness.NATIVE_TIMEOUT_S
        command, env = trial_command(trial, folder, scratch), jit_cache_env(trial.case, scratch)
        outcome = harness.run(command, env, timeout_s, scratch).checked()
        return {**result, "stdout": outcome.stdout, "timings": outcome.timings}
    except Failure as error:
        print(f"{trial.case.name}, {trial.form}: {error}", file=sys.stderr)
        return {**result, "error": str(error)}


def run_gated(trials: list[Trial], folder: Path, scratch: Path) -> list[dict[str, Any]]:
    """Starts all at once, and opens the gate when no import is left to disturb the timings."""
    with ThreadPoolExecutor(len(trials)) as pool, (scratch / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        started = [pool.submit(run_trial, trial, folder, scratch) for trial in trials]
        while len(list(scratch.glob("ready-*"))) < sum(not run.done() for run in started):
            time.sleep(0.05)
    return [run.result() for run in started]


def can_import(case: Case) -> bool:
    package = case.imports.split(",")[0].split(".")[0]
    return importlib.util.find_spec(package) is not None


def run_cases(cases: list[Case], repeats: int, folder: Path, gpu: str) -> None:
    """Leaves in `folder` all that scoring needs. A case that cannot run here leaves nothing."""

    def save(case: Case, runs: list[dict[str, Any]]) -> None:
        times_path(folder, case).write_text(json.dumps({"gpu": gpu, "runs": runs}, indent=1))

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for case in (case for case in cases if not case.imports):
            start_s = time.monotonic()
            save(case, [run_trial(trial, folder, scratch) for trial in plan(case, repeats)])
            print(f"{case.name} took {time.monotonic() - start_s:.1f} s", file=sys.stderr)
        gated = [case for case in cases if case.imports and can_import(case)]
        trials = [trial for case in gated for trial in plan(case, repeats)]
        runs = run_gated(trials, folder, scratch) if trials else []
        for case in gated:
            save(case, [run for trial, run in zip(trials, runs, strict=True) if trial.case == case])
