"""Shifts that are in no benchmark and no recipe, to tune on in place of the test corruptions.

Each maps RGB floats in [0, 1] and an amount in (0, 1] for each image to the shifted images.
"""

import math
from collections.abc import Callable, Iterable

import torch
from torch import nn
from torch.nn import functional as F

from vita_aug.evaluation import error_rate

Shift = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def _field(x: torch.Tensor, cells: int, channels: int = 1, mode: str = "bicubic") -> torch.Tensor:
    return F.interpolate(torch.randn(len(x), channels, cells, cells), x.shape[2:], mode=mode)


def _stripes(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    down, across = (torch.linspace(0, 1, side) for side in x.shape[2:])
    angle, cycles = math.pi * torch.rand_like(amount), 4 + 24 * torch.rand_like(amount)
    phase = cycles * (down[:, None] * angle.sin() + across * angle.cos())
    return x + 0.25 * amount * (2 * math.pi * phase).sin()


def _dither(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    height, width = x.shape[2:]
    thresholds = torch.tensor([[0.125, 0.625], [0.875, 0.375]]).repeat(height, width)
    steps = (5 - 4 * amount).round()
    return (x * steps + thresholds[:height, :width]).floor() / steps


def _fringe(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    reach = max(x.shape[-1] // 32, 1)
    apart = [x[:, 0].roll(reach, -1), x[:, 1], x[:, 2].roll((-reach, reach), (-1, -2))]
    return x.lerp(torch.stack(apart, 1), (2 * amount).clamp(max=1))


def _tear(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    width = x.shape[-1]
    slips = _field(x, 32, mode="nearest")[..., :1] * amount * width / 24
    columns = (torch.arange(width) + slips).round().long().clamp(0, width - 1)
    return x.gather(3, columns.expand_as(x))


def _soften(x: torch.Tensor, factor: int) -> torch.Tensor:
    return F.interpolate(F.avg_pool2d(x, factor), x.shape[2:], mode="bicubic")


SHIFTS: dict[str, Shift] = {
    "colour cast": lambda x, a: x * (1 + 0.35 * a * _field(x, 1, 3, "nearest")),
    "underexposure": lambda x, a: x ** (1 + 1.5 * a) * (1 - 0.6 * a),
    "shadows": lambda x, a: x * (1 - 0.85 * a * (4 * _field(x, 5)).sigmoid()),
    "blotches": lambda x, a: x + 0.2 * a * _field(x, 16, 3),
    "dead blocks": lambda x, a: x * (_field(x, 16, mode="nearest") < 2 - 1.2 * a),
    "ghosting": lambda x, a: x.lerp(x.roll((3, x.shape[-1] // 20), (-2, -1)), 0.2 + 0.3 * a),
    "oversharpening": lambda x, a: x + 4 * a * (x - _soften(x, 4)),
    "upscaling": lambda x, a: _soften(x, 2).lerp(_soften(x, 4), a),
    "stripes": _stripes,
    "dithering": _dither,
    "colour fringes": _fringe,
    "torn lines": _tear,
}


def shift_errors(model: nn.Module, batches: Iterable) -> dict[str, float]:
    """The error in % under each shift, on uint8 batches. Every model meets the same images."""
    batches = list(batches)

    def shifted(shift: Shift) -> Iterable:
        for images, labels in batches:
            amounts = 0.2 + 0.8 * torch.rand(len(images), 1, 1, 1)
            yield shift(images / 255, amounts).clamp(0, 1), labels

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return {name: error_rate(model, shifted(shift)) for name, shift in SHIFTS.items()}
