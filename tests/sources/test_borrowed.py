"""Steps toward another image's pixels. In a batch of two, each image is the other's partner."""

import pytest
import torch

from helpers import only, pictures
from vita_aug import Difference, MultiSourceBatch, Source, VitaTransform
from vita_aug.recipes import FROM_A_PARTNER


@pytest.mark.parametrize("seed", range(10))
def test_colours_move_the_mean_and_deviation_toward_the_partners_and_keep_the_picture(seed):
    texture = torch.randn(2, 3, 20, 30, generator=torch.Generator().manual_seed(seed))
    x = torch.stack([0.4 + 0.04 * texture[0], 0.6 + 0.01 * texture[1]])
    transform = only(Difference(Source.COLOURS))
    for changed in (transform(x) for _ in range(3)):
        assert x[0].mean() < changed[0].mean() < x[1].mean() + 1e-5
        assert changed[0].std((1, 2)).mean() < x[0].std((1, 2)).mean()
        assert changed[1].std((1, 2)).mean() > x[1].std((1, 2)).mean()
        assert torch.stack([x[0, 0], changed[0, 0]]).flatten(1).corrcoef().min() > 0.999


def test_layout_takes_the_partners_light_and_none_of_its_detail():
    x = torch.full((2, 1, 64, 64), 0.5)
    x[1, :, :, :32], x[1, :, :, 32:] = 0.2, 0.8
    x[1, :, ::2] += 0.1
    changed = only(Difference(Source.LAYOUT, strength=0.5))(x)[0]
    torch.testing.assert_close(changed[..., :16], torch.full((1, 64, 16), 0.375))
    torch.testing.assert_close(changed[..., -16:], torch.full((1, 64, 16), 0.675))


def test_shapes_are_the_partners_light_parts_or_its_dark_ones():
    x = torch.full((2, 3, 64, 64), 0.5)
    x[0], x[1, :, 10, 10:50], x[1, :, 40, 10:50] = 0.3, 0.9, 0.1
    transform, seen = only(Difference(Source.SHAPES)), set()
    for changed in (transform(x) for _ in range(20)):
        light, dark = (torch.allclose(changed[0, :, n, 10:50], x[1, :, n, 10:50]) for n in (10, 40))
        seen.add((light, dark))
        assert torch.equal(changed[0, :, 56:], x[0, :, 56:])
        torch.testing.assert_close(changed[1], x[1])  # a flat partner has none
    assert seen == {(True, False), (False, True)}


@pytest.mark.parametrize("source", list(FROM_A_PARTNER), ids=lambda source: source.name)
@pytest.mark.parametrize("shape", [(3, 1, 1), (1, 2, 300), (4, 171, 3), (3, 200, 231)])
def test_any_shape_and_a_black_partner_give_pixels(source, shape, device):
    x = pictures(5, *shape).to(device)
    x[::2] = 0
    changed = only(Difference(source, rms=0.1))(x)
    assert changed.shape == x.shape
    assert ((changed >= 0) & (changed <= 1)).all()


@pytest.mark.parametrize("recipe", ["default", "strong"])
def test_a_recipe_takes_from_partners_on_photos_but_not_from_a_lone_image(recipe):
    x = pictures(32, 3, 128, 128)
    many, lone = (MultiSourceBatch(recipe=recipe)(images).sources for images in (x, x[:1]))
    for source in (Source.COLOURS, Source.LAYOUT, Source.SHAPES, Source.WAVES):
        assert (many & source).any()
    assert not (lone & FROM_A_PARTNER).any()
    assert not torch.equal(VitaTransform(recipe=recipe, seed=0)(x[0]), x[0])
