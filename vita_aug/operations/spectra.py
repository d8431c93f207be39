"""Giving an image the strength of another's frequencies. No phase changes, so nothing moves.

`turns` says which of the `partners` is each image's.
"""

import torch

LEAST_GAIN, MOST_GAIN = 0.1, 2.5


def _octaves(cycles: torch.Tensor, side: int) -> torch.Tensor:
    """`(frequencies, octaves)`: each frequency's shares, which sum to one, in overlapping bands."""
    centres = torch.arange(max(side.bit_length() - 1, 1), device=cycles.device)
    place = (cycles.abs() + 1).log2().clamp(max=len(centres) - 1)
    return (1 - (place[:, None] - centres).abs()).clamp_(min=0)


def _spectra(images: torch.Tensor) -> torch.Tensor:
    # On a CPU, rfft2 takes up to four times as long where a side is a power of two.
    return torch.fft.fft(torch.fft.rfft(images), dim=-2)


def _images(spectra: torch.Tensor, width: int) -> torch.Tensor:
    return torch.fft.irfft(torch.fft.ifft(spectra, dim=-2), width)


def _power(spectra: torch.Tensor) -> torch.Tensor:
    # Several times cheaper than abs(), which guards against an overflow that cannot happen here.
    return torch.addcmul(spectra.real.square(), spectra.imag, spectra.imag)


def band_differences(
    images: torch.Tensor, partners: torch.Tensor, turns: torch.Tensor, reach: torch.Tensor
) -> torch.Tensor:
    """The change from scaling each band by (a partner's RMS over its own) to the power `reach`.

    A band is an octave across by an octave down, so direction counts too. The mean colour goes up
    to half of the way to the partner's. `reach` is `(N, 1, 1, 1)`.
    """
    height, width = images.shape[2:]
    down = _octaves(torch.fft.fftfreq(height, 1 / height, device=images.device), height)
    across = _octaves(torch.fft.rfftfreq(width, 1 / width, device=images.device), width)
    own, others = _spectra(images), _spectra(partners)
    shift = (others[turns, :, :1, :1] - own[..., :1, :1]) * (reach.clamp(max=1) / 2)
    own[..., 0, 0] = others[..., 0, 0] = 0
    floor = 1e-9 * (height * width) ** 2  # below uint8's rounding noise; a flat band needs one
    have, want = (down.T @ _power(each).sum(1, True) @ across + floor for each in (own, others))
    gains = (want[turns] / have).pow(reach / 2).clamp_(LEAST_GAIN, MOST_GAIN)
    own *= (across @ (down @ (gains - 1)).mT).mT
    own[..., :1, :1] = shift
    return _images(own, width)


def amplitude_differences(
    images: torch.Tensor, partners: torch.Tensor, turns: torch.Tensor
) -> torch.Tensor:
    """The change from taking a partner's Fourier amplitude, with the image's own phase."""
    own, wanted = _spectra(images), _power(_spectra(partners)).mT.index_select(0, turns).mT
    own *= wanted.div_(_power(own).add_(1e-6)).sqrt_().sub_(1)
    return _images(own, images.shape[-1])
