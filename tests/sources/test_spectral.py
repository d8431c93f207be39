"""Differences between two images' frequencies, and restyling."""

import pytest
import torch
from torch.nn import functional as F

from helpers import only, pictures
from vita_aug import Difference, load_translator
from vita_aug.operations.pyramid import ACROSS, DOWN, _interpolated, enlarged, halved
from vita_aug.operations.spectra import amplitude_differences, band_differences_, strongest_waves_
from vita_aug.sources import Adversarial, Translated

ROWS = torch.arange(4)


def toward(partners, differences, x, *reach):
    """`x` after the change that `differences` makes to it."""
    both, rows = torch.cat([x, partners]), torch.arange(2 * len(x)).roll(len(x))
    return (
        x + differences(both, rows, *(torch.full((len(both), 1, 1, 1), r) for r in reach))[: len(x)]
    )


def textures(height, width):
    return 0.5 + 0.05 * torch.randn(4, 3, height, width)


@pytest.mark.parametrize("size", [(32, 32), (33, 47), (5, 60)])
def test_full_amplitude_transfer_has_the_partners_amplitude_and_its_own_phase(size):
    x, partners = textures(*size), textures(*size)
    expected = torch.polar(torch.fft.fft2(partners).abs(), torch.fft.fft2(x).angle())
    actual = toward(partners, amplitude_differences, x)
    torch.testing.assert_close(actual, torch.fft.ifft2(expected).real, atol=2e-3, rtol=0)


@pytest.mark.parametrize("size", [(32, 32), (33, 47), (150, 211), (17, 400), (130, 1)])
@pytest.mark.parametrize(("ratio", "reach", "gain"), [(0.5, 1, 0.5), (2.25, 0.5, 1.5), (4, 1, 2)])
def test_bands_follow_the_partners_contrast_and_mean(size, ratio, reach, gain):
    x = textures(*size)
    mean = x.mean((2, 3), keepdim=True)
    partners = mean + 0.2 + ratio * (x - mean)
    actual = toward(partners, band_differences_, x, reach)
    torch.testing.assert_close(actual, mean + 0.1 * reach + gain * (x - mean), atol=2e-3, rtol=0)


def test_bands_tell_directions_apart():
    wave = 0.1 * torch.cos((torch.arange(64) + 0.5) * torch.pi / 4).expand(1, 1, 64, 64)
    x = 0.5 + wave + wave.mT
    actual = toward(0.5 + wave + 0.3 * wave.mT, band_differences_, x, 1.0)
    torch.testing.assert_close(actual, 0.5 + wave + 0.3 * wave.mT, atol=1e-3, rtol=0)


def test_amplitude_transfer_on_photos_changes_the_coarse_part():
    wave = torch.cos(torch.arange(200) * torch.pi / 25).expand(1, 3, 150, 200)
    actual = toward(0.5 + 0.3 * wave, amplitude_differences, 0.5 + 0.1 * wave)
    torch.testing.assert_close(actual, 0.5 + 0.3 * wave, atol=0.03, rtol=0)


@pytest.mark.parametrize("seed", range(10))
def test_the_pyramid_is_a_filter_and_bilinear_interpolation(seed):
    torch.manual_seed(seed)
    height, width = torch.randint(2, 30, (2,)).tolist()
    x, taps = textures(height, width), torch.tensor([1, 3, 3, 1]) / 8
    padded = F.pad(x, (1, 1 + width % 2, 1, 1 + height % 2), mode="replicate")
    coarse = halved(halved(x, DOWN), ACROSS)
    kernel = taps.outer(taps).expand(3, 1, 4, 4)
    torch.testing.assert_close(coarse, F.conv2d(padded, kernel, stride=2, groups=3))
    expected = F.interpolate(coarse, scale_factor=2, mode="bilinear")[..., :height, :width]
    torch.testing.assert_close(enlarged(coarse, height, width), expected)
    off_the_cpu = _interpolated(_interpolated(coarse, ACROSS, width), DOWN, height)
    torch.testing.assert_close(off_the_cpu, expected)


def test_restyling_goes_toward_the_partner():
    translator, x, reach = (
        load_translator("unet.restyler"),
        textures(64, 64),
        torch.ones(4, 1, 1, 1),
    )
    plain = translator(x)
    torch.testing.assert_close(translator(x, style=(ROWS, reach)), plain, atol=1e-4, rtol=0)
    x[2:] -= 0.3
    assert translator(x, style=(ROWS.roll(2), reach))[:2].mean() < plain[:2].mean() - 0.05


@pytest.mark.parametrize("size", [(64, 64), (75, 128), (240, 320)])
def test_waves_keep_the_one_that_stands_out(size):
    wave = torch.cos(torch.arange(size[1]) * torch.pi / 8).expand(4, 3, *size)
    found = strongest_waves_(textures(*size) + 0.2 * wave, torch.ones(4, 1, 1, 1))
    assert F.cosine_similarity(found.flatten(1), wave.flatten(1)).min() > 0.9


def test_a_flat_image_has_no_waves():
    flat = torch.rand(4, 3, 1, 1).repeat(1, 1, 50, 70)
    assert strongest_waves_(flat, torch.ones(4, 1, 1, 1)).norm() < 1e-6


def test_varying_gives_equal_images_unequal_results_that_grow_with_it():
    x = pictures(1, 3, 64, 64).expand(16, -1, -1, -1)
    slight, strong = (only(Difference(Translated(vary=vary)))(x) for vary in (0.05, 0.7))
    assert 0 < 5 * slight.std(0).mean() < strong.std(0).mean()


def test_a_source_names_its_bundled_translator_but_yours_comes_first():
    x, source = pictures(4), Difference(Translated(bundled="unet.photos"))
    torch.testing.assert_close(
        only(source)(x), load_translator("unet.photos")(x), atol=0.02, rtol=0
    )
    torch.testing.assert_close(only(source, translator=torch.nn.Identity())(x), x)


def test_enlarged_perturbations_are_smoother():
    def roughness(source):
        change = only(Difference(source, rms=0.02))(torch.full((12, 3, 128, 128), 0.5))
        return change.diff().square().mean((1, 2, 3))

    assert roughness(Adversarial(enlarged=True)).max() < roughness(Adversarial()).median()
