"""Finds, runs and records programs, for the benchmarks and the GPU tests.

It works in a folder made by scripts/stage, or in the source tree with CUWHY_TEST_BUILD naming the
build folder.
"""

import contextlib
import glob
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CUWHY_TEST_BUILD", SOURCE)).resolve()
NATIVE_TIMEOUT_S = 25
PYTHON_TIMEOUT_S = 120
# Without it JAX takes most of the GPU's memory from the programs beside it.
FRAMEWORK_ENV = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

Command = Sequence[str | Path]
Env = Mapping[str, str]


class Failure(Exception):
    """Something did not do what it should."""


class Unavailable(Exception):
    """This machine lacks what is needed."""


def built(*candidates: str) -> Path:
    for candidate in candidates:
        if (BUILD / candidate).is_file():
            return BUILD / candidate
    raise Failure(
        f"{candidates[0]} is not in {BUILD}: use scripts/stage, or run `make all gpu-programs` "
        "and set CUWHY_TEST_BUILD to the build folder"
    )


def cuwhy() -> Path:
    return built("bin/cuwhy", "cuwhy")


def tracer() -> Path:
    return built("lib/libcuwhy.so", ".libs/libcuwhy.so")


def gpu_name() -> str | None:
    """The first GPU's name, or None where there is none."""
    # In a child: this process must not hold the driver open while it measures start-up.
    ask = (
        "import ctypes as c; d = c.CDLL('libcuda.so.1'); name = c.create_string_buffer(256); "
        "assert d.cuInit(0) == 0 and d.cuDeviceGetName(name, 256, 0) == 0; "
        "print(name.value.decode())"
    )
    answer = run(["python3", "-c", ask])
    return answer.stdout.strip() if answer.status == 0 else None


def parse_timings(text: str) -> dict[str, float]:
    """Reads the last line of the form `timing: NAME=VALUE ...`."""
    lines = re.findall(r"timing: (wall_ms=.*)$", text, re.MULTILINE)
    if not lines:
        raise Failure(f"the program printed no timings:\n{text[-1500:]}")
    return {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", lines[-1])}


@dataclass
class Outcome:
    command: str
    status: int
    stdout: str
    stderr: str
    start_s: float  # on the monotonic clock
    end_s: float

    @property
    def timings(self) -> dict[str, float]:
        return parse_timings(self.stderr)

    def checked(self) -> "Outcome":
        if self.status != 0:
            raise Failure(f"exit status {self.status}: {self.command}\n{self.stderr[-1500:]}")
        return self


def kill_group(process: "subprocess.Popen[Any]") -> None:
    """Ends a process that was started in a session of its own, and its children."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(
    command: Command,
    env: Env | None = None,
    timeout_s: float = NATIVE_TIMEOUT_S,
    cwd: Path | None = None,
) -> Outcome:
    words = [str(word) for word in command]
    # Files, not pipes: a descendant that lives on must not hold us up.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start_s = time.monotonic()
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            cwd=cwd,
            env={**os.environ, **FRAMEWORK_ENV, **(env or {})},
            start_new_session=True,
        )
        timed_out = False
        try:
            # Popen.wait polls, which would blur the end time by up to 50 ms.
            while process.poll() is None and not timed_out:
                time.sleep(0.001)
                timed_out = time.monotonic() - start_s > timeout_s
        finally:
            end_s = time.monotonic()
            if process.returncode is None:
                kill_group(process)
        out.seek(0)
        err.seek(0)
        stdout, stderr = (stream.read().decode(errors="replace") for stream in (out, err))
    if timed_out:
        raise Failure(f"no end after {timeout_s} s: {' '.join(words)}\n{stderr[-1500:]}")
    return Outcome(" ".join(words), process.returncode, stdout, stderr, start_s, end_s)


def record_command(trace: Path, command: Command, options: Sequence[str] = ()) -> Command:
    return [cuwhy(), "record", "--force", "-o", trace, *options, "--", *command]


def query(database: Path, sql: str, *parameters: object) -> list[Any]:
    if not database.is_file():
        raise Failure(f"{database} was not written")
    uri = f"{database.resolve().as_uri()}?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as connection:
        return connection.execute(sql, parameters).fetchall()


def scalar(database: Path, sql: str, *parameters: object) -> int:
    """The one number that a query gives; an empty sum reads as 0."""
    return int(query(database, sql, *parameters)[0][0] or 0)


def find_nsys() -> str:
    patterns = [
        "/usr/local/cuda*/bin/nsys",
        "/opt/nvidia/nsight-systems*/*/bin/nsys",
        "/opt/nvidia/nsight-compute/*/host/target-linux-*/nsys",
        "/usr/local/cuda*/nsight-compute*/host/target-linux-*/nsys",
    ]
    installed = (path for pattern in patterns for path in sorted(glob.glob(pattern), reverse=True))
    nsys = os.environ.get("NSYS") or shutil.which("nsys") or next(installed, None)
    if not nsys:
        raise Unavailable("Nsight Systems was not found: put nsys on PATH, or name it in NSYS")
    return nsys


def nsys_env(scratch: Path) -> Env:
    """Lends nsys's importer the staged libdw, and none of the other staged libraries."""
    folder = scratch / "nsys-libraries"
    folder.mkdir(exist_ok=True)
    for name in ("libdw.so.1", "libelf.so.1"):
        staged = BUILD / "lib/cuwhy" / name
        if staged.exists() and not (folder / name).exists():
            shutil.copy(staged, folder)
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")}


def nsys_command(
    stem: Path, command: Command, options: Sequence[str] = (), apis: str = "cuda"
) -> Command:
    """By default it traces CUDA alone, which is nsys at its cheapest."""
    cheapest = ["-t", apis, "-s", "none", "--cpuctxsw=none"]
    return [find_nsys(), "profile", *cheapest, "-f", "true", "-o", stem, *options, *command]


def nsys_report(stem: Path) -> Path:
    """The report of a finished `nsys_command`, made here if nsys could not run its importer."""
    report, stream = Path(f"{stem}.nsys-rep"), Path(f"{stem}.qdstrm")
    if not report.exists() and stream.exists():
        home = Path(find_nsys()).resolve().parents[1]
        importer = next(home.glob("*/QdstrmImporter"), None)
        if importer:
            run([importer, "-i", stream, "-o", report], nsys_env(stem.parent), 60).checked()
    if not report.exists():
        raise Failure(f"nsys made no {report.name}")
    return report


def nsys_export(stem: Path) -> Path:
    export = Path(f"{stem}.sqlite")
    command: Command = [find_nsys(), "export", "-t", "sqlite", "-f", "true", "-o", export]
    run([*command, nsys_report(stem)], nsys_env(stem.parent), 60).checked()
    return export


def cupti_library() -> str:
    """A CUPTI for the programs that use it themselves: the toolkit's, or else pip's."""
    root = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    folders = [f"{root}/{lib}" for lib in ("extras/CUPTI/lib64", "lib64", "lib")]
    folders += [f"{sysconfig.get_path('purelib')}/nvidia/*/lib", "/usr/lib/*-linux-gnu"]
    for folder in folders:
        for path in sorted(glob.glob(f"{folder}/libcupti.so.*")):
            return path
    raise Unavailable("CUPTI was not found: set CUDA_HOME")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    lines.insert(1, "|" + "---|" * len(header))
    return "\n".join(lines)
