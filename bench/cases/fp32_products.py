"""Multiplies matrices in plain fp32. The fixed form allows TF32, which holds these integers."""

import torch
from stopwatch import FIXED, steady_state

SIZE = 4096

if FIXED:
    torch.set_float32_matmul_precision("high")
matrix = (torch.arange(SIZE * SIZE, device="cuda") % 7).float().view(SIZE, SIZE)
product = matrix @ matrix
product[1, 2].item()
with steady_state():
    for _ in range(200):
        torch.mm(matrix, matrix, out=product)
    print(product[1, 2].item())
