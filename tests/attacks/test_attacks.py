"""The attacks, on a linear model whose best perturbation is known."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from helpers import MEAN, STD, as_uint8, normalised, pictures
from vita_aug.attacks import PAPER_ATTACKS, attack

X = pictures(6, 3, 8, 8) * 0.4 + 0.3
ZEROS, ONES = torch.zeros(6, dtype=torch.long), torch.ones(6, dtype=torch.long)
DIRECTION = torch.randn(3, 8, 8, generator=torch.Generator().manual_seed(0))


class Linear(nn.Module):
    """Class 1's logit less class 0's is `DIRECTION` . x - `offset`."""

    def __init__(self, offset=None, gain=1.0):
        super().__init__()
        self.weight = nn.Parameter(DIRECTION.clone())
        self.offset = (X * DIRECTION).sum((1, 2, 3)).max() + 0.3 if offset is None else offset
        self.gain = gain

    def forward(self, images):
        score = ((images * self.weight).sum((1, 2, 3)) - self.offset) * self.gain
        return F.pad(score[:, None], (1, 0))


@pytest.mark.parametrize("name", ["fgsm", "bim-linf", "momentum", "pgd-linf"])
def test_linf_attacks_reach_the_best_corner(name, device):
    # From the far corner, the paper's steps fall short.
    settings = {"step_size": 0.002} if name == "pgd-linf" else {}
    found = attack(name, Linear().to(device), X.to(device), ZEROS, **settings).cpu() - X
    torch.testing.assert_close(found, PAPER_ATTACKS[name].epsilon * DIRECTION.sign().expand_as(X))


@pytest.mark.parametrize("name", ["bim-l2", "pgd-l2"])
def test_l2_attacks_follow_the_weights(name):
    found = (attack(name, Linear(), X, ZEROS) - X).flatten(1)
    assert F.cosine_similarity(found, DIRECTION.view(1, -1)).min() > 0.99
    torch.testing.assert_close(found.norm(dim=1), torch.full((6,), PAPER_ATTACKS[name].epsilon))


def test_carlini_wagner_finds_the_nearest_boundary():
    model = Linear()
    found = attack("carlini-wagner", model, X, ZEROS, steps=200, learning_rate=0.002)
    shortest = (0.1 - model(X)[:, 1]) / DIRECTION.norm()
    assert (model(found)[:, 1] >= 0.1 - 1e-4).all()
    assert ((found - X).flatten(1).norm(dim=1) / shortest).max() < 1.1


def test_elastic_net_succeeds_with_few_pixels():
    found = attack("elastic-net", Linear(), X, ZEROS, steps=50)
    assert (Linear()(found).argmax(1) == 1).all()
    assert (found != X).float().mean() < 0.6


@pytest.mark.parametrize("name", ["carlini-wagner", "elastic-net"])
def test_a_failed_search_returns_the_image(name):
    assert torch.equal(attack(name, Linear(offset=1e3), X, ZEROS), X)


@pytest.mark.parametrize("name", PAPER_ATTACKS)
def test_labels_may_be_targets_soft_or_absent(name):
    def run(labels, **options):
        return attack(name, Linear(), X, labels, seed=0, **options)

    expected = run(ZEROS)
    assert not torch.equal(expected, X)
    for found in (run(None), run(ONES, targeted=True), run(F.one_hot(ZEROS, 2).float())):
        torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(("name", "steps"), [("fgsm", 1), ("bim-linf", 5)])
def test_a_larger_budget_is_used_up(name, steps):
    found = attack(name, Linear(), X, ZEROS, epsilon=0.2, steps=steps) - X
    torch.testing.assert_close(found, 0.2 * DIRECTION.sign().expand_as(X))


def test_a_custom_loss_sets_the_direction():
    found = attack("fgsm", Linear(), X, ZEROS, loss=lambda logits, _: -logits[:, 1])
    torch.testing.assert_close(found - X, -0.05 * DIRECTION.sign().expand_as(X))


def test_epsilon_is_in_pixel_units():
    found = attack("fgsm", Linear(), normalised(X), ZEROS, mean=MEAN, std=STD)
    torch.testing.assert_close(found, normalised(X + 0.05 * DIRECTION.sign()))
    found = attack("fgsm", Linear(), as_uint8(X), ZEROS, epsilon=8 / 255)
    assert torch.equal(found.int() - as_uint8(X), 8 * DIRECTION.sign().int().expand_as(X))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("name", ["fgsm", "bim-l2"])
def test_a_confident_model_is_still_perturbed(name, dtype):
    found = attack(name, Linear(gain=500).to(dtype), X.to(dtype), ZEROS)
    assert found.dtype == dtype
    assert F.cosine_similarity((found.float() - X).flatten(1), DIRECTION.view(1, -1)).min() > 0.7


@pytest.mark.parametrize("name", PAPER_ATTACKS)
def test_a_zero_gradient_gives_no_nan(name):
    assert attack(name, Linear(gain=0), X, ZEROS).isfinite().all()


def test_patience_stops_each_image_after_its_first_mistake():
    model, step = Linear(), 0.002
    needed = (-model(X)[:, 1] / (step * DIRECTION.abs().sum())).ceil()
    for patience in (0, 2):
        found = attack("bim-linf", model, X, ZEROS, epsilon=0.2, step_size=step, patience=patience)
        torch.testing.assert_close((found - X).amax((1, 2, 3)), (needed + patience) * step)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="pgd-linf"):
        attack("pgd", Linear(), X)
    with pytest.raises(ValueError, match="8 / 255"):
        attack("fgsm", Linear(), X, epsilon=8)
    with pytest.raises(ValueError, match=r"Labels of shape \(6, 7\)"):
        attack("fgsm", Linear(), X, torch.zeros(6, 7))
    with pytest.raises(ValueError, match="aim for"):
        attack("fgsm", Linear(), X, targeted=True)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    ("name", "order", "epsilon"),
    [("fgsm", torch.inf, 0.03), ("bim-l2", 2, 0.5), ("fgsm", torch.inf, 8 / 255)],
)
def test_the_bound_holds_after_rounding(name, order, epsilon, dtype):
    scale = 1 if dtype.is_floating_point else torch.iinfo(dtype).max
    x = (X * scale).to(dtype)
    found = attack(name, Linear(), x, ZEROS, epsilon=epsilon)
    sizes = ((found.double() - x.double()) / scale).flatten(1).norm(order, 1)
    assert found.dtype == dtype
    assert 0.8 * epsilon < sizes.min() <= sizes.max() <= epsilon + 1e-6
