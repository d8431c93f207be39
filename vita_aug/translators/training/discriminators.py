"""What judges the translator's output while it trains, and the losses that it judges by."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional as F


def pixel_discriminator() -> nn.Module:
    """The 1x1 PatchGAN. It sees an image and a candidate, stacked, and scores each pixel."""
    return nn.Sequential(
        nn.Conv2d(6, 16, 1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(16, 32, 1),
        nn.LeakyReLU(0.2),
        nn.Conv2d(32, 1, 1),
    )


def pair_encoder(outputs: int = 1) -> nn.Module:
    """A few numbers for a whole stacked pair: the plain discriminator, and BicycleGAN's encoder."""
    layers: list[nn.Module] = []
    for inputs, width in ((6, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, width, 3, stride=2, padding=1), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, outputs))


DISCRIMINATORS: dict[str, Callable[[], nn.Module]] = {
    "pixel": pixel_discriminator,
    "plain": pair_encoder,
}


@dataclass(frozen=True)
class GanLoss:
    """What a score costs when it should say real, and when it should say fake."""

    if_real: Callable[[torch.Tensor], torch.Tensor]
    if_fake: Callable[[torch.Tensor], torch.Tensor]
    gradient_penalty: float = 0.0


GAN_LOSSES = {
    "gan": GanLoss(lambda score: F.softplus(-score), F.softplus),
    "lsgan": GanLoss(lambda score: (score - 1).square(), torch.square),
    "wgan-gp": GanLoss(torch.neg, torch.positive, gradient_penalty=10.0),
}
