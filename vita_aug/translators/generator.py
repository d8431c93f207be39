"""A translator's network, applied to images of any size."""

import torch
from torch import nn
from torch.nn import functional as F

from ..randomness import Draws
from .networks import Architecture

type Style = tuple[torch.Tensor, torch.Tensor]
"""Which of the images is each one's partner, and `(N, 1, 1, 1)`: how far to go toward it."""


def _restyled(features: torch.Tensor, partners: torch.Tensor, reach: torch.Tensor) -> torch.Tensor:
    mean = features.mean((2, 3), keepdim=True)
    variance = (features - mean).square_().mean((2, 3), keepdim=True).add_(1e-8)
    gain = (variance[partners] / variance).pow(reach / 2).clamp(0.1, 3)
    return (features * gain).add_(mean.lerp(mean[partners], reach.clamp(max=1) / 2) - mean * gain)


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
        self,
        images: torch.Tensor,
        code: torch.Tensor | None,
        style: Style | None = None,
        gains: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The output in the weights' dtype, before it is cut to [0, 1].

        `gains` has one for each image and each feature of the encoder.
        """
        _, channels, height, width = images.shape
        levels = self._encode(images, code)
        if style:
            partners, reach = style
            levels = [_restyled(level, partners, reach.to(level.dtype)) for level in levels]
        if gains is not None:
            parts = gains[..., None, None].to(levels[0].dtype).split(self.network.widths, 1)
            levels = [level * part for level, part in zip(levels, parts, strict=True)]
        output = self.network.decode(levels)[:, :, :height, :width].add_(0.5)
        return output if channels == 3 else output.mean(1, keepdim=True)

    def forward(
        self,
        images: torch.Tensor,
        code: torch.Tensor | None = None,
        style: Style | None = None,
        gains: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """A translator with a latent code takes one as `(N, latent)`, or else draws it."""
        if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.is_floating_point():
            raise ValueError(
                "A translator takes floats in [0, 1] of shape (N, 1 or 3, H, W), "
                f"got {images.dtype} of shape {tuple(images.shape)}."
            )
        if code is None and self.architecture.latent:
            code = torch.randn(len(images), self.architecture.latent, device=images.device)
        output = self.unclamped(images, code, style, gains)
        return output.to(images.dtype, memory_format=torch.contiguous_format).clamp_(0, 1)

    def sample(
        self, images: torch.Tensor, draws: Draws, style: Style | None = None, vary: float = 0.0
    ) -> torch.Tensor:
        """Like a call, with any latent code and gains from `draws`. Takes any number of bands."""
        (count, channels), latent = images.shape[:2], self.architecture.latent
        code = draws.normal(count, latent) if latent else None
        gains = None
        if vary:
            spread = draws.between((0, vary), count, 1)
            gains = draws.normal(count, sum(self.network.widths)).mul_(spread).add_(1)
        if channels in (1, 3):
            return self(images, code, style, gains)
        # In threes, as further images. The last three are filled up from the first bands.
        groups = -(-channels // 3)

        def in_threes(bands: torch.Tensor) -> torch.Tensor:
            return torch.cat([bands, bands[:, : -channels % 3]], 1).view(-1, 3, *bands.shape[2:])

        if style:
            partners, reach = style
            partners = partners[:, None] * groups + torch.arange(groups, device=partners.device)
            style = partners.flatten(), reach.repeat_interleave(groups, 0)
        code, gains = (t if t is None else t.repeat_interleave(groups, 0) for t in (code, gains))
        output = self(in_threes(images), code, style, gains)
        return output.view(count, -1, *images.shape[2:])[:, :channels]
