"""Accuracy under the L-inf attacks of the paper's Table 3."""

import copy
from collections.abc import Sequence
from functools import partial

import torch
from torch import nn
from tqdm.auto import tqdm

from ..attacks import GradientAttack, attack
from ..attacks.victim import Victim
from ..edge.labels import Labels
from ..edge.normalization import Normalization, Statistic
from ..edge.pixels import to_pixels
from ..precision import device_of
from .scoring import error_rate
from .sets import Batches

ATTACKS = ("fgsm", "pgd-20", "pgd-100", "cw", "autoattack")


class _OnPixels(nn.Module):
    """A frozen copy, because AutoAttack writes to the gradients of the model that it is given."""

    def __init__(self, model: nn.Module, normalization: Normalization) -> None:
        super().__init__()
        self.victim = Victim(copy.deepcopy(model).eval().requires_grad_(False), normalization)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.victim.logits(pixels)


def _autoattack(
    model: nn.Module, pixels: torch.Tensor, labels: torch.Tensor, epsilon: float
) -> torch.Tensor:
    try:
        from pyautoattack import AutoAttack
    except ImportError as error:
        raise ImportError(
            "AutoAttack needs the 'autoattack' extra of vita_aug: pip install pyautoattack"
        ) from error
    with torch.random.fork_rng():  # it seeds the global stream
        ensemble = AutoAttack(model, eps=epsilon, device=pixels.device, seed=0)
        return ensemble.run_standard_evaluation(pixels, labels)[0]


def _margin(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return Labels(labels).meet(logits).margins()


def _gradient_attack(
    name: str, model: nn.Module, pixels: torch.Tensor, labels: torch.Tensor, epsilon: float
) -> torch.Tensor:
    steps = {"fgsm": 1, "pgd-20": 20, "pgd-100": 100, "cw": 30}[name]
    method = GradientAttack("linf", epsilon, epsilon / min(steps, 4), steps, random_start=steps > 1)
    return attack(method, model, pixels, labels, loss=_margin if name == "cw" else None, seed=0)


def robust_accuracy(
    model: nn.Module,
    batches: Batches,
    *,
    attacks: Sequence[str] = ATTACKS[:-1],
    epsilon: float = 0.031,
    mean: Statistic = None,
    std: Statistic = None,
) -> dict[str, float]:
    """Accuracy in %, under the key "natural" and under each attack within `epsilon` in L-inf.

    `batches` are as in `error_rate`. `attacks` are some of "fgsm", "pgd-20", "pgd-100", "cw" (30
    steps of PGD on the C&W margin) and "autoattack", which needs the `autoattack` extra.
    """
    if not set(attacks) <= set(ATTACKS):
        raise ValueError(f"attacks must list some of {ATTACKS}, got {attacks!r}.")
    device = device_of(model)
    frozen = _OnPixels(model, Normalization.of(mean, std))
    correct, total = dict.fromkeys(("natural", *attacks), 0.0), 0
    for images, labels in tqdm(batches, "attacking", leave=False):
        error = error_rate(model, [(images, labels)], mean=mean, std=std)
        correct["natural"] += (100 - error) * len(labels)
        pixels, labels = to_pixels(images.to(device), Normalization()), labels.to(device)
        for name in attacks:
            run = _autoattack if name == "autoattack" else partial(_gradient_attack, name)
            with torch.no_grad():
                hits = frozen(run(frozen, pixels, labels, epsilon)).argmax(1) == labels
            correct[name] += 100 * hits.sum().item()
        total += len(labels)
    if not total:
        raise ValueError("There are no images to score.")
    return {name: count / total for name, count in correct.items()}
