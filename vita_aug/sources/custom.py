"""The user's own function or module as a source."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from .base import DifferenceSource, Request

type ImageFunction = Callable[[torch.Tensor], torch.Tensor]


def checked(result: object, like: torch.Tensor, name: str) -> torch.Tensor:
    """What the user's code returned for `like`. Looking for NaN waits for the device."""
    if not isinstance(result, torch.Tensor):
        raise TypeError(f"{name} returned a {type(result).__name__}, not a tensor.")
    if result.shape != like.shape:
        raise ValueError(f"{name} returned shape {tuple(result.shape)} for {tuple(like.shape)}.")
    if not result.is_floating_point():
        raise TypeError(f"{name} returned {result.dtype}, not floats on the scale of [0, 1].")
    if not result.is_meta and not (largest := result.abs().amax().item()) <= 16:
        found = "values that look like 0-255" if largest < torch.inf else "NaN or infinity"
        raise ValueError(f"{name} returned {found}.")
    return result.to(like.device, like.dtype)


def differences_by(function: ImageFunction, request: Request, name: str) -> torch.Tensor:
    images, seed, frames = request.images(), request.draws.seed(), request.scene.frames
    for frame in range(frames):  # from one seed, so that a clip's frames change alike
        part = images[frame::frames]
        with request.draws.as_global(seed):
            part.copy_(checked(function(part.clone()), part, name) - part)
    return images


@dataclass
class Custom(DifferenceSource):
    function: ImageFunction
    moves_pixels: bool = True

    @property
    def name(self) -> str:
        function = getattr(self.function, "func", self.function)
        return getattr(function, "__name__", type(function).__name__)

    def differences(self, request: Request) -> torch.Tensor:
        function = request.scene.placement.on_device(self.function, request.samples.device)
        return differences_by(function, request, f"The source {self.name}")
