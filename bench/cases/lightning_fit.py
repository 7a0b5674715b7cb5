"""Trains with Lightning on data made as it is read. The fixed form gives the loader workers."""

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from stopwatch import FIXED, steady_state

SAMPLES = 4096


class Spectra(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 64 * 60

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        label = index % 10
        tone = np.sin(np.arange(SAMPLES) * (label + 1) / 20)
        noise = np.random.default_rng(index).normal(size=SAMPLES)
        spectrum = np.log1p(np.abs(np.fft.rfft(tone + noise)))[:512]
        return torch.from_numpy(spectrum).float(), label


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(512, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 10)
        )

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        spectra, labels = batch
        loss = torch.nn.functional.cross_entropy(self.layers(spectra), labels)
        self.log("loss", loss)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters())


def main() -> None:
    torch.manual_seed(0)
    loader = torch.utils.data.DataLoader(Spectra(), batch_size=64, num_workers=4 if FIXED else 0)
    trainer = lightning.Trainer(
        accelerator="gpu",
        devices=1,
        max_epochs=1,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        # Else Lightning looks for a cluster, which starts MPI where mpi4py is installed.
        plugins=[LightningEnvironment()],
    )
    with steady_state():
        trainer.fit(Classifier(), loader)
    print(f"loss {trainer.callback_metrics['loss']:.2f}")


if __name__ == "__main__":
    main()
