"""Runs PyTorch's profiler twice between other work, and prints what it saw each time.

CUDA starts before PyTorch is loaded. With an argument, the work includes a graph.
"""

import ctypes
import importlib
import sys

driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)
torch = importlib.import_module("torch")

values = torch.ones(1000, device="cuda")
# In this order the runtime destroys the context at exit, and CUPTI then calls PyTorch 2.11's
# profiler, which uses freed memory, with or without cuwhy. A second owner keeps the context.
driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
graph = torch.cuda.CUDAGraph() if sys.argv[1:] else None
if graph:
    values.cos_()
    with torch.cuda.graph(graph):
        values.cos_()


def hundred_kernels() -> None:
    for _ in range(100):
        values.sin_()
        if graph:
            graph.replay()
    torch.cuda.synchronize()


for _ in range(2):
    hundred_kernels()
    with torch.profiler.profile() as profiler:
        hundred_kernels()
    events = profiler.events()
    on_gpu = [event for event in events if event.device_type.name == "CUDA"]
    operators = [event for event in events if event.name == "aten::sin_"]
    sines = sorted((e for e in on_gpu if "sin" in e.name), key=lambda e: e.time_range.start)
    # A kernel's time is right if it follows its operator's closely, on the profiler's clock.
    in_time = sum(
        -100 < kernel.time_range.start - operator.time_range.start < 500_000
        for operator, kernel in zip(operators, sines)
    )
    linked = sum(len(operator.kernels) >= 1 for operator in operators)
    print(len(sines), in_time, linked, sum("cos" in event.name for event in on_gpu))
hundred_kernels()
