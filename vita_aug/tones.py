"""Operations on pixel values. Each maps `(N, C, H, W)` in [0, 1] to a new tensor like it."""

import torch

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
    counts = images.new_zeros(*images.shape[:2], 256).scatter_(2, sample, 1, reduce="add")
    darker = counts.cumsum(2).sub_(counts)
    below_brightest = darker.gather(2, sample.amax(2, keepdim=True))
    identity = torch.linspace(0, 1, 256, dtype=images.dtype, device=images.device)
    table = torch.where(below_brightest > 0, (darker / below_brightest).clamp_(max=1), identity)
    return table.gather(2, levels.flatten(2)).view(images.shape)
