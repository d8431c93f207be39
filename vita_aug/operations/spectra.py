"""Giving an image the strength of another's frequencies. No phase changes, so nothing moves.

`partners` says which of the images is each one's.
"""

import math
from typing import Any

import torch
from torch.nn import functional as F

from ..edge.transfers import made_once
from .pyramid import add_doubled_, axis_to_halve, enlarged, halved, shrunk

LEAST_GAIN, MOST_GAIN = 0.05, 2
# A change of basis costs as much as dozens of sums, so larger images are halved first.
LONGEST_TRANSFORMED, LONGEST_FOR_WAVES = 64, 160
# Below uint8's rounding noise. A flat band needs a floor.
LEAST_POWER = 1e-9


@made_once
def _cosines(side: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """The orthonormal cosine transform, and each frequency's shares in overlapping octaves."""
    steps = torch.arange(side, dtype=torch.float32, device=device)
    basis = F.normalize((steps[:, None] * (steps + 0.5) * (math.pi / side)).cos())
    centres = torch.arange(max(side.bit_length() - 1, 1), device=device)
    places = (steps / 2 + 1).log2().clamp(max=len(centres) - 1)
    return basis, (1 - (places[:, None] - centres).abs()).clamp_(min=0)


def _gains_less_one(
    power: torch.Tensor, partners: torch.Tensor, reach: torch.Tensor
) -> torch.Tensor:
    return (power[partners] / power).pow(reach / 2).clamp_(LEAST_GAIN, MOST_GAIN).sub_(1)


def band_differences_(
    images: torch.Tensor, partners: torch.Tensor, reach: torch.Tensor
) -> torch.Tensor:
    """The change from scaling each band by (a partner's RMS over its own) to the power `reach`.

    A band is an octave in one direction. The mean colour goes up to half of the way to the
    partner's. `reach` is `(N, 1, 1, 1)`. May overwrite `images`.
    """
    if (axis := axis_to_halve(images, LONGEST_TRANSFORMED)) is None:
        return _coarse_band_differences(images, partners, reach)
    coarse = halved(images, axis)
    detail = add_doubled_(images, coarse, axis, times=-1)
    power = torch.linalg.vector_norm(detail, dim=(1, 2, 3), keepdim=True).square_()
    detail *= _gains_less_one(power + LEAST_POWER * detail[0].numel(), partners, reach)
    return add_doubled_(detail, band_differences_(coarse, partners, reach), axis)


def _coarse_band_differences(
    images: torch.Tensor, partners: torch.Tensor, reach: torch.Tensor
) -> torch.Tensor:
    """Here a band is an octave across by an octave down."""
    height, width = images.shape[2:]
    # At this size, two matrix products take a fifth of the time of a Fourier transform.
    (rows, down), (columns, across) = (_cosines(side, images.device) for side in (height, width))
    spectra = rows @ (images @ columns.T)
    means = spectra[..., :1, :1]
    shift = (means[partners] - means) * (reach.clamp(max=1) / 2)
    means.zero_()
    power = down.T @ spectra.square().sum(1, True) @ across + LEAST_POWER * images[0].numel()
    spectra *= down @ _gains_less_one(power, partners, reach) @ across.T
    means.copy_(shift)
    return rows.T @ (spectra @ columns)


def _power(spectra: torch.Tensor) -> torch.Tensor:
    # Several times cheaper than abs(), which guards against an overflow that cannot happen here.
    return torch.addcmul(spectra.real.square(), spectra.imag, spectra.imag)


def amplitude_differences(images: torch.Tensor, partners: torch.Tensor) -> torch.Tensor:
    """The change from taking a partner's Fourier amplitude, in all but the fine detail."""
    coarse = shrunk(images, LONGEST_TRANSFORMED)
    spectra = torch.fft.rfft2(coarse)
    power = _power(spectra)
    spectra *= power[partners].div_(power.add_(1e-6)).sqrt_().sub_(1)
    return enlarged(torch.fft.irfft2(spectra, coarse.shape[2:]), *images.shape[2:])


@made_once
def _window_and_frequencies(
    height: int, width: int, device: torch.device
) -> tuple[torch.Tensor, torch.Tensor]:
    """Without a window, the image's rim would be its strongest wave."""
    options: dict[str, Any] = {"dtype": torch.float32, "device": device}
    window = torch.hann_window(height, **options).outer(torch.hann_window(width, **options))
    down, across = torch.fft.fftfreq(height, **options), torch.fft.rfftfreq(width, **options)
    return window, down[:, None].hypot(across)


def strongest_waves_(images: torch.Tensor, tilt: torch.Tensor) -> torch.Tensor:
    """The waves whose amplitude, times their frequency to the power `tilt`, is near the greatest.

    Their own amplitude is arbitrary. `tilt` is `(N, 1, 1, 1)`. May overwrite `images`.
    """
    coarse = shrunk(images, LONGEST_FOR_WAVES)
    height, width = coarse.shape[2:]
    window, frequencies = _window_and_frequencies(height, width, images.device)
    spectra = torch.fft.rfft2(coarse.sub_(coarse.mean((2, 3), keepdim=True)).mul_(window))
    power = _power(spectra)
    salience = power.sum(1, keepdim=True).mul_(frequencies.pow(2 * tilt))
    salience /= salience.amax((2, 3), keepdim=True) + 1e-6
    spectra *= power.add_(1e-6).rsqrt_().mul_(salience.square_().square_())
    return enlarged(torch.fft.irfft2(spectra, (height, width), norm="ortho"), *images.shape[2:])
