"""A user's function, module or class as a source."""

import pickle
import random

import kornia
import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from helpers import labels_for, only, pictures
from vita_aug import RECIPES, Difference, MultiSourceBatch, Recipe, Source, VitaTransform
from vita_aug.sources import DifferenceSource

X = pictures(12) * 0.4 + 0.3


def darken(images):
    return images.mul_(0.8)


def from_every_global_stream(images):
    return images + 0.05 * (torch.rand_like(images) + random.random() + np.random.rand())


class Stochastic(nn.Module):
    forward = staticmethod(from_every_global_stream)


class Toward(DifferenceSource):
    moves_pixels, channels = False, (3,)

    def differences(self, request):
        return request.partners() - request.images()


def global_states():
    return torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()


def test_share_strength_and_flags():
    before = X.clone()
    recipe = Recipe((), None).plus(Difference(darken, 0.25, 0.5))
    batch = MultiSourceBatch(recipe=recipe)(X, labels_for(X))
    marked = batch.sources == Source.OWN_CUSTOM
    assert marked.sum() == 6
    factors = torch.where(marked, 0.9, 1.0).view(-1, 1, 1, 1)
    torch.testing.assert_close(batch.images, X.repeat(3, 1, 1, 1) * factors)
    assert torch.equal(X, before)


def test_it_can_be_transferred():
    change = only(Difference(darken, kept=0))(X) - X
    gaps, donors = torch.cdist(change.flatten(1), -0.2 * X.flatten(1), p=torch.inf).min(1)
    assert gaps.max() < 1e-6
    assert (donors != torch.arange(12)).all()
    recipe = Recipe((), None).plus(Difference(darken, kept=0))
    assert (MultiSourceBatch(recipe=recipe)(X).sources[12:] == Source.CUSTOM).all()


@pytest.mark.parametrize(
    "options",
    [
        {"recipe": Recipe((), None).plus(Difference(source))}
        for source in (from_every_global_stream, kornia.augmentation.RandomPlanckianJitter(p=1))
    ]
    + [{"translator": Stochastic(), "recipe": Recipe((), Difference(Source.TRANSLATED))}],
)
def test_it_follows_the_seed_and_leaves_the_global_streams_alone(options):
    transform, states = VitaTransform(seed=0, **options), global_states()
    first = transform(X)
    assert global_states() == states
    torch.rand(()), random.random(), np.random.rand()
    assert torch.equal(pickle.loads(pickle.dumps(VitaTransform(seed=0, **options)))(X), first)
    assert not torch.equal(transform(X), first)
    assert not torch.equal(VitaTransform(seed=1, **options)(X), first)


def test_it_works_in_a_worker():
    (images,) = DataLoader([X], None, collate_fn=only(Difference(darken)), num_workers=1)
    torch.testing.assert_close(images, X * 0.8)


def test_a_module_is_neither_registered_nor_moved():
    module = nn.Conv2d(3, 3, 1)
    transform = only(Difference(module))
    assert transform(X.to("meta")).is_meta
    assert module.weight.is_cpu
    assert not transform(X).requires_grad
    assert not list(transform.parameters())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x[..., :8], "shape"),
        (lambda x: (x * 255).byte(), "uint8"),
        (lambda x: x * 255, "0-255"),
        (lambda x: x * torch.nan, "NaN"),
        (lambda x: x.numpy(), "ndarray"),
    ],
)
def test_a_wrong_result_is_named(change, message):
    def faulty(images):
        return change(images)

    with pytest.raises((ValueError, TypeError), match=f"faulty returned.*{message}"):
        only(Difference(faulty))(X)


def test_beside_masks_it_must_declare_that_nothing_moves():
    masks = torch.zeros(12, 32, 32, dtype=torch.long)
    with pytest.raises(ValueError, match=r"darken may move.*moves_pixels=False"):
        only(Difference(darken))(X, masks)
    torch.testing.assert_close(only(Difference(darken, moves_pixels=False))(X, masks)[0], X * 0.8)


def test_a_class_gets_partners_and_declares_its_channels():
    gaps, partners = torch.cdist(only(Difference(Toward()))(X).flatten(1), X.flatten(1), p=1).min(1)
    assert gaps.max() < 1e-3
    assert (partners != torch.arange(12)).all()
    with pytest.raises(ValueError, match=r"Toward takes \(3,\) channels, got 1"):
        only(Difference(Toward()))(X[:, :1])


def test_without_undoes_plus():
    mine = Difference(darken, 0.3)
    for named in (mine, darken, Source.OWN_CUSTOM):
        assert RECIPES["default"].plus(mine).without(named) == RECIPES["default"]
