"""VITA as a method of the loop."""

import torch
from torch import nn

from baselines import Method, Step
from vita_aug import Batch, MultiSourceBatch, VitaTransform
from vita_aug.attacks.victim import Victim
from vita_aug.policies.policies import rank_by_loss


class Vita(Method):
    def __init__(self, transform: MultiSourceBatch | VitaTransform) -> None:
        super().__init__()
        self.transform = transform

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> Step:
        batch = self.transform(pixels, labels)
        return (batch.images, batch.loss) if isinstance(batch, Batch) else super().forward(*batch)


class HarderOfTwo(Vita):
    """Draws each of VITA's samples twice, and keeps the one with the higher loss."""

    def __init__(self, transform: MultiSourceBatch | VitaTransform, model: nn.Module) -> None:
        super().__init__(transform)
        self.victim = Victim(model, fast=True)

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> Step:
        (first, loss), (second, _) = (Vita.forward(self, pixels, labels) for _ in range(2))
        views = []
        for one, other in zip(first.split(len(pixels)), second.split(len(pixels)), strict=True):
            if not torch.equal(one, other):  # the clean view needs no scoring
                both = torch.cat([one, other])
                one = both[rank_by_loss(self.victim, both, pixels, labels)[-1]]
            views.append(one)
        return torch.cat(views), loss
