"""Forks a DataLoader's workers anew in each epoch, while CUDA is in use."""

import torch


def main() -> None:
    total = torch.zeros((), device="cuda")
    samples = torch.utils.data.TensorDataset(torch.ones(32, 256))
    loader = torch.utils.data.DataLoader(
        samples, batch_size=4, num_workers=2, multiprocessing_context="fork"
    )
    for _ in range(3):
        for (batch,) in loader:
            total += batch.cuda()[:, 0].sum()
    print(int(total.item()))


if __name__ == "__main__":
    main()
