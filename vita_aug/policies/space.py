"""The search space of AutoAugment and its successors: 15 operations at 5 magnitudes, in pairs."""

import math
from collections.abc import Callable

import torch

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
        # On a CPU, avg_pool2d takes ten times as long as these four sums.
        across = (images[..., :-2] + images[..., 1:-1]).add_(images[..., 2:])
        sums = (across[:, :, :-2] + across[:, :, 1:-1]).add_(across[:, :, 2:])
        smoothed[:, :, 1:-1, 1:-1].mul_(4).add_(sums).div_(13)
    return smoothed


def _enhance(images: torch.Tensor, dull: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    """Away from `dull` for a positive amount, and toward it for a negative one."""
    return images.lerp_(dull, amount * -0.9).clamp_(0, 1)


def _cut_out(images: torch.Tensor, amount: torch.Tensor, draws: Draws) -> torch.Tensor:
    """A grey patch, with up to half of each side."""
    down, across = (
        torch.linspace(0, 1, side, dtype=images.dtype, device=images.device)
        for side in images.shape[2:]
    )
    y, x = draws.uniform(2, len(images), 1, 1, 1)
    reach = amount.abs() / 4
    return images.masked_fill_(
        ((down[:, None] - y).abs() < reach) & ((across - x).abs() < reach), 0.5
    )


# Each overwrites its images, given a signed amount in [-1, 1] for each, shaped (N, 1, 1, 1).
WITH_MAGNITUDE: dict[str, Callable[[torch.Tensor, torch.Tensor, Draws], torch.Tensor]] = {
    "solarize": lambda x, amount, _: x.copy_(tones.solarize(x, 1 - amount.abs())),
    "posterize": lambda x, amount, _: x.copy_(tones.posterize(x, 8 - (4 * amount.abs()).round())),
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


def _warp_(images: torch.Tensor, operations: torch.Tensor, amounts: torch.Tensor) -> None:
    ranges = warp_table(list(WARPS.values()), images.device)[operations]
    parameters = ranges[..., 0].lerp(ranges[..., 1], amounts.view(-1, 1))
    torch.clamp(warp(images, affine_matrices(parameters, *images.shape[2:])), 0, 1, out=images)


def apply_sorted_(
    images: torch.Tensor,
    operations: torch.Tensor,
    amounts: torch.Tensor,
    level: float,
    draws: Draws,
) -> None:
    """Gives each image its operation, at its signed amount x `level`.

    `operations` is in rising order and on the CPU, so each has a slice that is known without
    waiting for the device.
    """
    counts = operations.bincount(minlength=len(OPERATIONS)).tolist()
    sizes = [sum(counts[: len(WARPS)]), *counts[len(WARPS) :]]
    parts = zip(images.split(sizes), (amounts.view(-1, 1, 1, 1) * level).split(sizes), strict=True)
    for name, (part, amount) in zip([None, *OPERATIONS[len(WARPS) :]], parts, strict=True):
        if not len(part):
            continue
        if name is None:
            _warp_(part, operations[: len(part)], amount)
        elif name in WITH_MAGNITUDE:
            WITH_MAGNITUDE[name](part, amount, draws)
        else:
            part.lerp_(WITHOUT_MAGNITUDE[name](part), level)


def apply_pairs(
    images: torch.Tensor, choices: torch.Tensor, level: float, draws: Draws
) -> torch.Tensor:
    """Applies `choices`, `(N, 2)` on the CPU, one after the other, each in a random direction.

    May overwrite `images`.
    """
    sizes = (choices % MAGNITUDES + 1).to(images.device, torch.float32, non_blocking=True)
    amounts = (sizes / MAGNITUDES).copysign(draws.uniform(*choices.shape) - 0.5)
    operations, orders = (choices // MAGNITUDES).T.sort()
    first, second = orders.to(images.device, non_blocking=True)
    # Three gathers of whole rows cost less than a gather and a scatter for each operation.
    spare = images.index_select(0, first)
    apply_sorted_(spare, operations[0], amounts[first, 0], level, draws)
    torch.index_select(spare, 0, first.argsort()[second], out=images)
    apply_sorted_(images, operations[1], amounts[second, 1], level, draws)
    return torch.index_select(images, 0, second.argsort(), out=spare)
