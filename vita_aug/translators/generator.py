"""A translator's network, applied to images of any size."""

import torch
from torch import nn
from torch.nn import functional as F

from ..randomness import Draws
from .networks import Architecture

type Style = tuple[torch.Tensor, torch.Tensor]
"""Another image for each, and `(N, 1, 1, 1)`: how far to go toward its features' statistics."""


def _statistics(features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    mean = features.mean((2, 3), keepdim=True)
    return mean, (features - mean).square_().mean((2, 3), keepdim=True).add_(1e-8)


def _restyled(features: torch.Tensor, model: torch.Tensor, reach: torch.Tensor) -> torch.Tensor:
    (mean, variance), (wanted_mean, wanted_variance) = _statistics(features), _statistics(model)
    gain = (wanted_variance / variance).pow(reach / 2).clamp_(0.1, 3)
    return (features * gain).add_(mean.lerp(wanted_mean, reach.clamp(max=1) / 2) - mean * gain)


class Generator(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.network = architecture, architecture.build()

    def _encode(self, images: torch.Tensor, code: torch.Tensor | None) -> list[torch.Tensor]:
        dtype = next(self.network.parameters()).dtype
        rgb = images.expand(-1, 3, -1, -1)
        centred = (rgb.to(dtype) - 0.5).contiguous(memory_format=torch.channels_last)
        below, right = (-side % self.network.multiple for side in images.shape[2:])
        if right or below:
            centred = F.pad(centred, (0, right, 0, below), mode="replicate")
        return self.network.encode(centred, None if code is None else code.to(dtype))

    def unclamped(
        self, images: torch.Tensor, code: torch.Tensor | None, style: Style | None = None
    ) -> torch.Tensor:
        """The output in the weights' dtype, before it is cut to [0, 1]."""
        _, channels, height, width = images.shape
        levels = self._encode(images, code)
        if style:
            models, reach = self._encode(style[0], code), style[1].to(levels[0].dtype)
            levels = [_restyled(*pair, reach) for pair in zip(levels, models, strict=True)]
        output = self.network.decode(levels)[:, :, :height, :width].add_(0.5)
        return output if channels == 3 else output.mean(1, keepdim=True)

    def forward(
        self, images: torch.Tensor, code: torch.Tensor | None = None, style: Style | None = None
    ) -> torch.Tensor:
        """A translator with a latent code takes one as `(N, latent)`, or else draws it.

        `style` is other images and, as `(N, 1, 1, 1)`, how far to go toward their statistics.
        """
        if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.is_floating_point():
            raise ValueError(
                "A translator takes floats in [0, 1] of shape (N, 1 or 3, H, W), "
                f"got {images.dtype} of shape {tuple(images.shape)}."
            )
        if code is None and self.architecture.latent:
            code = torch.randn(len(images), self.architecture.latent, device=images.device)
        output = self.unclamped(images, code, style)
        return output.to(images.dtype, memory_format=torch.contiguous_format).clamp_(0, 1)

    def sample(
        self, images: torch.Tensor, draws: Draws, style: Style | None = None
    ) -> torch.Tensor:
        """The same as a call, with any latent code taken from `draws`."""
        latent = self.architecture.latent
        return self(images, draws.normal(len(images), latent) if latent else None, style)
