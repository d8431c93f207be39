"""Perturbations that can be shared without the images that they were made for."""

import torch

from ...files.perturbations import Perturbations


def disguised(perturbations: Perturbations, seed: int) -> Perturbations:
    """Noise with each perturbation's strength, colours and mix of frequencies, but no layout.

    An attack cannot brighten white or darken black, and it follows edges, so a perturbation
    shows its image: the text of a page can be read in it.
    """
    values = perturbations.values().cpu()
    count, _, height, width = values.shape
    generator = torch.Generator().manual_seed(seed)
    noise = torch.randn(count, 1, height, width, generator=generator)
    spectra = torch.fft.rfft2(values)
    # The layout is in the phase that the channels share. It is dropped, not hidden by the seed.
    common_phase = spectra.sum(1, keepdim=True).angle()
    filters = spectra * torch.polar(torch.ones_like(common_phase), -common_phase)
    result = torch.fft.irfft2(filters * torch.fft.rfft2(noise), (height, width))
    gain = values.flatten(1).norm(dim=1) / result.flatten(1).norm(dim=1)
    return Perturbations.of(result * gain.view(-1, 1, 1, 1))
