"""The weak operations, against torchvision at fixed parameters."""

import math

import pytest
import torch
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2 import functional as TF

from helpers import as_uint8, pictures
from vita_aug.operations import tones
from vita_aug.operations.catalogue import PAPER_OPERATIONS
from vita_aug.operations.warps import Warp, affine_matrices, warp, warp_table
from vita_aug.randomness import Stream
from vita_aug.sources.weak import random_warp, weak_differences_

CPU = torch.device("cpu")


def warped(images, **values):
    parameters = warp_table([Warp(**{k: (v, v) for k, v in values.items()})], CPU)[..., 0]
    return warp(images, affine_matrices(parameters.expand(len(images), -1), *images.shape[2:]))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"radians": math.radians(5), "scale": 0.95}, {"angle": -5, "scale": 0.95}),
        ({"shear_x": math.tan(math.radians(8))}, {"shear": [8, 0]}),
        ({"shear_y": math.tan(math.radians(8))}, {"shear": [0, 8]}),
        ({"shift_x": 0.05, "shift_y": -0.1}, {"translate": [3, -4]}),
        ({"scale": 1.1}, {"scale": 1.1}),
    ],
)
def test_warps_match_torchvision(ours, theirs):
    x = pictures(2, 3, 40, 60)
    settings = {"angle": 0, "translate": [0, 0], "scale": 1, "shear": [0, 0], **theirs}
    expected = TF.affine(x, **settings, interpolation=InterpolationMode.BILINEAR)
    torch.testing.assert_close(warped(x, **ours), expected, atol=1e-4, rtol=0)


def test_a_crop_matches_torchvision():
    x = pictures(2, 3, 40, 60)
    actual = warped(x, scale=0.8**-0.5, stretch=1, pan_x=1)
    expected = TF.resized_crop(x, 0, 12, 40, 48, [40, 60], antialias=False)
    torch.testing.assert_close(actual[..., 1:-1], expected[..., 1:-1], atol=1e-4, rtol=0)


def test_crops_stay_inside_the_image():
    crops = random_warp(torch.ones(200, 1, 32, 48), ["crop"], Stream(0).draws(200, CPU))
    assert crops[..., 1:-1, 1:-1].min() > 0.999
    assert crops.min() > 0.8


@pytest.mark.parametrize(
    ("ours", "theirs", "levels"),
    [
        (tones.solarize, lambda x: TF.solarize(x, 128), 0),
        (tones.posterize, lambda x: TF.posterize(x, 4), 0),
        (tones.autocontrast, TF.autocontrast, 1),
        (tones.equalize, TF.equalize, 5),  # torchvision rounds its step down to whole pixels
    ],
)
def test_tones_match_torchvision(ours, theirs, levels):
    x = torch.cat([pictures(3, 3, 128, 128), torch.full((1, 3, 128, 128), 51 / 255)])
    x[0, 0, 0] = torch.arange(64, 192) / 255
    assert (as_uint8(ours(x)).int() - theirs(as_uint8(x))).abs().max() <= levels


def test_each_image_gets_its_own_parameters():
    copies = pictures(1).repeat(40, 1, 1, 1)
    assert (
        len(random_warp(copies, list(PAPER_OPERATIONS[:5]), Stream(0).draws(40, CPU)).unique(dim=0))
        == 40
    )


@pytest.mark.parametrize("count", [1, 3, 70])
def test_each_operation_gets_a_seventh_at_any_batch_size(count):
    x, stream, calls = pictures(1, 3, 8, 8), Stream(0), 700 // count
    differences = torch.cat(
        [
            weak_differences_(x.repeat(count, 1, 1, 1), PAPER_OPERATIONS, stream.draws(count, CPU))
            for _ in range(calls)
        ]
    )
    for operation in (tones.solarize, tones.posterize):
        share = (differences == operation(x) - x).flatten(1).all(1).float().mean()
        assert share == pytest.approx(1 / 7, abs=0.04)
