"""The search space of AutoAugment and its successors: 15 operations at 5 magnitudes, in pairs."""

import math
from collections.abc import Callable
from itertools import accumulate

import torch
from torch.nn import functional as F

from .. import tones
from ..randomness import Draws
from ..warps import Warp, affine_matrices, warp, warp_table

MAGNITUDES = 5

# Each range runs from no change to the full magnitude.
WARPS = {
    "shear_x": Warp(shear_x=(0, 0.3)),
    "shear_y": Warp(shear_y=(0, 0.3)),
    "translate_x": Warp(shift_x=(0, 0.45)),
    "translate_y": Warp(shift_y=(0, 0.45)),
    "rotate": Warp(radians=(0, math.radians(30))),
}


def _grey(images: torch.Tensor) -> torch.Tensor:
    if images.shape[1] == 1:
        return images
    red, green, blue = images.split(1, 1)
    return (red * 0.2989).add_(green, alpha=0.587).add_(blue, alpha=0.114)


def _smoothed(images: torch.Tensor) -> torch.Tensor:
    """PIL's SMOOTH filter, which leaves the rim as it is."""
    smoothed = images.clone()
    if min(images.shape[2:]) > 2:
        sums = F.avg_pool2d(images, 3, 1, divisor_override=1)
        smoothed[:, :, 1:-1, 1:-1].mul_(4).add_(sums).div_(13)
    return smoothed


def _enhance(images: torch.Tensor, dull: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    """Away from `dull` for a positive amount, and toward it for a negative one."""
    return images.lerp(dull, amount * -0.9).clamp_(0, 1)


def _cut_out(images: torch.Tensor, amount: torch.Tensor, draws: Draws) -> torch.Tensor:
    """A grey patch, with up to half of each side."""
    down, across = (
        torch.linspace(0, 1, side, dtype=images.dtype, device=images.device)
        for side in images.shape[2:]
    )
    y, x = draws.uniform(2, len(images), 1, 1, 1)
    reach = amount.abs() / 4
    return images.masked_fill(
        ((down[:, None] - y).abs() < reach) & ((across - x).abs() < reach), 0.5
    )


# Each takes images and a signed amount in [-1, 1] for each, shaped (N, 1, 1, 1).
WITH_MAGNITUDE: dict[str, Callable[[torch.Tensor, torch.Tensor, Draws], torch.Tensor]] = {
    "solarize": lambda x, amount, _: tones.solarize(x, 1 - amount.abs()),
    "posterize": lambda x, amount, _: tones.posterize(x, 8 - (4 * amount.abs()).round()),
    "contrast": lambda x, amount, _: _enhance(x, _grey(x).mean((2, 3), keepdim=True), amount),
    "color": lambda x, amount, _: _enhance(x, _grey(x), amount),
    "brightness": lambda x, amount, _: _enhance(x, x.new_zeros(()), amount),
    "sharpness": lambda x, amount, _: _enhance(x, _smoothed(x), amount),
    "cutout": _cut_out,
}
WITHOUT_MAGNITUDE: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "autocontrast": tones.autocontrast,
    "equalize": tones.equalize,
    "invert": lambda x: 1 - x,
}
OPERATIONS = (*WARPS, *WITH_MAGNITUDE, *WITHOUT_MAGNITUDE)
CHOICES = len(OPERATIONS) * MAGNITUDES
"""A choice is operation x MAGNITUDES + magnitude."""


def apply_(
    images: torch.Tensor,
    operations: torch.Tensor,
    amounts: torch.Tensor,
    level: float,
    draws: Draws,
) -> None:
    """Gives each image its operation, at its signed amount x `level`.

    `operations` is on the CPU, so that the rows can be grouped without waiting for the device.
    """
    sorted_operations, order = operations.sort()
    counts = operations.bincount(minlength=len(OPERATIONS)).tolist()
    stops = list(accumulate(counts))[len(WARPS) - 1 :]
    order = order.to(images.device, non_blocking=True)
    amounts = amounts[order].view(-1, 1, 1, 1) * level
    for name, start, stop in zip(
        [None, *OPERATIONS[len(WARPS) :]], [0, *stops], stops, strict=False
    ):
        if start == stop:
            continue
        rows, amount = order[start:stop], amounts[start:stop]
        part = images.index_select(0, rows)
        if name is None:
            ranges = warp_table(list(WARPS.values()), images.device)[sorted_operations[:stop]]
            parameters = ranges[..., 0].lerp(ranges[..., 1], amount.view(-1, 1))
            changed = warp(part, affine_matrices(parameters, *part.shape[2:])).clamp_(0, 1)
        elif name in WITH_MAGNITUDE:
            changed = WITH_MAGNITUDE[name](part, amount, draws)
        else:
            changed = part.lerp_(WITHOUT_MAGNITUDE[name](part), level)
        images.index_copy_(0, rows, changed)


def apply_pairs_(images: torch.Tensor, choices: torch.Tensor, level: float, draws: Draws) -> None:
    """Applies `choices`, `(N, 2)` on the CPU, one after the other, each in a random direction."""
    sizes = (choices % MAGNITUDES + 1).to(images.device, torch.float32, non_blocking=True)
    amounts = (sizes / MAGNITUDES).copysign(draws.uniform(*choices.shape) - 0.5)
    for operations, amount in zip(
        (choices // MAGNITUDES).unbind(1), amounts.unbind(1), strict=True
    ):
        apply_(images, operations, amount, level, draws)
