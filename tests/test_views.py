"""The method: transfer, translation and the views."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from helpers import classifier, labels_for, only, pictures
from vita_aug import (
    RECIPES,
    Difference,
    MultiSourceBatch,
    Recipe,
    Source,
    VitaTransform,
    views,
)
from vita_aug.operations import tones


def gentle(count):
    """Far enough from 0 and 1 that a small difference is never clipped."""
    return pictures(count) * 0.4 + 0.3


def share_with(batch, source, rows=slice(None)):
    return (batch.sources[rows] & source != 0).float().mean().item()


@pytest.mark.parametrize("count", [2, 3, 7, 32])
def test_every_image_gets_another_images_difference(count):
    x = gentle(count)
    own = (tones.posterize(x) - x).flatten(1)
    transform = only(Difference(Source.WEAK, operations=("posterize",)))
    for _ in range(20):
        gaps, donors = torch.cdist((transform(x) - x).flatten(1), own, p=torch.inf).min(1)
        assert gaps.max() < 1e-6
        assert (donors != torch.arange(count)).all()
        assert len(donors.unique()) == count


def test_kept_differences_stay_with_their_image():
    x = gentle(64)
    kind = Difference(Source.WEAK, operations=("posterize",), kept=0.75)
    batch = MultiSourceBatch(recipe=Recipe(((kind,),), None), seed=0)(x, labels_for(x))
    is_own = (batch.images - tones.posterize(x).repeat(3, 1, 1, 1)).abs().amax((1, 2, 3)) < 1e-6
    assert torch.equal(is_own, batch.sources == Source.OWN_WEAK)
    assert share_with(batch, Source.WEAK, slice(64, None)) == pytest.approx(0.25, abs=0.1)


@pytest.mark.parametrize("source", [Source.WEAK, Source.ADVERSARIAL])
@pytest.mark.parametrize("size", [16, 32, 100])
def test_rms_means_the_same_at_any_size(source, size):
    x = pictures(14, 3, size, size) * 0.4 + 0.3
    change = only(Difference(source, rms=0.005))(x) - x
    torch.testing.assert_close(change.square().mean((1, 2, 3)).sqrt(), torch.full((14,), 0.005))


def test_a_mosaic_of_perturbations_is_evenly_strong():
    x = torch.full((4, 3, 96, 96), 0.5)
    change = only(Difference(Source.ADVERSARIAL, strength=(0.1, 0.1)))(x) - x
    lengths = change.view(4, 3, 3, 32, 3, 32).square().sum((1, 3, 5)).flatten(1).sqrt()
    torch.testing.assert_close(lengths, lengths[:, :1].expand(-1, 9), rtol=1e-3, atol=0)


def test_a_zero_difference_is_not_blown_up():
    x = torch.full((4, 3, 32, 32), 0.25)
    assert torch.equal(only(Difference(Source.WEAK, rms=0.1, operations=("solarize",)))(x), x)


class Invert(nn.Module):
    def forward(self, images):
        assert not self.training
        return 1 - images


def test_the_paper_recipe_is_algorithm_1():
    x = gentle(32)
    batch = MultiSourceBatch(Invert(), recipe="paper", seed=0).train()(x, labels_for(x))
    transferred, translated, *twins = batch.images.chunk(batch.views)
    torch.testing.assert_close(translated, 1 - transferred)
    kinds, counts = batch.sources[:64].unique(return_counts=True)
    weak, adversarial, generated = Source.WEAK, Source.ADVERSARIAL, Source.TRANSLATED
    assert dict(zip(kinds.tolist(), counts.tolist(), strict=True)) == dict.fromkeys(
        (weak, adversarial, weak | generated, adversarial | generated), 16
    )
    assert torch.equal(batch.sources[64:], batch.sources[:64] | Source.OWN_WEAK)
    assert ((torch.cat(twins) - batch.images[:64]).abs().amax((1, 2, 3)) > 0).float().mean() > 0.9


@pytest.mark.parametrize("side", [32, 128])
def test_the_default_views_are_the_clean_one_and_two_samples(side):
    x = pictures(32, 3, side, side)
    batch = MultiSourceBatch(seed=0)(x, labels_for(x))
    assert batch.views == 3
    assert torch.equal(batch.images[:32], x)
    assert (batch.sources[:32] == Source.CLEAN).all()
    for source in (Source.OWN_WEAK, Source.ADVERSARIAL, Source.TRANSLATED):
        assert 0 < share_with(batch, source, slice(32, 96)) < 1


def test_sources_mark_exactly_the_rows_that_changed():
    x = gentle(20)
    recipe = Recipe(((Difference(Source.ADVERSARIAL, 0.3),),), None)
    batch = MultiSourceBatch(recipe=recipe, seed=0)(x, labels_for(x))
    changed = (batch.images != x.repeat(3, 1, 1, 1)).flatten(1).any(1)
    assert changed.sum() == 12
    assert torch.equal(batch.sources == Source.ADVERSARIAL, changed)


def test_a_batch_that_is_worked_on_in_parts_gets_the_same_shares(monkeypatch):
    monkeypatch.setattr(views, "MOST_VALUES_AT_ONCE_ON_CPU", 3 * 3 * 32 * 32)
    x, recipe = gentle(20), Recipe((), Difference(Source.TRANSLATED, 0.5))
    batch = MultiSourceBatch(Invert(), recipe=recipe)(x, labels_for(x))
    torch.testing.assert_close(batch.images, torch.cat([x, x, 1 - x]))
    assert (batch.sources == Source.TRANSLATED).sum() == 20


def test_a_batch_of_one_gets_each_share_in_the_long_run():
    recipe = Recipe((), Difference(Source.TRANSLATED, 0.3))
    transform, x = VitaTransform(Invert(), recipe=recipe, seed=0), gentle(1)
    changed = sum(not torch.equal(transform(x), x) for _ in range(300))
    assert changed == pytest.approx(90, abs=25)


def test_without_hands_a_sources_share_to_the_others():
    x = pictures(16)
    recipe = RECIPES["paper"].without(Source.WEAK | Source.TRANSLATED)
    batch = MultiSourceBatch(recipe=replace(recipe, regularizer=None))(x, labels_for(x))
    assert (batch.sources == Source.ADVERSARIAL).all()


@pytest.mark.parametrize("name", ["adversarial", "trades", "fat"])
def test_adversarial_twins_are_within_budget_and_cost_the_model_more(name):
    x, model = pictures(16), classifier().eval()
    y = model(x).argmax(1)
    batch = MultiSourceBatch(model=model, recipe=name, seed=0)(x, y)
    views, twins = batch.images.chunk(2)
    assert 0.02 < (twins - views).abs().max() <= 0.031 + 1e-6
    noise = (twins - views).flip(0)
    harmless = torch.cat([views, (views + noise).clamp(0, 1)])
    assert batch.loss(model(batch.images)) > batch.loss(model(harmless))
