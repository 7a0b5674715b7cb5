"""Launches kernels while a DataLoader's thread pins memory.

Every line of this file that launches a kernel names the tensor below, and the test relies on that.
"""

import torch


def main() -> None:
    samples = torch.utils.data.TensorDataset(torch.zeros(1, 1 << 18).expand(160, -1))
    loader = torch.utils.data.DataLoader(samples, batch_size=4, num_workers=2, pin_memory=True)
    state = torch.zeros(1024, device="cuda")
    state.add_(1)
    # Batches that are kept cannot be reused, so each one needs new pinned memory.
    kept = []
    for (batch,) in loader:
        kept.append(batch)
        for _ in range(1500):
            state.add_(1)
    print(state[0].item())


if __name__ == "__main__":
    main()
