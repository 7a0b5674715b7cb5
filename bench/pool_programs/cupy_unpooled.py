"""Whole-number arithmetic in CuPy with its memory pool off: each temporary is a cudaMalloc."""

import sys
import time

import cupy

cupy.cuda.set_allocator(None)
values = cupy.arange(1 << 20, dtype=cupy.int64)
for step in range(-5, 1500):
    if step == 0:
        start_s = time.perf_counter()
    values = (values * 31 + step) % 65521
print(int(values.sum()))
steady_ms = 1e3 * (time.perf_counter() - start_s)
print(f"timing: wall_ms={steady_ms:.3f} steady_ms={steady_ms:.3f}", file=sys.stderr)
