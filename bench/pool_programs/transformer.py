"""Trains a six-layer transformer, prints its last loss, and times its steps.

With --history FILE it trains three larger ones instead, and saves what each asked of PyTorch's
allocator, and the most that the allocator reserved for it.
"""

import argparse
import json
import os
import random
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch


def train(width: int, batch: int, lengths: Iterable[int], adam: bool = True) -> Iterator[float]:
    """Without Adam it starts seconds sooner, as any of torch.optim imports the compiler."""
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(width, 8, 4 * width, 0.0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4) if adam else None
    for length in lengths:
        inputs = torch.randn(batch, length, width, device="cuda")
        model.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), inputs.roll(1, 2))
        loss.backward()
        if optimizer:
            optimizer.step()
        else:
            for weights in model.parameters():
                weights.data -= 0.01 * weights.grad
        yield loss.item()


def time_steps(steps: int) -> None:
    # The one attention kernel that gives the same bits on every run.
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        ends = [(time.perf_counter(), loss) for loss in train(256, 8, [64] * steps, adam=False)]
    print(ends[-1][1])
    steady_ms = 1e3 * (ends[-1][0] - ends[0][0])
    print(f"timing: wall_ms={steady_ms:.3f} steady_ms={steady_ms:.3f}", file=sys.stderr)


def history(width: int, batch: int, lengths: list[int]) -> dict[str, object]:
    """An event is an address and its size, or an address and 0 for a free."""
    torch._C._cuda_clearCublasWorkspaces()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.memory._record_memory_history(context=None, max_entries=10**6, clear_history=True)
    list(train(width, batch, lengths))
    events = [
        (event["addr"], event["size"] if event["action"] == "alloc" else 0)
        for event in torch.cuda.memory._snapshot()["device_traces"][0]
        if event["action"] in ("alloc", "free_completed")
    ]
    return {"events": events, "reserved_bytes": torch.cuda.max_memory_reserved()}


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=40)
parser.add_argument("--history", type=Path, metavar="FILE")
arguments = parser.parse_args()
if arguments.history:
    histories = {
        "small": history(256, 8, [64] * 10),
        "large": history(1024, 16, [256] * 6),
        "varying lengths": history(512, 16, random.Random(0).choices(range(32, 512), k=25)),
    }
    arguments.history.write_text(json.dumps(histories))
else:
    time_steps(arguments.steps)
