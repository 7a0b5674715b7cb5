"""cuwhy and Nsight Systems see the same GPU work."""

from functools import partial
from pathlib import Path

import harness

from .suite import Workspace, add_test, percent, program

# For each of our kinds: the table of nsys's export, and its column of sizes.
NSYS_TABLES = {
    "kernel": ("CUPTI_ACTIVITY_KIND_KERNEL", "0"),
    "memcpy": ("CUPTI_ACTIVITY_KIND_MEMCPY", "bytes"),
    "memset": ("CUPTI_ACTIVITY_KIND_MEMSET", "bytes"),
    "graph": ("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "0"),
}
Totals = tuple[int, int, int]  # count, bytes, nanoseconds


def our_totals(trace: Path, kind: str) -> Totals:
    sql = "SELECT count(*), total(bytes), total(duration_ns) FROM gpu_ops WHERE kind = ?"
    count, size, duration_ns = harness.query(trace, sql, kind)[0]
    return count, int(size) if kind.startswith("mem") else 0, int(duration_ns)


def nsys_totals(export: Path, kind: str) -> Totals:
    table, size_column = NSYS_TABLES[kind]
    if not harness.query(export, "SELECT 1 FROM sqlite_master WHERE name = ?", table):
        return 0, 0, 0
    sql = f'SELECT count(*), total({size_column}), total("end" - start) FROM {table}'
    count, size, duration_ns = harness.query(export, sql)[0]
    return count, int(size), int(duration_ns)


def test_against_nsys(graph_mode: str, space: Workspace) -> None:
    command = program("operations")
    space.record(command, ["--graph-nodes"] if graph_mode == "node" else []).checked()
    space.expect_calls_for_gpu_work()
    stem = space.folder / "nsys"
    profile = harness.nsys_command(stem, command, [f"--cuda-graph-trace={graph_mode}"])
    space.run("nsys", profile, harness.nsys_env(space.folder))
    export = harness.nsys_export(stem)
    for kind in NSYS_TABLES:
        ours, theirs = our_totals(space.trace, kind), nsys_totals(export, kind)
        space.expect(ours[:2] == theirs[:2], f"{kind} count, bytes {ours[:2]}, nsys {theirs[:2]}")
        if kind == "kernel":
            share = percent(ours[2], theirs[2])
            space.expect(95 <= share <= 105, f"kernel time {share:.1f}% of nsys's")


add_test("nsys-whole-graphs", partial(test_against_nsys, "graph"), alone=True)
add_test("nsys-graph-nodes", partial(test_against_nsys, "node"), alone=True)
