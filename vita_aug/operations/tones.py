"""Operations on pixel values. Each maps `(N, C, H, W)` in [0, 1] to a tensor like it.

Those written here are the ones that `benchmarks/beside_kornia.py` finds slower in kornia.
"""

import torch
from kornia import enhance

from ..randomness import Draws

# A histogram needs no more pixels than this to a side.
HISTOGRAM_SIDE = 64


def solarize(images: torch.Tensor, threshold: torch.Tensor | None = None) -> torch.Tensor:
    """Inverts the values from `threshold` up, by default the upper half of the range."""
    # Either way, arithmetic is several times cheaper than torch.where.
    if threshold is None:
        return (1 - images).clamp_(max=images)
    return images.lerp(1 - images, images.clone().ge_(threshold - 0.5 / 255))


def posterize(images: torch.Tensor, bits: int | torch.Tensor = 4) -> torch.Tensor:
    band = 2 ** (8 - bits)
    # Half a level more, so that rounding error never drops a pixel into the band below.
    return (images + 0.5 / 255).mul_(255 / band).floor_().mul_(band / 255)


def autocontrast(images: torch.Tensor) -> torch.Tensor:
    """Stretches each channel to span [0, 1], unless it is flat."""
    low = images.amin((2, 3), keepdim=True)
    span = images.amax((2, 3), keepdim=True) - low
    is_flat = span < 0.5 / 255
    return (images - low.masked_fill_(is_flat, 0)).div_(span.masked_fill_(is_flat, 1))


def equalize(images: torch.Tensor) -> torch.Tensor:
    """Replaces each pixel with the share of its channel that is darker, unless that is flat."""
    levels = (images * 255).round_().long()
    down, across = (max(side // HISTOGRAM_SIDE, 1) for side in images.shape[2:])
    sample = levels[:, :, ::down, ::across].flatten(2)
    ones = images.new_ones(()).expand(sample.shape)
    counts = images.new_zeros(*images.shape[:2], 256).scatter_add_(2, sample, ones)
    darker = counts.cumsum(2).sub_(counts)
    below_brightest = darker.gather(2, sample.amax(2, keepdim=True))
    identity = torch.linspace(0, 1, 256, dtype=images.dtype, device=images.device)
    table = torch.where(below_brightest > 0, (darker / below_brightest).clamp_(max=1), identity)
    # As a change to each level, so that what lies between the levels is kept.
    return table.sub_(identity).gather(2, levels.flatten(2)).view(images.shape).add_(images)


def invert(images: torch.Tensor) -> torch.Tensor:
    # kornia's sends a constant to the device, which makes the host wait for it.
    return 1 - images


contrast = enhance.adjust_contrast_with_mean_subtraction
brighten = enhance.adjust_brightness_accumulative


def saturate(images: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
    if images.shape[1] == 3:
        red, green, blue = images.split(1, 1)
        grey = (red * 0.2989).add_(green, alpha=0.587).add_(blue, alpha=0.114)
    else:
        grey = images.mean(1, keepdim=True)
    return images.lerp(grey, 1 - factor).clamp_(0, 1)


def sharpen(images: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
    """Away from PIL's SMOOTH filter, which leaves the rim as it is."""
    smoothed = images.clone()
    if min(images.shape[2:]) > 2:
        # On a CPU, avg_pool2d takes ten times as long as these four sums.
        across = (images[..., :-2] + images[..., 1:-1]).add_(images[..., 2:])
        sums = (across[:, :, :-2] + across[:, :, 1:-1]).add_(across[:, :, 2:])
        smoothed[:, :, 1:-1, 1:-1].mul_(4).add_(sums).div_(13)
    return smoothed.lerp_(images, factor).clamp_(0, 1)


def cut_out(images: torch.Tensor, size: torch.Tensor, draws: Draws) -> torch.Tensor:
    """A grey patch with this fraction of each side."""
    down, across = (
        torch.linspace(0, 1, side, dtype=images.dtype, device=images.device)
        for side in images.shape[2:]
    )
    y, x = draws.uniform(2, len(images), 1, 1, 1)
    inside = ((down[:, None] - y).abs() < size / 2) & ((across - x).abs() < size / 2)
    return images.masked_fill(inside, 0.5)
