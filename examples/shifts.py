"""Shifts that are in no benchmark and no recipe, to tune on in place of the test corruptions.

Each maps RGB floats in [0, 1] and an amount in (0, 1] for each image to the shifted images.
"""

import math
from collections.abc import Callable, Iterable

import torch
from torch import nn
from torch.nn import functional as F

from vita_aug.evaluation import error_rate
from vita_aug.precision import device_of

Shift = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def _field(x: torch.Tensor, cells: int, channels: int = 1, mode: str = "bicubic") -> torch.Tensor:
    coarse = torch.randn(len(x), channels, cells, cells)
    return F.interpolate(coarse.to(x), x.shape[2:], mode=mode)


def _uniform(x: torch.Tensor) -> torch.Tensor:
    """Drawn on the CPU, so that every device meets the same images."""
    return torch.rand(len(x), 1, 1, 1).to(x)


def _places(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    down, across = (torch.linspace(0, 1, side).to(x) for side in x.shape[2:])
    return down[:, None], across


def _along_a_direction(x: torch.Tensor) -> torch.Tensor:
    (down, across), angle = _places(x), math.pi * _uniform(x)
    return down * angle.sin() + across * angle.cos()


def _distance(x: torch.Tensor, y0: torch.Tensor | float, x0: torch.Tensor | float) -> torch.Tensor:
    down, across = _places(x)
    return (down - y0).hypot(across - x0)


def _stripes(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    phase = _along_a_direction(x) * (4 + 24 * _uniform(x))
    return x + 0.25 * amount * (2 * math.pi * phase).sin()


def _dither(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    height, width = x.shape[2:]
    thresholds = torch.tensor([[0.125, 0.625], [0.875, 0.375]]).to(x).repeat(height, width)
    steps = (5 - 4 * amount).round()
    return (x * steps + thresholds[:height, :width]).floor() / steps


def _fringe(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    reach = max(x.shape[-1] // 32, 1)
    apart = [x[:, 0].roll(reach, -1), x[:, 1], x[:, 2].roll((-reach, reach), (-1, -2))]
    return x.lerp(torch.stack(apart, 1), (2 * amount).clamp(max=1))


def _tear(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    width = x.shape[-1]
    slips = _field(x, 32, mode="nearest")[..., :1] * amount * width / 24
    columns = (torch.arange(width).to(x) + slips).round().long().clamp(0, width - 1)
    return x.gather(3, columns.expand_as(x))


def _soften(x: torch.Tensor, factor: int) -> torch.Tensor:
    return F.interpolate(F.avg_pool2d(x, factor), x.shape[2:], mode="bicubic")


def _glare(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    veil = amount * (-2 * _distance(x, _uniform(x), _uniform(x)).square()).exp()
    return x + 0.9 * veil * (1 - x)


def _scratch(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    for _ in range(12):
        offsets = _along_a_direction(x) - (1.5 * _uniform(x) - 0.5)
        x = x.masked_fill((offsets.abs() < 0.007) & (_uniform(x) < amount), 0.9)
    return x


def _wax(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    """Thin lines go and edges stay, as under a phone's denoiser."""
    reach = max(x.shape[-1] // 64, 1)
    waxed = x
    for sign in (1, -1, -1, 1):
        waxed = sign * F.max_pool2d(sign * waxed, 2 * reach + 1, 1, reach)
    return x.lerp(waxed, (1.5 * amount).clamp(max=1))


def _interlace(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    is_odd = torch.arange(x.shape[2]).to(x)[:, None] % 2
    return x.lerp(x.roll(max(x.shape[-1] // 24, 1), -1) * (1 - 0.6 * amount), is_odd)


def _bleed(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    grey = x.mean(1, keepdim=True)
    return grey + (1 + amount) * _soften(x - grey, 8).roll(x.shape[-1] // 24, -1)


def _ring(x: torch.Tensor, amount: torch.Tensor) -> torch.Tensor:
    down, across = torch.fft.fftfreq(x.shape[2]), torch.fft.rfftfreq(x.shape[3])
    kept = down[:, None].hypot(across).to(x) < 0.24 - 0.16 * amount
    return torch.fft.irfft2(torch.fft.rfft2(x) * kept, x.shape[2:])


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
# Scored on held-out training images alone, to widen what a recipe is chosen by.
MORE_FOR_TUNING: dict[str, Shift] = {
    "glare": _glare,
    "fading": lambda x, a: x.lerp(0.65 + 0.08 * _field(x, 1, 3, "nearest"), 0.85 * a),
    "overexposure": lambda x, a: x * (1 + 2 * a),
    "vignetting": lambda x, a: x * (-12 * a * _distance(x, 0.5, 0.5).square()).exp(),
    "hue drift": lambda x, a: x.lerp(x.roll(1, 1), 0.7 * a),
    "banding": lambda x, a: (x * (6 - 4 * a).round()).round() / (6 - 4 * a).round(),
    "bloom": lambda x, a: x + 1.5 * a * _soften(x**3, 8),
    "scratches": _scratch,
    "waxiness": _wax,
    "interlacing": _interlace,
    "colour bleed": _bleed,
    "ringing": _ring,
}


def shift_errors(model: nn.Module, batches: Iterable, tuning: bool = False) -> dict[str, float]:
    """The error in % under each shift, on uint8 batches. Every model meets the same images."""
    batches, device = list(batches), device_of(model)

    def shifted(shift: Shift) -> Iterable:
        for images, labels in batches:
            pixels = images.to(device) / 255
            yield shift(pixels, 0.2 + 0.8 * _uniform(pixels)).clamp(0, 1), labels

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        shifts = SHIFTS | MORE_FOR_TUNING if tuning else SHIFTS
        return {name: error_rate(model, shifted(shift)) for name, shift in shifts.items()}
