"""Empties PyTorch's cache in each step, so each step allocates anew. The fixed form does not."""

import torch
from stopwatch import FIXED, steady_state


def step(weights: torch.Tensor) -> None:
    hidden = weights * 3
    gradient = hidden + 1
    weights.bitwise_xor_(gradient)


weights = torch.ones(1 << 24, dtype=torch.int32, device="cuda")
step(weights)
with steady_state():
    for _ in range(150):
        step(weights)
        if not FIXED:
            torch.cuda.empty_cache()
    print(weights[0].item())
