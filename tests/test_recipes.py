"""Names, strength and size."""

import pytest
import torch

from helpers import as_uint8, classifier, labels_for, pictures
from vita_aug import (
    RECIPES,
    Curriculum,
    Difference,
    MultiSourceBatch,
    Recipe,
    Source,
    VitaTransform,
)

X = pictures(16) * 0.4 + 0.3


@pytest.mark.parametrize("name", ["default", "single-view", "paper"])
@pytest.mark.parametrize("kind", [VitaTransform, MultiSourceBatch])
def test_a_name_means_one_thing(kind, name):
    assert kind(recipe=name).recipe is RECIPES[name]


@pytest.mark.parametrize("name", RECIPES)
def test_no_strength_or_a_warm_up_changes_no_view(name):
    x, model = as_uint8(X), classifier()
    for options in ({"strength": 0}, {"curriculum": Curriculum(warm_up=0.5)}):
        batch = MultiSourceBatch(model=model, recipe=name, **options)(x, labels_for(x))
        assert torch.equal(batch.images, x.repeat(RECIPES[name].views, 1, 1, 1))


@pytest.mark.parametrize("name", ["paper", "trades"])
def test_strength_reaches_the_twins(name):
    def gap(strength):
        recipe, model = RECIPES[name].without(Source.ADVERSARIAL), classifier()
        multi = MultiSourceBatch(model=model, recipe=recipe, strength=strength, seed=0)
        views, twins = multi(X, labels_for(X)).images.chunk(2)
        return (twins - views).abs().mean()

    assert gap(0.25) == pytest.approx(gap(1) / 4, rel=0.25)


def test_strength_can_be_set_between_steps():
    recipe = Recipe((), None).plus(Difference(lambda x: x + 0.1))
    transform = VitaTransform(recipe=recipe)
    for strength in (1, 0.5, 2, 0):
        transform.strength = strength
        torch.testing.assert_close(transform(X), X + 0.1 * strength)
    for wrong in (-1, torch.nan, "high"):
        with pytest.raises(ValueError, match="strength"):
            transform.strength = wrong


def test_without_reaches_the_regularizer():
    batch = MultiSourceBatch(recipe=RECIPES["paper"].without(Source.OWN_WEAK))(X)
    assert batch.views == 2
    assert not (batch.sources & Source.OWN_WEAK).any()
    assert not RECIPES["fat"].without(Source.OWN_ADVERSARIAL).needs_model


# 32x64 is half way from 32x32 to 64x64, in the logarithm.
@pytest.mark.parametrize(
    ("size", "rows"),
    [((28, 28), 2), ((32, 32), 2), ((32, 64), 6), ((64, 64), 10), ((200, 200), 10)],
)
def test_a_share_follows_the_size(size, rows):
    recipe = Recipe((), None, 1, clean_view=False).plus(Difference(Source.BANDS, 1, tiny_share=0.2))
    sources = MultiSourceBatch(recipe=recipe)(pictures(10, 3, *size)).sources
    assert (sources == Source.BANDS).sum() == rows


@pytest.mark.parametrize(
    ("size", "change"), [((28, 28), 0.05), ((32, 64), 0.075), ((64, 64), 0.1), ((200, 200), 0.1)]
)
def test_a_strength_follows_the_size(size, change):
    recipe = Recipe((), None).plus(Difference(lambda x: x + 0.1, tiny_scale=0.5))
    x = torch.full((2, 3, *size), 0.5)
    torch.testing.assert_close(VitaTransform(recipe=recipe)(x), x + change)


@pytest.mark.parametrize("untouched", [0, 0.25, 1])
def test_untouched_samples_miss_every_stage(untouched):
    brighter = Difference(lambda x: x + 0.1)
    recipe = Recipe((), None, untouched=untouched).plus(brighter, brighter)
    changes = (VitaTransform(recipe=recipe)(X) - X).mean((1, 2, 3)).sort().values
    torch.testing.assert_close(changes, 0.2 * (torch.arange(16) >= 16 * untouched))
