"""A picture of what a recipe does: each of its differences, and then the finished views."""

from dataclasses import Field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import nn

from ..edge.normalization import Normalization
from ..edge.pixels import check_images, to_pixels, white_of
from ..files.grids import draw_rows
from ..recipes import Recipe
from ..sources.base import DifferenceSource
from ..sources.difference import Difference
from ..transforms import MultiSourceBatch, VitaTransform

# The gain takes a row's typical change to this far from grey, which few values then exceed 4 times.
SHOWN_RMS, LEAST_GAIN, MOST_GAIN = 0.14, 2, 50


def _strongest(kind: Difference) -> float:
    assert isinstance(kind.strength, tuple | list)
    return max(kind.strength, key=abs)


def _options(source: DifferenceSource) -> list[str]:
    """The numbers and switches that tell this source from another of its class."""
    declared: tuple[Field[Any], ...] = fields(source) if is_dataclass(source) else ()
    return [
        f"{field.name}={value}"
        for field in declared
        if not hasattr(DifferenceSource, field.name)
        and isinstance(value := getattr(source, field.name), int | float)
        and value != field.default
    ]


def _label(kind: Difference) -> str:
    amount = f"{kind.share:.0%} of samples, strength {_strongest(kind):.2g}"
    return "\n".join([kind.maker.name, f"Source.{kind.flag.name}", *_options(kind.maker), amount])


def _view_names(recipe: Recipe) -> list[str]:
    names = ["clean view"] * recipe.clean_view + [f"view {n + 1}" for n in range(recipe.samples)]
    return names + [f"twin of {name}" for name in names if recipe.objective.twin]


def _beside_differences(
    label: str, changed: torch.Tensor, originals: torch.Tensor
) -> tuple[str, torch.Tensor]:
    differences = changed - originals
    rms = differences.square().mean().sqrt().item()
    gain = max(round(SHOWN_RMS / max(rms, SHOWN_RMS / MOST_GAIN)), LEAST_GAIN)
    pairs = torch.stack([changed, 0.5 + gain * differences], 1).flatten(0, 1)
    return f"{label}\ndifference x{gain}", pairs


def preview(
    images: torch.Tensor,
    translator: str | Path | nn.Module | None = None,
    seed: int = 0,
    recipe: str | Recipe | None = None,
) -> Image.Image:
    """A row for each `Difference` of `recipe`, alone and at its strongest, and for each view.

    `images` are a few of `(N, C, H, W)`, not normalised. Beside each result is its difference from
    the original, magnified around grey. A difference that no image of this size gets has no row.
    """
    check_images(images, Normalization())
    images = images.reshape(-1, *images.shape[-3:])
    if not (count := len(images)):
        raise ValueError("A preview needs at least one image.")
    if count == 1:  # differences are taken from another image
        images = torch.cat([images, images.flip(2, 3).roll(1, 1)])
    multi = MultiSourceBatch(translator, recipe=recipe, seed=seed)
    results = []
    for kind in multi.recipe.suited_to(images.shape[1:], pins_pixels=False).differences:
        alone = Recipe(((replace(kind, share=1, strength=_strongest(kind)),),), translation=None)
        results.append((_label(kind), VitaTransform(translator, recipe=alone, seed=seed)(images)))
    batch = multi(images)
    for name, view in zip(_view_names(multi.recipe), batch.images.chunk(batch.views), strict=True):
        if name != "clean view":
            results.append((f"MultiSourceBatch\n{name}", view))
    results.append(("VitaTransform", VitaTransform(translator, recipe=recipe, seed=seed)(images)))

    def shown(view: torch.Tensor) -> torch.Tensor:
        bands = 3 if view.shape[1] >= 3 else 1
        return to_pixels(view[:count, :bands], Normalization(), white_of(images))

    originals = shown(images)
    blank = torch.ones_like(originals)
    rows = [("Original", torch.stack([originals, blank], 1).flatten(0, 1))]
    return draw_rows(rows + [_beside_differences(n, shown(x), originals) for n, x in results])
