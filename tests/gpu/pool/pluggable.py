"""Runs a PyTorch script on the pool: pluggable.py LIBRARY SCRIPT."""

import ctypes
import runpy
import sys

import torch

library, script = sys.argv[1:]
memory = torch.cuda.memory
memory.change_current_allocator(
    memory.CUDAPluggableAllocator(library, "cuwhy_torch_alloc", "cuwhy_torch_free")
)
runpy.run_path(script)

stats = (ctypes.c_uint64 * 2)(16)  # struct_size, hits
ctypes.CDLL(library).cuwhy_pool_totals_v1(stats)
print(f"timing: wall_ms=0 hits={stats[1]}", file=sys.stderr)
