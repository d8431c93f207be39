"""The differences that the translator makes."""

from dataclasses import dataclass

import torch

from ..operations.pyramid import enlarged, shrunk
from ..translators import Translator
from .base import DifferenceSource, Request, Source
from .custom import differences_by

# About the size at which the bundled restyler saw whole photos.
LONGEST_RESTYLED = 160


@dataclass(frozen=True)
class Translated(DifferenceSource):
    """`Source.TRANSLATED`."""

    restyle: float = 0.0
    """Inside the translator, each feature's mean and spread go up to this far toward another
    image's. A plain module has no such features, and only translates."""
    moves_pixels = False
    flags = (Source.TRANSLATED, Source.TRANSLATED)

    def differences(self, request: Request) -> torch.Tensor:
        translator = request.scene.placement.translator(request.scene.pixels, bool(self.restyle))
        if not isinstance(translator, Translator):
            name = f"The translator {type(translator).__name__} (a classifier belongs in model=)"
            return differences_by(translator, request, name)
        if not self.restyle:
            return translator.sample(images := request.images(), request.draws).sub_(images)
        images, partners = request.paired_images()
        style = partners, request.draws.between((0, self.restyle), len(images), 1, 1, 1)
        coarse = shrunk(images, LONGEST_RESTYLED)
        change = translator.sample(coarse, request.draws, style).sub_(coarse)
        return enlarged(change[: len(request.rows)], *images.shape[2:])
