"""A norm gives a gradient attack its start, its step direction and its projection."""

import math

import torch

from ..randomness import Draws


def row_norms(rows: torch.Tensor, order: float = 2, floor: float = 1e-30) -> torch.Tensor:
    """Each row's norm, shaped to divide it by, and never zero."""
    axes = tuple(range(1, rows.ndim))
    return torch.linalg.vector_norm(rows, order, axes, keepdim=True).clamp(min=floor)


class Linf:
    @staticmethod
    def start(shape: torch.Size, epsilon: float, draws: Draws) -> torch.Tensor:
        return draws.between((-epsilon, epsilon), *shape)

    @staticmethod
    def direction(gradient: torch.Tensor) -> torch.Tensor:
        return gradient.sign()

    @staticmethod
    def project(difference: torch.Tensor, epsilon: float) -> torch.Tensor:
        return difference.clamp(-epsilon, epsilon)


class L2:
    @staticmethod
    def start(shape: torch.Size, epsilon: float, draws: Draws) -> torch.Tensor:
        radius = draws.uniform(shape[0], *[1] * (len(shape) - 1)) ** (1 / math.prod(shape[1:]))
        return L2.direction(draws.between((-1, 1), *shape)) * (radius * epsilon)

    @staticmethod
    def direction(gradient: torch.Tensor) -> torch.Tensor:
        # The squares of a tiny gradient would underflow.
        scaled = gradient / row_norms(gradient, math.inf)
        return scaled / row_norms(scaled)

    @staticmethod
    def project(difference: torch.Tensor, epsilon: float) -> torch.Tensor:
        return difference * (epsilon / row_norms(difference)).clamp(max=1)


NORMS: dict[str, type[Linf] | type[L2]] = {"linf": Linf, "l2": L2}
