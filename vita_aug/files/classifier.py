"""A model, with the way that its own library prepares an image for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from PIL import Image
from torch import nn

from ..edge.normalization import Statistic


@dataclass(frozen=True)
class Geometry:
    """How a photo is resized and cropped. Two that are equal give the same pixels."""

    size: tuple[int, int]
    interpolation: str = "bilinear"
    description: str = "the largest centred square"
    crop: Callable[[Image.Image], torch.Tensor] | None = field(default=None, compare=False)
    """Gives uint8 `(3, H, W)`. None takes the largest centred square."""
    is_assumed: bool = field(default=False, compare=False)
    """The architecture's usual, for weights that do not say what they were trained on."""

    def __str__(self) -> str:
        return f"{self.size[0]}x{self.size[1]}, {self.interpolation}, {self.description}"


@dataclass(frozen=True)
class Classifier:
    """What `load_classifier` returns. Every scoring function takes it in place of a model."""

    model: nn.Module
    mean: Statistic = None
    std: Statistic = None
    geometry: Geometry | None = None
    """Its input size, crop and interpolation."""
    name: str | None = None
    weights: str | None = None
    """Which weights were taken, in words."""
    classes: Sequence[str] | None = None
    """The name of each output, if the model was saved with them."""
