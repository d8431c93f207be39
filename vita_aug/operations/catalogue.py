"""Every operation, by name. The weak sources and the policies each use some of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch

from ..randomness import Draws
from . import tones
from .warps import Warp

_SHRINK = (0.95, 0.96)
_SLANT = (-math.tan(math.radians(2)), math.tan(math.radians(2)))
_ANY = (-1, 1)


@dataclass(frozen=True)
class Geometric:
    weak: tuple[Warp, ...] = ()
    """Appendix B.1's ranges. Of two variants, each image picks one."""
    full: Warp | None = None
    """Ranges from no change to a policy's full magnitude."""


@dataclass(frozen=True)
class Tonal:
    weak: Callable[[torch.Tensor], torch.Tensor] | None = None
    """The operation as it is with no magnitude."""
    graded: Callable[[torch.Tensor, torch.Tensor, Draws], torch.Tensor] | None = None
    """Takes a signed amount in [-1, 1] for each image, shaped `(N, 1, 1, 1)`."""


GEOMETRIC = {
    "shear_x": Geometric(full=Warp(shear_x=(0, 0.3))),
    "shear_y": Geometric(full=Warp(shear_y=(0, 0.3))),
    "translate_x": Geometric(full=Warp(shift_x=(0, 0.45))),
    "translate_y": Geometric(full=Warp(shift_y=(0, 0.45))),
    "rotate": Geometric(
        (Warp(radians=(-math.radians(5), math.radians(5)), scale=_SHRINK),),
        Warp(radians=(0, math.radians(30))),
    ),
    "shear": Geometric((Warp(shear_x=_SLANT, scale=_SHRINK), Warp(shear_y=_SLANT, scale=_SHRINK))),
    "translate": Geometric((Warp(shift_x=(-0.05, 0.05), shift_y=(-0.05, 0.05), scale=_SHRINK),)),
    "crop": Geometric((Warp(scale=(0.85**-0.5, 0.8**-0.5), stretch=_ANY, pan_x=_ANY, pan_y=_ANY),)),
    "scale": Geometric((Warp(scale=(1.05, 1.10)),)),
}
TONAL = {
    "solarize": Tonal(tones.solarize, lambda x, amount, _: tones.solarize(x, 1 - amount.abs())),
    "posterize": Tonal(
        tones.posterize, lambda x, amount, _: tones.posterize(x, 8 - (4 * amount.abs()).round())
    ),
    "contrast": Tonal(graded=lambda x, amount, _: tones.contrast(x, 1 + 0.9 * amount)),
    "color": Tonal(graded=lambda x, amount, _: tones.saturate(x, 1 + 0.9 * amount)),
    "brightness": Tonal(graded=lambda x, amount, _: tones.brighten(x, 1 + 0.9 * amount)),
    "sharpness": Tonal(graded=lambda x, amount, _: tones.sharpen(x, 1 + 0.9 * amount)),
    "cutout": Tonal(graded=lambda x, amount, draws: tones.cut_out(x, amount.abs() / 2, draws)),
    "autocontrast": Tonal(tones.autocontrast),
    "equalize": Tonal(tones.equalize),
    "invert": Tonal(tones.invert),
}

PAPER_OPERATIONS = (*(name for name in GEOMETRIC if GEOMETRIC[name].weak), "solarize", "posterize")
WEAK_OPERATIONS = (*PAPER_OPERATIONS, "autocontrast", "equalize")
POLICY_WARPS = {name: each.full for name, each in GEOMETRIC.items() if each.full}
POLICY_OPERATIONS = (*POLICY_WARPS, *TONAL)
