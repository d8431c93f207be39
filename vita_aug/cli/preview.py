"""A picture of every source and view."""

from dataclasses import replace
from pathlib import Path

import torch
from PIL import Image
from torch import nn

from ..edge.normalization import Normalization
from ..edge.pixels import check_images, to_pixels
from ..files.grids import draw_grid
from ..operations.catalogue import WEAK_OPERATIONS as OPERATIONS
from ..recipes import Recipe
from ..sources.base import Source
from ..sources.difference import Difference
from ..transforms import MultiSourceBatch, VitaTransform


def preview(
    images: torch.Tensor, translator: str | Path | nn.Module | None = None, seed: int = 0
) -> Image.Image:
    """A labelled grid of what each source does to a few `images`, and of the default views."""
    check_images(images, Normalization())
    sources = {name: Difference(Source.OWN_WEAK, operations=(name,)) for name in OPERATIONS} | {
        "another's weak\ndifference": Difference(Source.WEAK, strength=(0.5, 0.5)),
        "another's\nperturbation": Difference(Source.ADVERSARIAL, rms=0.06),
        "translator's\noutput": Difference(Source.TRANSLATED),
    }
    bare = Recipe(stages=(), translation=None)
    columns = {"original": images}
    for label, source in sources.items():
        recipe = replace(bare, stages=((source,),))
        columns[label] = VitaTransform(translator, recipe=recipe, seed=seed)(images)
    batch = MultiSourceBatch(translator, seed=seed)(images, torch.zeros(len(images)))
    views = ("clean", "transferred", "translated")
    for label, view in zip(views, batch.images.chunk(batch.views), strict=True):
        columns[f"view:\n{label}"] = view
    columns["VitaTransform"] = VitaTransform(translator, seed=seed)(images)
    return draw_grid({label: to_pixels(view, Normalization()) for label, view in columns.items()})
