"""Trains a small network, and prints the same losses on every run."""

import os

import torch

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Linear(64, 256), torch.nn.GELU(), torch.nn.LayerNorm(256), torch.nn.Linear(256, 8)
).cuda()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
inputs, targets = torch.randn(128, 64), torch.randn(128, 8)

for step in range(50):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(inputs.cuda()), targets.cuda())
    loss.backward()
    optimizer.step()
    if step % 10 == 0:
        print(step, loss.item())
