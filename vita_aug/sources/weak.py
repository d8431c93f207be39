"""The differences that weak operations make."""

from dataclasses import dataclass

import torch

from ..operations.catalogue import GEOMETRIC, PAPER_OPERATIONS, TONAL
from ..operations.warps import affine_matrices, warp, warp_table
from ..randomness import Draws
from .base import DifferenceSource, Request, Source


def random_warp(images: torch.Tensor, names: list[str], draws: Draws) -> torch.Tensor:
    """Each image under one of the named warps, with parameters of its own."""
    count, _, height, width = images.shape
    variants = [GEOMETRIC[name].weak[variant] for name in names for variant in (0, -1)]
    table = warp_table(variants, draws.device)
    low, high = table[draws.below(len(table), count)].unbind(2)
    parameters = low.lerp(high, draws.uniform(*low.shape))
    return warp(images, affine_matrices(parameters, height, width))


def weak_differences_(
    images: torch.Tensor, operations: tuple[str, ...], draws: Draws
) -> torch.Tensor:
    """Overwrites each image with the change that one of `operations` makes to it.

    Operations take consecutive rows, so the caller passes the rows in a random order.
    """
    warps = [name for name in operations if name in GEOMETRIC]
    tones = [name for name in TONAL if name in operations]
    shares = [count / len(operations) for count in (len(warps), *map(operations.count, tones))]
    kernels = [None, *(TONAL[name].weak for name in tones)]
    for kernel, rows in zip(kernels, draws.split(len(images), shares), strict=True):
        part = images[rows]
        if len(part):
            torch.sub(kernel(part) if kernel else random_warp(part, warps, draws), part, out=part)
    return images


@dataclass
class Weak(DifferenceSource):
    operations: tuple[str, ...] = PAPER_OPERATIONS
    kept: float = 0.0
    flags = (Source.WEAK, Source.OWN_WEAK)

    def __post_init__(self) -> None:
        self.moves_pixels = any(name in GEOMETRIC for name in self.operations)

    def differences(self, request: Request) -> torch.Tensor:
        return weak_differences_(request.images(), self.operations, request.draws)
