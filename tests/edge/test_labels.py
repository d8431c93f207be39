"""Every way that labels and outputs come, in the loss, the attacks and the policies."""

import pytest
import torch
from lightning.pytorch.plugins.precision import DoublePrecision, HalfPrecision
from torch import nn
from torch.nn import functional as F

from helpers import CLASSES, classifier, labels_for, pictures
from vita_aug import RECIPES, MultiSourceBatch, jsd_loss
from vita_aug.attacks import attack
from vita_aug.policies import HardestOf

X = pictures(8) * 0.6 + 0.2
YES = torch.arange(8) % 2
BINARY = [YES, YES[:, None], YES.float(), YES[:, None].float(), YES.bool()]


def one_logit():
    return nn.Sequential(classifier(), nn.Linear(CLASSES, 1)).eval()


@pytest.mark.parametrize("labels", BINARY)
@pytest.mark.parametrize("shape", [(24,), (24, 1)])
@pytest.mark.parametrize("criterion", [None, nn.BCEWithLogitsLoss()])
def test_one_logit_is_a_choice_of_two(labels, shape, criterion):
    logits = torch.randn(24)
    pair = torch.stack([logits * 0, logits], 1)
    consistency = jsd_loss(*pair.chunk(3))
    expected = (
        F.cross_entropy(pair, YES.repeat(3)) + RECIPES["default"].consistency_weight * consistency
    )
    loss = MultiSourceBatch()(X, labels).loss(logits.view(shape), criterion=criterion)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(jsd_loss(*logits.view(shape).chunk(3)), consistency)


@pytest.mark.parametrize("labels", BINARY)
def test_one_logit_is_attacked_away_from_its_label(labels):
    model = one_logit()
    moved = (model(attack("fgsm", model, X, labels)) - model(X))[:, 0]
    assert torch.equal(moved < 0, YES.bool())


def test_one_logit_ranks_candidates():
    model = one_logit()
    hardest = (model(HardestOf(8, model, seed=0)(X, y)[0]) for y in (YES * 0, YES * 0 + 1))
    assert (next(hardest) > next(hardest)).all()


@pytest.mark.parametrize("dtype", [torch.long, torch.uint8, torch.float32])
def test_a_column_of_classes(dtype):
    y, model, logits = labels_for(X), classifier(), torch.randn(24, CLASSES)
    column = y[:, None].to(dtype)
    flat, tall = (MultiSourceBatch(model=model, seed=0)(X, each) for each in (y, column))
    assert torch.equal(flat.images, tall.images)
    assert flat.loss(logits) == tall.loss(logits)
    torch.testing.assert_close(
        tall.loss(logits, criterion=nn.CrossEntropyLoss()), flat.loss(logits)
    )
    assert torch.equal(attack("fgsm", model, X, column), attack("fgsm", model, X, y))


@pytest.mark.parametrize("dtype", [torch.bool, torch.long, torch.float32])
def test_multi_hot_labels_are_never_class_probabilities(dtype):
    labels, logits = (torch.rand(8, CLASSES) > 0.5).to(dtype), torch.randn(24, CLASSES)
    with pytest.raises(ValueError, match="multi_label=True"):
        MultiSourceBatch()(X, labels).loss(logits)
    torch.testing.assert_close(
        MultiSourceBatch()(X, labels).loss(logits, criterion=nn.BCEWithLogitsLoss()),
        MultiSourceBatch(multi_label=True)(X, labels).loss(logits),
    )
    one_hot = F.one_hot(labels_for(X)).to(dtype)
    torch.testing.assert_close(
        MultiSourceBatch()(X, one_hot).loss(logits),
        MultiSourceBatch()(X, labels_for(X)).loss(logits),
    )


@pytest.mark.parametrize(
    ("labels", "outputs", "message"),
    [
        (torch.arange(8), 1, "criterion="),
        (torch.rand(8, 3) * 9, 3, "criterion="),
        (torch.eye(8), 5, "do not fit"),
    ],
)
def test_labels_that_do_not_fit_are_refused(labels, outputs, message):
    with pytest.raises(ValueError, match=message):
        MultiSourceBatch()(X, labels).loss(torch.randn(24, outputs))


def test_other_entries_come_along_row_by_row():
    weights, names = torch.rand(8), list("abcdefgh")
    batch = MultiSourceBatch()({"x": X, "y": YES, "weight": weights, "id": names, "epoch": 3})
    assert torch.equal(batch["weight"], weights.repeat(3))
    assert (batch["id"], batch["epoch"]) == (names * 3, 3)
    assert batch.to("meta")["weight"].is_meta
    assert torch.equal(MultiSourceBatch()(X, YES, weights)[2], weights.repeat(3))


@pytest.mark.parametrize(
    ("plugin", "dtype"),
    [(HalfPrecision("bf16-true"), torch.bfloat16), (DoublePrecision(), torch.float64)],
)
def test_lightning_casts_a_batch(plugin, dtype):
    batch, logits = MultiSourceBatch()(X, YES), torch.randn(24, 2)
    cast = plugin.convert_input(batch)
    assert (cast.images.dtype, cast.labels.dtype) == (dtype, torch.long)
    assert torch.equal(cast.sources, batch.sources)
    assert cast.loss(logits) == batch.loss(logits)
