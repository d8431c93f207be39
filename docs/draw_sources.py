"""Draws the manual's two pictures of sources, from photos that come with scikit-image.

The cat is by Stefan van der Walt and the coffee by Rachel Michetti, both CC0. The astronaut,
Eileen Collins, is by NASA and in the public domain.
"""

from dataclasses import replace
from pathlib import Path

import torch
from skimage import data
from torchvision.transforms.v2 import functional as TF

from vita_aug import RECIPES, Difference, Recipe, Source, VitaTransform
from vita_aug.files.grids import draw_grid

SIDE, FOLDER = 128, Path(__file__).parent
NAMES = ("tone", "weak", "warp", "colours", "layout", "shapes", "bands", "restyled", "varied")
NAMES += ("adversarial", "the same, enlarged", "waves", "spectrum")


def vignette(images: torch.Tensor) -> torch.Tensor:
    axis = torch.linspace(-1, 1, SIDE)
    return images * (1 - axis.hypot(axis[:, None]).square() / 2)


def alone(kind: Difference, images: torch.Tensor) -> torch.Tensor:
    """Every image gets `kind`, at its greatest strength."""
    recipe = Recipe((), None).plus(replace(kind, share=1, strength=max(kind.strength)))
    return VitaTransform(recipe=recipe, seed=1)(images)


if __name__ == "__main__":
    photos = [TF.to_image(photo) for photo in (data.chelsea(), data.coffee(), data.astronaut())]
    images = torch.stack([TF.center_crop(TF.resize(photo, SIDE), SIDE) for photo in photos]) / 255
    default = RECIPES["default"].suited_to(images.shape[1:], pins_pixels=False).differences
    spectrum = [kind for kind in RECIPES["single-view"].differences if kind.flag == Source.SPECTRUM]
    pictures = {
        "sources.png": dict(zip(NAMES, default + spectrum, strict=True)),
        "own-source.png": {f"kept={kept}": Difference(vignette, kept=kept) for kept in (1, 0)},
    }
    for name, kinds in pictures.items():
        columns = {label: alone(kind, images) for label, kind in kinds.items()}
        draw_grid({"original": images} | columns, most_across=7).save(FOLDER / name, optimize=True)
