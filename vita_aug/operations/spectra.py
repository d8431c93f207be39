"""Giving an image the strength of another's frequencies. No phase changes, so nothing moves."""

import torch

LEAST_GAIN, MOST_GAIN = 0.1, 2.5


def _octaves(cycles: torch.Tensor, side: int) -> torch.Tensor:
    """`(frequencies, octaves)`: each frequency's shares, which sum to one, in overlapping bands."""
    centres = torch.arange(max(side.bit_length() - 1, 1), device=cycles.device)
    place = (cycles.abs() + 1).log2().clamp(max=len(centres) - 1)
    return (1 - (place[:, None] - centres).abs()).clamp_(min=0)


def _power(spectra: torch.Tensor) -> torch.Tensor:
    # Several times cheaper than abs(), which guards against an overflow that cannot happen here.
    return torch.addcmul(spectra.real.square(), spectra.imag, spectra.imag)


def band_differences(
    images: torch.Tensor, partners: torch.Tensor, reach: torch.Tensor
) -> torch.Tensor:
    """The change from scaling each band by (the partner's RMS over its own) to the power `reach`.

    A band is an octave across by an octave down, so direction counts too. The mean colour goes up
    to half of the way to the partner's. `reach` is `(N, 1, 1, 1)`.
    """
    height, width = size = images.shape[2:]
    down = _octaves(torch.fft.fftfreq(height, 1 / height, device=images.device), height)
    across = _octaves(torch.fft.rfftfreq(width, 1 / width, device=images.device), width)
    own, others = (torch.fft.rfft2(each, norm="forward") for each in (images, partners))
    shift = (others[..., :1, :1] - own[..., :1, :1]) * (reach.clamp(max=1) / 2)
    own[..., 0, 0] = others[..., 0, 0] = 0
    # The floor is below uint8's rounding noise, and keeps a flat band's ratio finite.
    have, want = (down.T @ (_power(each) @ across) + 1e-9 for each in (own, others))
    gains = (want / have).pow(reach / 2).clamp_(LEAST_GAIN, MOST_GAIN)
    own *= (down @ (gains - 1)) @ across.T
    own[..., :1, :1] = shift
    return torch.fft.irfft2(own, size, norm="forward")


def amplitude_differences(images: torch.Tensor, partners: torch.Tensor) -> torch.Tensor:
    """The change from taking the partner's Fourier amplitude, with the image's own phase."""
    own, others = (torch.fft.rfft2(each, norm="forward") for each in (images, partners))
    own *= _power(others).div_(_power(own).add_(1e-14)).sqrt_().sub_(1)
    return torch.fft.irfft2(own, images.shape[2:], norm="forward")
