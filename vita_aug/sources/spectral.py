"""Differences between two real images' frequencies."""

from dataclasses import dataclass

import torch

from ..operations.spectra import amplitude_differences, band_differences_, strongest_waves_
from .base import DifferenceSource, Request, Source


@dataclass(frozen=True)
class Bands(DifferenceSource):
    """`Source.BANDS`."""

    reach: float = 1.5
    """The ratio of the two images' RMS in a band is raised to a power of up to this."""
    moves_pixels = False
    flags = (Source.BANDS, Source.BANDS)

    def differences(self, request: Request) -> torch.Tensor:
        images, partners = request.paired_images()
        reach = request.draws.between((0, self.reach), len(images), 1, 1, 1)
        return band_differences_(images, partners, reach)[: len(request.rows)]


@dataclass(frozen=True)
class Spectrum(DifferenceSource):
    moves_pixels = False
    flags = (Source.SPECTRUM, Source.SPECTRUM)

    def differences(self, request: Request) -> torch.Tensor:
        return amplitude_differences(*request.paired_images())[: len(request.rows)]


@dataclass(frozen=True)
class Waves(DifferenceSource):
    moves_pixels = False
    flags = (Source.WAVES, Source.WAVES)

    def differences(self, request: Request) -> torch.Tensor:
        # Photos fall off as 1 / frequency, so every tilt here favours finer waves than that.
        tilt = request.draws.between((1, 2.2), len(request.rows), 1, 1, 1)
        return strongest_waves_(request.partners(), tilt)
