"""The differences that the translator makes."""

from dataclasses import dataclass

import torch

from ..operations.pyramid import enlarged, shrunk
from ..translators import Translator
from ..translators.loading import RESTYLER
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
    vary: float = 0.0
    """Inside it, each feature is multiplied by a normal draw around 1, whose deviation each image
    draws from 0 up to this."""
    bundled: str | None = None
    """The bundled translator to use if the transform was given none. None is `unet.restyler` to
    restyle or vary, and otherwise the one for the images' size."""
    moves_pixels = False
    flags = (Source.TRANSLATED, Source.TRANSLATED)

    def differences(self, request: Request) -> torch.Tensor:
        scene, draws, alters = request.scene, request.draws, self.restyle or self.vary
        bundled = self.bundled or (RESTYLER if alters else None)
        translator = scene.placement.translator(scene.pixels, bundled)
        if not isinstance(translator, Translator):
            name = f"The translator {type(translator).__name__} (a classifier belongs in model=)"
            return differences_by(translator, request, name)
        if not alters:
            return translator.sample(images := request.images(), draws).sub_(images)
        if self.restyle:
            images, partners = request.paired_images()
            style = partners, draws.between((0, self.restyle), len(images), 1, 1, 1)
        else:
            images, style = request.images(), None
        coarse = shrunk(images, LONGEST_RESTYLED)
        change = translator.sample(coarse, draws, style, self.vary).sub_(coarse)
        return enlarged(change[: len(request.rows)], *images.shape[2:])
