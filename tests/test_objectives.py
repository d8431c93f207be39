import math
import random
from types import SimpleNamespace

import pytest
import torch
from scipy.spatial.distance import jensenshannon
from torch.nn import functional as F

from helpers import CLASSES, classifier, labels_for, pictures
from vita_aug import Difference, MultiSourceBatch, Recipe, Source, jsd_loss


def test_two_views_match_scipy():
    a, b = torch.randn(2, 6, 10, dtype=torch.float64)
    expected = torch.tensor(jensenshannon(a.softmax(1), b.softmax(1), axis=1) ** 2)
    torch.testing.assert_close(jsd_loss(a, b, reduction="none"), expected)
    torch.testing.assert_close(jsd_loss(a, b, reduction="sum"), expected.sum())
    torch.testing.assert_close(jsd_loss(a, b), expected.mean())


@pytest.mark.parametrize("views", [2, 3, 5])
def test_it_is_symmetric_bounded_and_differentiable(views):
    logits = (torch.randn(views, 4, 7, dtype=torch.float64) * 5).requires_grad_()
    assert 0 < jsd_loss(*logits) <= math.log(views)
    torch.testing.assert_close(jsd_loss(*logits), jsd_loss(*logits.flip(0)))
    assert jsd_loss(*[logits[0]] * views).abs() < 1e-12
    assert torch.autograd.gradcheck(lambda z: jsd_loss(*z), logits)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_extreme_logits_give_finite_values_and_gradients(dtype, device):
    logits = ((torch.eye(3) * 2 - 1) * 1e4).to(device, dtype)[:, None].requires_grad_()
    loss = jsd_loss(*logits)
    loss.backward()
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(math.log(3), abs=1e-5)
    assert logits.grad.isfinite().all()


def test_a_masked_class_is_left_out():
    logits = torch.randn(2, 3, 4)
    masked = F.pad(logits, (0, 1), value=-torch.inf).requires_grad_()
    torch.testing.assert_close(jsd_loss(*masked), jsd_loss(*logits))
    assert torch.autograd.grad(jsd_loss(*masked), masked)[0].isfinite().all()


def test_bad_views_are_refused():
    with pytest.raises(ValueError, match="two or more"):
        jsd_loss(torch.zeros(6, 3))
    with pytest.raises(ValueError, match=r"\(1, 3\)"):
        jsd_loss(torch.zeros(2, 3), torch.zeros(1, 3))


def batch_and_logits(count=4, labels=None, **options):
    x = pictures(count)
    batch = MultiSourceBatch(**options)(x, labels_for(x) if labels is None else labels)
    return batch, torch.randn(len(batch.images), CLASSES, requires_grad=True)


def test_the_default_loss_and_its_options():
    batch, logits = batch_and_logits()
    consistency = batch.recipe.consistency_weight * jsd_loss(*logits.chunk(3))
    options = {"label_smoothing": 0.1, "weight": torch.rand(CLASSES)}
    for given in ({}, options):
        expected = F.cross_entropy(logits, batch.labels, **given) + consistency
        torch.testing.assert_close(batch.loss(logits, **given), expected)
    criterion = torch.nn.CrossEntropyLoss(**options)
    torch.testing.assert_close(batch.loss(logits, criterion=criterion), expected)
    for output in (SimpleNamespace(logits=logits), {"logits": logits}):
        assert batch.loss(output) == batch.loss(logits)


def test_the_paper_loss_pairs_each_sample_with_its_twin():
    batch, logits = batch_and_logits(recipe="paper")
    expected = F.cross_entropy(logits[:8], batch.labels[:8]) + 12 * jsd_loss(logits[:8], logits[8:])
    torch.testing.assert_close(batch.loss(logits), expected)


def test_trades_and_fat_losses():
    batch, logits = batch_and_logits(recipe="trades", model=classifier())
    p, q = logits.softmax(1).chunk(2)
    expected = F.cross_entropy(logits[:4], batch.labels[:4]) + 6 * (p * (p / q).log()).sum() / 4
    torch.testing.assert_close(batch.loss(logits), expected)
    batch, logits = batch_and_logits(recipe="fat", model=classifier())
    torch.testing.assert_close(batch.loss(logits), F.cross_entropy(logits[4:], batch.labels[4:]))


def test_multi_label():
    labels = torch.rand(4, CLASSES) > 0.5
    batch, logits = batch_and_logits(labels=labels, multi_label=True, model=classifier())
    yes_or_no = torch.stack([F.logsigmoid(logits), F.logsigmoid(-logits)], 2).flatten(0, 1)
    expected = F.binary_cross_entropy_with_logits(logits, batch.labels.float())
    expected = expected + batch.recipe.consistency_weight * jsd_loss(*yes_or_no.chunk(3))
    torch.testing.assert_close(batch.loss(logits), expected)


def test_an_empty_batch_costs_nothing():
    batch, logits = batch_and_logits(0)
    assert batch.loss(logits) == 0
    assert batch.loss(logits).requires_grad
    assert jsd_loss(logits, logits) == 0


def test_in_eval_mode_the_loss_is_cross_entropy():
    x, logits = pictures(), torch.randn(8, CLASSES)
    batch = MultiSourceBatch(recipe="paper").eval()(x, labels_for(x))
    assert batch.loss(logits) == F.cross_entropy(logits, labels_for(x))


@pytest.mark.parametrize(("side", "weight"), [(28, 1), (32, 1), (45, 2), (64, 3), (96, 3)])
def test_the_clean_view_counts_more_as_images_grow(side, weight):
    x = pictures(4, 3, side, side)
    batch = MultiSourceBatch()(x, labels_for(x))
    logits = torch.randn(12, CLASSES)
    clean, *samples = F.cross_entropy(logits, batch.labels, reduction="none").view(3, 4).mean(1)
    expected = (weight * clean + sum(samples)) / (weight + 2) + jsd_loss(*logits.chunk(3))
    for options in ({}, {"criterion": F.cross_entropy}):
        assert batch.loss(logits, **options).item() == pytest.approx(expected.item(), rel=2e-3)


def test_a_criterion_can_weigh_each_row_by_the_extras():
    x, weights = pictures(4, 3, 64, 64), torch.rand(4)
    batch = MultiSourceBatch()({"image": x, "label": labels_for(x), "weight": weights})
    logits = torch.randn(12, CLASSES)

    def weighted_losses(logits, labels):
        return F.cross_entropy(logits, labels, reduction="none") * batch["weight"]

    by_view = weighted_losses(logits, batch.labels).view(3, 4).mean(1)
    expected = by_view @ torch.tensor([0.6, 0.2, 0.2]) + jsd_loss(*logits.chunk(3))
    loss = batch.loss(logits, criterion=lambda *both: weighted_losses(*both).mean())
    torch.testing.assert_close(loss, expected)


@pytest.mark.parametrize("seed", range(8))
def test_a_clean_weight_is_that_many_copies_of_the_clean_view(seed):
    rng = random.Random(seed)
    weight, samples = rng.randrange(5), rng.randrange(1, 4)
    twin = rng.choice([None, Difference(Source.OWN_WEAK)])
    fitted = rng.choice(["views", "twins"]) if twin else "views"
    recipe = Recipe(
        (),
        None,
        samples,
        regularizer=twin,
        cross_entropy_on=fitted,
        consistency_weight=0,
        clean_weight=weight,
    )
    batch, logits = batch_and_logits(recipe=recipe)
    clean, *rest = logits.split(4)[(samples + 1) * (fitted == "twins") :][: samples + 1]
    copies = torch.cat([clean] * weight + rest)
    expected = F.cross_entropy(copies, batch.labels[:4].repeat(weight + samples))
    torch.testing.assert_close(batch.loss(logits), expected)


@pytest.mark.parametrize("change", [{"clean_view": False}, {"samples": 0}])
def test_a_clean_weight_needs_a_clean_view_and_a_sample(change):
    recipe = Recipe((), None, consistency_weight=0, clean_weight=5, **change)
    batch, logits = batch_and_logits(recipe=recipe)
    torch.testing.assert_close(batch.loss(logits), F.cross_entropy(logits, batch.labels))


@pytest.mark.parametrize("name", ["clean_weight", "tiny_clean_weight"])
@pytest.mark.parametrize("wrong", [-1, math.nan, math.inf])
def test_a_bad_clean_weight_is_refused(name, wrong):
    with pytest.raises(ValueError, match=name):
        Recipe((), None, **{name: wrong})
