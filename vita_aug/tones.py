"""Operations on pixel values. Each maps `(N, C, H, W)` in [0, 1] to a new tensor like it."""

import torch


def solarize(images: torch.Tensor, threshold: float | torch.Tensor = 0.5) -> torch.Tensor:
    inverted = 1 - images
    return torch.where(images < threshold, images, inverted, out=inverted)


def posterize(images: torch.Tensor, bits: int | torch.Tensor = 4) -> torch.Tensor:
    step = 2 ** (8 - bits) / 255
    # Half a level more, so that rounding error never drops a pixel into the band below.
    return (images + 0.5 / 255).div_(step).floor_().mul_(step)


def _stretch(images: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """Scales each channel of `values` to span [0, 1]. A flat one keeps what `images` has."""
    low = values.amin((2, 3), keepdim=True)
    span = values.amax((2, 3), keepdim=True) - low
    stretched = (values - low).div_(span)
    return torch.where(span > 0.5 / 255, stretched, images, out=stretched)


def autocontrast(images: torch.Tensor) -> torch.Tensor:
    return _stretch(images, images)


def equalize(images: torch.Tensor) -> torch.Tensor:
    """Replaces each pixel with the share of its channel that is darker."""
    levels = (images * 255).round_().long().flatten(2)
    counts = images.new_zeros(*images.shape[:2], 256)
    counts.scatter_add_(2, levels, images.new_ones(()).expand(levels.shape))
    darker = counts.cumsum(2) - counts
    return _stretch(images, darker.gather(2, levels).view(images.shape))
