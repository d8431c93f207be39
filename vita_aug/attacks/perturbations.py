"""Laying stored perturbations over images of any size."""

import torch

from ..files.perturbations import Perturbations
from ..randomness import Draws


def sample_perturbations(
    stored: Perturbations, shape: tuple[int, ...], draws: Draws
) -> torch.Tensor:
    """Random perturbations of `(N, C, H, W)`: cropped if larger, side by side if smaller."""
    count, channels, height, width = shape
    tiles = stored.levels[:, :channels, :height, :width]
    deep, down, across = (
        -(-need // has) for need, has in zip(shape[1:], tiles.shape[1:], strict=True)
    )
    picks = draws.below(len(stored), count, deep, down, across)
    chosen = tiles.index_select(0, picks.flatten()).view(*picks.shape, *tiles.shape[1:])
    # Arranged while they are still bytes, which is a quarter of the memory traffic.
    mosaic = chosen.permute(0, 1, 4, 2, 5, 3, 6).contiguous()
    scales = stored.scales[picks]
    if deep * down * across > 1:  # all as strong as the first, or one attack's would dominate
        lengths = stored.level_lengths[picks]
        scales = (scales * lengths)[:, :1, :1, :1] / lengths
    values = mosaic.float().mul_(scales.view(count, deep, 1, down, 1, across, 1))
    return values.flatten(5).flatten(3, 4).flatten(1, 2)[:, :channels, :height, :width]
