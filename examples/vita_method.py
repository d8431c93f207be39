"""VITA as a method of the loop."""

import torch

from baselines import Method, Step
from vita_aug import Batch, MultiSourceBatch, VitaTransform


class Vita(Method):
    def __init__(self, transform: MultiSourceBatch | VitaTransform) -> None:
        super().__init__()
        self.transform = transform

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> Step:
        batch = self.transform(pixels, labels)
        return (batch.images, batch.loss) if isinstance(batch, Batch) else super().forward(*batch)
