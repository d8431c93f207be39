"""The weak operations, and the differences that they make."""

import math
from collections.abc import Callable

import torch

from . import tones
from .randomness import Draws
from .warps import Warp, affine_matrices, warp, warp_table

_SHRINK = (0.95, 0.96)
_SLANT = (-math.tan(math.radians(2)), math.tan(math.radians(2)))
_ANY = (-1, 1)

# An operation with two variants picks one for each image.
WARPS: dict[str, tuple[Warp] | tuple[Warp, Warp]] = {
    "rotate": (Warp(radians=(-math.radians(5), math.radians(5)), scale=_SHRINK),),
    "shear": (Warp(shear_x=_SLANT, scale=_SHRINK), Warp(shear_y=_SLANT, scale=_SHRINK)),
    "translate": (Warp(shift_x=(-0.05, 0.05), shift_y=(-0.05, 0.05), scale=_SHRINK),),
    "crop": (Warp(scale=(0.85**-0.5, 0.8**-0.5), stretch=_ANY, pan_x=_ANY, pan_y=_ANY),),
    "scale": (Warp(scale=(1.05, 1.10)),),
}
TONES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "solarize": tones.solarize,
    "posterize": tones.posterize,
    "autocontrast": tones.autocontrast,
    "equalize": tones.equalize,
}
OPERATIONS = (*WARPS, *TONES)
PAPER_OPERATIONS = (*WARPS, "solarize", "posterize")


def random_warp(images: torch.Tensor, names: list[str], draws: Draws) -> torch.Tensor:
    """Each image under one of the named warps, with parameters of its own."""
    count, _, height, width = images.shape
    table = warp_table(
        [WARPS[name][variant] for name in names for variant in (0, -1)], draws.device
    )
    low, high = table[draws.below(len(table), count)].unbind(2)
    parameters = low.lerp(high, draws.uniform(*low.shape))
    return warp(images, affine_matrices(parameters, height, width))


def weak_differences_(
    images: torch.Tensor, operations: tuple[str, ...], draws: Draws
) -> torch.Tensor:
    """Overwrites each image with the change that one of `operations` makes to it.

    Operations take consecutive rows, so the caller passes the rows in a random order.
    """
    warps = [name for name in operations if name in WARPS]
    others = [name for name in TONES if name in operations]
    shares = [count / len(operations) for count in (len(warps), *map(operations.count, others))]
    for name, rows in zip([None, *others], draws.split(len(images), shares), strict=True):
        part = images[rows]
        if len(part):
            changed = TONES[name](part) if name else random_warp(part, warps, draws)
            torch.sub(changed, part, out=part)
    return images
