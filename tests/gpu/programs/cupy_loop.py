"""Whole-number arithmetic in CuPy, with the same result on every run."""

import cupy

values = cupy.arange(1 << 16, dtype=cupy.int64)
for step in range(200):
    values = (values * 31 + step) % 65521
print(int(values.sum()))
