"""For the Python programs of bench/diagnosis: their one option, and their line of timings."""

import contextlib
import sys
import time
from collections.abc import Iterator

FIXED = "--fixed" in sys.argv[1:]
START_S = time.monotonic()


@contextlib.contextmanager
def steady_state() -> Iterator[None]:
    """Times its block, which must end with the GPU idle."""
    start_s = time.monotonic()
    yield
    end_s = time.monotonic()
    wall_ms, steady_ms = (end_s - START_S) * 1e3, (end_s - start_s) * 1e3
    print(f"timing: wall_ms={wall_ms:.3f} steady_ms={steady_ms:.3f}", file=sys.stderr)
