"""Steps toward another real image's pixels."""

from dataclasses import dataclass

import torch
from torch.nn import functional as F

from .base import DifferenceSource, Request, Source

LEAST_GAIN, MOST_GAIN = 0.1, 2
LAYOUT_CELLS, SURROUNDING_CELLS = 4, 8
# A shape starts this many deviations from its surroundings, and is opaque an eighth of one later.
THRESHOLDS, STEEPNESS = (0.5, 2), 8


def _outline(images: torch.Tensor, cells: int) -> torch.Tensor:
    return F.interpolate(F.adaptive_avg_pool2d(images, cells), images.shape[2:], mode="bilinear")


def _centre_(images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Takes out each channel's mean, and returns it with the channel's deviation."""
    mean = images.mean((2, 3), keepdim=True)
    length = torch.linalg.vector_norm(images.sub_(mean), dim=(2, 3), keepdim=True)
    return mean, length.square_().div_(images[0, 0].numel()).add_(1e-6).sqrt_()


@dataclass(frozen=True)
class Colours(DifferenceSource):
    """`Source.COLOURS`."""

    reach: float = 3.0
    """The ratio of the two images' deviations in a channel is raised to a power of up to this."""
    moves_pixels = False
    flags = (Source.COLOURS, Source.COLOURS)

    def differences(self, request: Request) -> torch.Tensor:
        images = request.images()
        (mean, spread), (their_mean, their_spread) = map(_centre_, (images, request.partners()))
        reach = request.draws.between((0, self.reach), len(images), 1, 1, 1)
        gain = (their_spread / spread).pow_(reach).clamp_(LEAST_GAIN, MOST_GAIN)
        return images.mul_(gain - 1).add_((their_mean - mean) * reach.clamp(max=1))


@dataclass(frozen=True)
class Layout(DifferenceSource):
    moves_pixels = False
    flags = (Source.LAYOUT, Source.LAYOUT)

    def differences(self, request: Request) -> torch.Tensor:
        return _outline(request.partners(), LAYOUT_CELLS).sub_(request.images())


@dataclass(frozen=True)
class Shapes(DifferenceSource):
    moves_pixels = False
    flags = (Source.SHAPES, Source.SHAPES)

    def differences(self, request: Request) -> torch.Tensor:
        partners, draws = request.partners(), request.draws
        relief = partners.mean(1, keepdim=True)
        _, spread = _centre_(relief.sub_(_outline(relief, SURROUNDING_CELLS)))
        light_or_dark = draws.between((-1, 1), *spread.shape)
        relief.div_(spread.copysign(light_or_dark)).sub_(draws.between(THRESHOLDS, *spread.shape))
        return partners.sub_(request.images()).mul_(relief.mul_(STEEPNESS).clamp_(0, 1))
