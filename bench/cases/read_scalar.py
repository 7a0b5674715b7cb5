"""Reads the loss back in each step, so host and GPU take turns. The fixed form sums on the GPU."""

import torch
from stopwatch import FIXED, steady_state


def prepare_batch(number: int) -> int:
    return sum(i ^ number for i in range(6000)) % 251


def train(weights: torch.Tensor, batch: int) -> torch.Tensor:
    for _ in range(3):
        weights.add_(batch).bitwise_and_(0xFFFF)
    return weights[0]


weights = torch.zeros(1 << 25, dtype=torch.int32, device="cuda")
device_total = torch.zeros((), dtype=torch.int32, device="cuda")
device_total += train(weights, 0)
total = 0
with steady_state():
    for number in range(400):
        loss = train(weights, prepare_batch(number))
        if FIXED:
            device_total += loss
        else:
            total += int(loss.item())
    print(total + device_total.item())
