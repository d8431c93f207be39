"""Halving and doubling images along one axis, so that a source works at the resolution it needs.

Made of sums of slices: on a CPU, pooling and `interpolate` take several times as long.
"""

from collections.abc import Iterator

import torch
from torch.nn import functional as F

DOWN, ACROSS = 2, 3


def _taps(
    fine: torch.Tensor, coarse: torch.Tensor, axis: int
) -> Iterator[tuple[torch.Tensor, torch.Tensor, float]]:
    """Linear interpolation, as views of the two that line up, each pair with its weight."""

    def part(images: torch.Tensor, *cut: int | None) -> torch.Tensor:
        return images[..., slice(*cut), :] if axis == DOWN else images[..., slice(*cut)]

    side = fine.shape[axis]
    yield part(fine, 0, None, 2), coarse, 0.75
    yield part(fine, 1, None, 2), part(coarse, side // 2), 0.75
    yield part(fine, 2, None, 2), part(coarse, -1), 0.25
    yield part(fine, 1, -1, 2), part(coarse, 1, None), 0.25
    yield part(fine, 1), part(coarse, 1), 0.25
    if side % 2 == 0:
        yield part(fine, -1, None), part(coarse, -1, None), 0.25


def halved(images: torch.Tensor, axis: int) -> torch.Tensor:
    """Under the filter (1, 3, 3, 1) / 8. An odd side is rounded up."""
    shape = list(images.shape)
    shape[axis] = -(-shape[axis] // 2)
    coarse = images.new_zeros(shape)
    for source, target, weight in _taps(images, coarse, axis):
        target.add_(source, alpha=weight / 2)
    if images.shape[axis] % 2:
        coarse.select(axis, -1).add_(images.select(axis, -1), alpha=0.5)
    return coarse


def _interpolated(coarse: torch.Tensor, axis: int, side: int) -> torch.Tensor:
    """For an accelerator, where each operator costs more than the work in it."""
    factors = (2.0, 1.0) if axis == DOWN else (1.0, 2.0)
    return F.interpolate(coarse, scale_factor=factors, mode="bilinear").narrow(axis, 0, side)


def add_doubled_(
    images: torch.Tensor, coarse: torch.Tensor, axis: int, times: float = 1
) -> torch.Tensor:
    if not images.is_cpu:
        return images.add_(_interpolated(coarse, axis, images.shape[axis]), alpha=times)
    for target, source, weight in _taps(images, coarse, axis):
        target.add_(source, alpha=weight * times)
    return images


def enlarged(coarse: torch.Tensor, height: int, width: int) -> torch.Tensor:
    """`coarse` doubled until it has this size, from which halving must lead to its own."""
    count, channels, down, across = coarse.shape
    if down < height:
        rest, axis = enlarged(coarse, -(-height // 2), width), DOWN
    elif across < width:
        rest, axis = enlarged(coarse, height, -(-width // 2)), ACROSS
    else:
        return coarse
    if not coarse.is_cpu:
        return _interpolated(rest, axis, height if axis == DOWN else width)
    return add_doubled_(coarse.new_zeros(count, channels, height, width), rest, axis)


def axis_to_halve(images: torch.Tensor, longest: int) -> int | None:
    """None once no side is over `longest`. Rows go first where they can, as they are cheaper."""
    height, width = images.shape[2:]
    if max(height, width) <= longest:
        return None
    return DOWN if width <= longest or height > max(longest, width * 2 // 3) else ACROSS


def shrunk(images: torch.Tensor, longest: int) -> torch.Tensor:
    """Halved until no side is over `longest`. `enlarged` is the way back."""
    while axis := axis_to_halve(images, longest):
        images = halved(images, axis)
    return images
