"""The differences that the translator makes."""

from dataclasses import dataclass

import torch

from ..translators import Translator
from .base import DifferenceSource, Request, Source
from .custom import differences_by


def _as_rgb(images: torch.Tensor) -> torch.Tensor:
    """Bands in threes, as further images. The last three are filled up from the first bands."""
    channels = images.shape[1]
    if channels in (1, 3):
        return images
    return torch.cat([images, images[:, : -channels % 3]], 1).view(-1, 3, *images.shape[2:])


@dataclass(frozen=True)
class Translated(DifferenceSource):
    """`Source.TRANSLATED`."""

    restyle: float = 0.0
    """Inside the translator, each feature's mean and spread go up to this far toward another
    image's. A plain module has no such features, and only translates."""
    moves_pixels = False
    flags = (Source.TRANSLATED, Source.TRANSLATED)

    def differences(self, request: Request) -> torch.Tensor:
        translator = request.scene.placement.translator(request.scene.pixels)
        if not isinstance(translator, Translator):
            name = f"The translator {type(translator).__name__} (a classifier belongs in model=)"
            return differences_by(translator, request, name)
        images, draws = request.images(), request.draws
        rgb, style = _as_rgb(images), None
        if self.restyle:
            reach = draws.between((0, self.restyle), len(rgb), 1, 1, 1)
            style = (_as_rgb(request.partners()), reach)
        translated = translator.sample(rgb, draws, style).view(len(images), -1, *images.shape[2:])
        return translated[:, : images.shape[1]].sub_(images)
