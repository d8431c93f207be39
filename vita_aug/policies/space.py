"""The search space of AutoAugment and its successors: 15 operations at 5 magnitudes, in pairs."""

import torch

from ..operations.catalogue import POLICY_OPERATIONS as OPERATIONS
from ..operations.catalogue import POLICY_WARPS as WARPS
from ..operations.catalogue import TONAL
from ..operations.warps import affine_matrices, warp, warp_table
from ..randomness import Draws

MAGNITUDES = 5
CHOICES = len(OPERATIONS) * MAGNITUDES
"""A choice is operation x MAGNITUDES + magnitude."""


def _warp_(images: torch.Tensor, operations: torch.Tensor, amounts: torch.Tensor) -> None:
    ranges = warp_table(list(WARPS.values()), images.device)[operations]
    parameters = ranges[..., 0].lerp(ranges[..., 1], amounts.view(-1, 1))
    torch.clamp(warp(images, affine_matrices(parameters, *images.shape[2:])), 0, 1, out=images)


def apply_sorted_(
    images: torch.Tensor,
    operations: torch.Tensor,
    counts: list[int],
    amounts: torch.Tensor,
    level: float,
    draws: Draws,
) -> None:
    """Gives each image its operation, at its signed amount x `level`.

    `operations` is in rising order, so with the `counts` of each, their slices are known without
    waiting for the device.
    """
    sizes = [sum(counts[: len(WARPS)]), *counts[len(WARPS) :]]
    parts = zip(images.split(sizes), (amounts.view(-1, 1, 1, 1) * level).split(sizes), strict=True)
    for name, (part, amount) in zip([None, *OPERATIONS[len(WARPS) :]], parts, strict=True):
        if not len(part):
            continue
        if name is None:
            _warp_(part, operations[: len(part)], amount)
        elif graded := TONAL[name].graded:
            part.copy_(graded(part, amount, draws))
        elif whole := TONAL[name].weak:
            part.lerp_(whole(part), level).clamp_(0, 1)


def apply_pairs(
    images: torch.Tensor, choices: torch.Tensor, level: float, draws: Draws
) -> tuple[torch.Tensor, torch.Tensor]:
    """Applies `choices`, `(N, 2)` on the CPU, one after the other, each in a random direction.

    May overwrite `images`. Also returns the choices on the images' device.
    """
    columns = (choices // MAGNITUDES).T
    counts = [column.bincount(minlength=len(OPERATIONS)).tolist() for column in columns]
    choices = draws.carried(choices)
    sizes = (choices % MAGNITUDES + 1) / MAGNITUDES
    amounts = sizes.float().copysign(draws.uniform(*choices.shape) - 0.5)
    operations, (first, second) = (choices // MAGNITUDES).T.sort()
    # Three gathers of whole rows cost less than a gather and a scatter for each operation.
    spare = images.index_select(0, first)
    apply_sorted_(spare, operations[0], counts[0], amounts[first, 0], level, draws)
    torch.index_select(spare, 0, first.argsort()[second], out=images)
    apply_sorted_(images, operations[1], counts[1], amounts[second, 1], level, draws)
    return torch.index_select(images, 0, second.argsort(), out=spare), choices
