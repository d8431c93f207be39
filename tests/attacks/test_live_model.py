"""Attacks on a model in the middle of its training."""

from dataclasses import replace
from types import SimpleNamespace

import lightning
import pytest
import torch
from torch import nn
from torch.ao.quantization import FakeQuantize
from torch.utils.checkpoint import checkpoint
from torchvision.models import GoogLeNetOutputs

from helpers import classifier, labels_for, only, pictures
from vita_aug import Difference, MultiSourceBatch, Recipe, Source, VitaTransform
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


def from_seed(attack_on, model):
    torch.manual_seed(0)
    return attack_on(model)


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
    assert torch.equal(*(from_seed(attack_on, model) for model in (plain, wrapped)))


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
    transform = VitaTransform(
        model=model, recipe=Recipe(((Difference(Source.ADVERSARIAL),),), None, attacks=attacks)
    )
    transform(X, Y)
    model.rows_seen, before = 0, transform._store.written
    for _ in range(8):
        transform(X, Y)
    assert model.rows_seen == 8 * len(X) * transform.recipe.attack_budget
    assert transform._store.written == before + 4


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
    ring = transform._store.ring
    assert ring.levels.nbytes + ring.scales.nbytes <= STORE_BYTES


@pytest.mark.parametrize("form", [lambda z: (z, -z), lambda z: GoogLeNetOutputs(z, -z, None)])
def test_auxiliary_logits_are_left_aside(attack_on, form):
    plain, wrapped = classifier(), classifier()
    wrapped.register_forward_hook(lambda _, __, logits: form(logits))
    assert torch.equal(*(from_seed(attack_on, model) for model in (plain, wrapped)))


class Checkpointed(nn.Sequential):
    def forward(self, images):
        return checkpoint(super().forward, images, use_reentrant=True)


@pytest.mark.filterwarnings("ignore:None of the inputs")
def test_reentrant_checkpointing(attack_on):
    model = Checkpointed(*classifier())
    assert torch.equal(from_seed(attack_on, model), from_seed(attack_on, classifier()))
    assert all(weight.grad is None for weight in model.parameters())


@pytest.mark.filterwarnings("ignore")
def test_observers_see_nothing_and_the_precision_is_the_users(attack_on):
    model, seen = nn.Sequential(classifier(), FakeQuantize()), set()
    model[0].register_forward_hook(lambda _, __, logits: seen.add(logits.dtype))
    model(X)
    before = snapshot(model)
    attack_on(model)
    assert snapshot(model) == before
    assert seen == {torch.float32}
    with torch.autocast("cpu"):
        attack_on(model[0])
    assert torch.bfloat16 in seen


def test_under_fabric(attack_on):
    fabric, model = lightning.Fabric(accelerator="cpu", precision="bf16-mixed"), classifier()
    wrapped, _ = fabric.setup(model, torch.optim.SGD(model.parameters()))
    images = from_seed(attack_on, wrapped)
    assert torch.equal(images, from_seed(attack_on, classifier()))
    fabric.backward(wrapped(images).sum())
    assert all(weight.grad is not None for weight in model.parameters())


@pytest.mark.parametrize("recipe", ["default", "adversarial"])
def test_inside_a_compiled_step(recipe):
    def two_losses(prepare):
        torch.manual_seed(0)
        model = classifier()
        multi = MultiSourceBatch(model=model, recipe=recipe, seed=0)

        @prepare
        def step(x, y):
            batch = multi(x, y)
            return batch.loss(model(batch.images))

        return step(X, Y), step(X, Y)

    torch.compiler.reset()
    compiled = two_losses(torch.compile(backend="eager"))
    torch.testing.assert_close(compiled, two_losses(lambda step: step))
