"""Differences between two images' frequencies, and restyling."""

import pytest
import torch

from helpers import only
from vita_aug import Difference, load_translator
from vita_aug.operations.spectra import amplitude_differences, band_differences
from vita_aug.sources import Adversarial

ROWS = torch.arange(4)


def textures(height, width):
    return 0.5 + 0.05 * torch.randn(4, 3, height, width)


@pytest.mark.parametrize("size", [(32, 32), (33, 47), (5, 70)])
def test_full_amplitude_transfer_has_the_partners_amplitude_and_its_own_phase(size):
    x, partners = textures(*size), textures(*size)
    expected = torch.polar(torch.fft.fft2(partners).abs(), torch.fft.fft2(x).angle())
    actual = x + amplitude_differences(x, partners, ROWS)
    torch.testing.assert_close(actual, torch.fft.ifft2(expected).real, atol=2e-3, rtol=0)


@pytest.mark.parametrize("size", [(32, 32), (33, 47)])
@pytest.mark.parametrize(("ratio", "reach", "gain"), [(0.5, 1, 0.5), (4, 0.5, 2), (4, 1, 2.5)])
def test_bands_follow_the_partners_contrast_and_mean(size, ratio, reach, gain):
    x = textures(*size)
    mean = x.mean((2, 3), keepdim=True)
    partners = mean + 0.2 + ratio * (x - mean)
    actual = x + band_differences(x, partners, ROWS, torch.full((4, 1, 1, 1), reach))
    torch.testing.assert_close(actual, mean + 0.1 * reach + gain * (x - mean), atol=2e-3, rtol=0)


def test_bands_tell_directions_apart():
    wave = 0.1 * torch.cos(torch.arange(64) * torch.pi / 4).expand(1, 1, 64, 64)
    x = 0.5 + wave + wave.mT
    actual = x + band_differences(x, 0.5 + wave + 0.3 * wave.mT, ROWS[:1], torch.ones(1, 1, 1, 1))
    torch.testing.assert_close(actual, 0.5 + wave + 0.3 * wave.mT, atol=1e-3, rtol=0)


def test_restyling_goes_toward_the_partner():
    translator, x, reach = load_translator("unet.photos"), textures(64, 64), torch.ones(4, 1, 1, 1)
    plain = translator(x)
    torch.testing.assert_close(translator(x, style=(x, ROWS, reach)), plain, atol=1e-4, rtol=0)
    assert translator(x, style=(x - 0.3, ROWS, reach)).mean() < plain.mean() - 0.05


def test_enlarged_perturbations_are_smoother():
    def roughness(source):
        change = only(Difference(source, rms=0.02))(torch.full((12, 3, 128, 128), 0.5))
        return change.diff().square().mean((1, 2, 3))

    assert roughness(Adversarial(enlarged=True)).max() < roughness(Adversarial()).median()
