"""In a Lightning hook. Validation batches pass through, and checkpoints hold the stream."""

from typing import Any

import lightning
import torch
from torch.utils.data import DataLoader

import demo
import vita_aug


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.model, self.optimiser = demo.model_and_optimiser()
        self.multi = vita_aug.MultiSourceBatch(
            model=self.model, mean=demo.MEAN, std=demo.STD, seed=0
        )

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> vita_aug.Batch:
        return self.multi(batch)

    def training_step(self, batch: vita_aug.Batch) -> torch.Tensor:
        return batch.loss(self.model(batch.images))

    def validation_step(self, batch: vita_aug.Batch) -> None:
        self.log("views", float(batch.views))
        self.log("validation_loss", batch.loss(self.model(batch.images)))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimiser


def main() -> float:
    module = Classifier()
    trainer = lightning.Trainer(max_epochs=demo.EPOCHS, devices=1, default_root_dir="runs")
    trainer.fit(module, DataLoader(demo.Digits(), demo.BATCH_SIZE, shuffle=True))
    return demo.report(module.model)


if __name__ == "__main__":
    main()
