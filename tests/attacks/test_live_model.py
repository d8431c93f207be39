"""Attacks on a model in the middle of its training."""

import copy
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from helpers import classifier, labels_for, only, pictures
from vita_aug import RECIPES, Difference, MultiSourceBatch, Recipe, Source, VitaTransform
from vita_aug.attacks import PAPER_ATTACKS, GradientAttack, attack
from vita_aug.attacks.live import STORE_BYTES
from vita_aug.policies import HardestOf

X = pictures() * 0.4 + 0.3
Y = labels_for(X)


@pytest.fixture(params=["default", "paper", "adversarial", "function", "hardest-of", "one-view"])
def attack_on(request):
    if request.param == "hardest-of":
        return lambda model: HardestOf(2, model)(X, Y)[0]
    if request.param == "one-view":
        return lambda model: VitaTransform(model=model)(X, Y)[0]
    if request.param == "function":
        return lambda model: attack("pgd-linf", model, X, Y, steps=2)
    return lambda model: MultiSourceBatch(model=model, recipe=request.param)(X, Y).images


def snapshot(model):
    tensors = [*model.state_dict().values(), *(w.grad for w in model.parameters())]
    flags = [m.training for m in model.modules()] + [w.requires_grad for w in model.parameters()]
    return [None if tensor is None else tensor.tolist() for tensor in tensors], flags


def model_mid_accumulation():
    model = classifier()
    model[0].bias.requires_grad_(False)
    model(X).sum().backward()
    model[3].eval()
    return model


def test_the_model_is_left_as_it_was(attack_on):
    model = model_mid_accumulation()
    before = snapshot(model)
    attack_on(model)
    assert snapshot(model) == before


def test_even_if_it_raises(attack_on):
    model = model_mid_accumulation()
    before = snapshot(model)
    model[4].register_forward_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        attack_on(model)
    assert snapshot(model) == before


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_training_in_the_same_autocast_block_reaches_every_weight(attack_on, mode):
    model = classifier()
    with torch.autocast("cpu"):
        with mode():
            images = attack_on(model)
        model(images).square().sum().backward()
    assert all(weight.grad is not None for weight in model.parameters())


def test_a_compiled_model_is_not_recompiled(attack_on):
    graphs = []
    torch.compiler.reset()
    model = torch.compile(classifier(), backend=lambda graph, _: graphs.append(graph) or graph)
    model(X)
    compiled = len(graphs)
    attack_on(model)
    model(X)
    assert len(graphs) == compiled > 0


def test_outputs_with_logits(attack_on):
    plain, wrapped = classifier(), classifier()
    wrapped.register_forward_hook(lambda _, __, logits: SimpleNamespace(logits=logits))
    results = []
    for model in (plain, wrapped):
        torch.manual_seed(0)
        results.append(attack_on(model))
    assert torch.equal(*results)


class LeftHalf(nn.Module):
    """Blind to the right of an image, so a perturbation made for it shows its origin."""

    def __init__(self, gain=1.0):
        super().__init__()
        self.net, self.gain, self.rows_seen = classifier(), gain, 0

    def forward(self, images):
        self.rows_seen += len(images)
        return self.net(images[..., :16]) * self.gain


@pytest.mark.parametrize("budget", [0.25, 2.5, None])
@pytest.mark.parametrize("labels", [(Y,), ()])
def test_differences_come_from_the_model(budget, labels):
    attacks = (replace(PAPER_ATTACKS["bim-linf"], steps=3, step_size=0.01),)
    stages = ((Difference(Source.ADVERSARIAL),),)
    recipe = Recipe(stages, None, attacks=attacks, attack_budget=budget)
    transform = VitaTransform(model=LeftHalf(), recipe=recipe)
    for _ in range(8):
        change = transform((X, *labels))[0] - X
        assert (change[..., :16].abs().amax((1, 2, 3)) > 0.005).all()
        assert not change[..., 16:].any()


def test_the_budget_bounds_the_work_and_the_store_renews():
    model = LeftHalf()
    attacks = (GradientAttack("linf", 0.03, 0.01, steps=4),)
    transform = VitaTransform(model=model, recipe=replace(RECIPES["default"], attacks=attacks))
    transform(X, Y)
    model.rows_seen, before = 0, copy.deepcopy(transform.state_dict())
    for _ in range(8):
        transform(X, Y)
    assert model.rows_seen == 8 * len(X) * transform.recipe.attack_budget
    assert transform.state_dict()["store.counts"][0] == before["store.counts"][0] + 4


@pytest.mark.parametrize("gain", [0.0, torch.nan])
def test_only_usable_perturbations_are_stored(gain):
    transform = only(Difference(Source.ADVERSARIAL), model=LeftHalf(gain))
    for _ in range(4):
        change = transform(X, Y)[0] - X
        assert (change.abs().amax((1, 2, 3)) > 0).all()


def test_the_store_is_bounded_and_takes_any_size():
    transform = only(Difference(Source.ADVERSARIAL), model=classifier())
    for size in (600, 32, 45):
        x = pictures(2, 3, size, size)
        for _ in range(2):
            assert not torch.equal(transform(x), x)
    state = transform.state_dict()
    assert state["store.levels"].nbytes + state["store.scales"].nbytes <= STORE_BYTES
