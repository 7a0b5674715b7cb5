"""What a GPU test is, and the folder in which it records programs and notes its figures."""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import Command, Env, Outcome


class Workspace:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.trace = folder / "trace.sqlite"
        self.figures: list[str] = []
        self.failed = False

    def expect(self, holds: object, figure: str) -> None:
        """Notes a figure. The test goes on either way, so that one run shows every fault."""
        self.figures.append(figure if holds else f"WRONG: {figure}")
        self.failed |= not holds

    def run(self, label: str, command: Command, env: Env | None = None) -> Outcome:
        is_python = sys.executable in command
        timeout_s = harness.PYTHON_TIMEOUT_S if is_python else harness.NATIVE_TIMEOUT_S
        outcome = harness.run(command, env, timeout_s, self.folder)
        (self.folder / f"{label}.log").write_text(outcome.stdout + outcome.stderr)
        return outcome

    def record(
        self, command: Command, options: Sequence[str] = (), env: Env | None = None
    ) -> Outcome:
        return self.run("record", harness.record_command(self.trace, command, options), env)

    def count(self, rows: str, *parameters: object) -> int:
        count: int = harness.scalar(self.trace, f"SELECT count(*) FROM {rows}", *parameters)
        return count

    def kernels(self, name: str = "") -> int:
        return self.count("gpu_ops WHERE kind = 'kernel' AND name LIKE ?", f"%{name}%")

    def expect_calls_for_gpu_work(self) -> None:
        total = self.count("gpu_ops")
        joined = self.count("gpu_ops WHERE call_id IN (SELECT id FROM calls)")
        self.expect(0 < joined == total, f"{joined} of {total} GPU operations have their call")


@dataclass
class Test:
    name: str
    function: Callable[[Workspace], None]
    alone: bool  # it measures time, so nothing else may run beside it


TESTS: list[Test] = []


def add_test(name: str, function: Callable[[Workspace], None], alone: bool = False) -> None:
    TESTS.append(Test(name, function, alone))


def sample(name: str, *arguments: str) -> Command:
    return [harness.built(f"samples/{name}"), *arguments]


def program(name: str, *arguments: str) -> Command:
    return [harness.built(f"tests/gpu/programs/{name}"), *arguments]


def script(name: str, package: str) -> Command:
    if not importlib.util.find_spec(package):
        raise harness.Unavailable(f"{sys.executable} has no {package}")
    return [sys.executable, harness.SOURCE / "tests/gpu/programs" / name]


def source_line(source: str, file: str | None, line: int | None) -> str:
    """The text at a site, or nothing if the site is not in `source`, a path in the tree."""
    if not file or not line or not file.endswith(source):
        return ""
    lines = (harness.SOURCE / source).read_text().splitlines()
    return lines[line - 1] if line <= len(lines) else ""


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0
