"""Attacking a batch as users hold it."""

from dataclasses import replace
from typing import Any

import torch
from torch import nn

from ..edge.labels import Criterion, Labels
from ..edge.normalization import Normalization, Statistic
from ..edge.pixels import check_images, from_pixels_, full_scale, to_pixels
from ..edge.ranges import check_range
from ..randomness import Stream
from .gradient import PAPER_GRADIENT_ATTACKS, GradientAttack
from .minimal import CarliniWagner, ElasticNet, MinimalAttack
from .victim import Victim, classification_loss, hard_margin

Attack = GradientAttack | MinimalAttack

PAPER_ATTACKS: dict[str, Attack] = {
    **PAPER_GRADIENT_ATTACKS,
    "carlini-wagner": CarliniWagner(),
    "elastic-net": ElasticNet(),
}


def _never_further(changed: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
    """Float32 `changed` in the dtype of `images`, rounded toward them so that a bound holds."""
    if not images.is_floating_point():
        levels = changed * full_scale(images.dtype) - images.float()
        return (images.float() + (levels + 1e-3 * levels.sign()).trunc()).to(images.dtype)
    rounded = changed.to(images.dtype)
    too_far = (rounded.double() - images).abs() > (changed.double() - images).abs()
    return torch.where(too_far, rounded.nextafter(images), rounded)


def attack(
    method: str | Attack,
    model: nn.Module,
    images: torch.Tensor,
    labels: torch.Tensor | None = None,
    *,
    targeted: bool = False,
    loss: Criterion | None = None,
    mean: Statistic = None,
    std: Statistic = None,
    seed: int | None = None,
    **settings: Any,
) -> torch.Tensor:
    """Adversarial versions of `images`, in the same dtype and normalisation.

    `method` is a name in `PAPER_ATTACKS` or an attack, and `settings` replace its fields, as in
    `attack("pgd-linf", model, x, y, epsilon=8 / 255)`. Sizes are in [0, 1] pixel units.
    Unless it is given, `step_size` follows `epsilon` and `steps`.

    `labels` are classes, probabilities, yes-or-no labels or masks; None takes the model's own
    predictions. With `targeted`, they are what the model should predict instead.
    `loss(logits, labels)` replaces cross-entropy as what the attack raises (or, when targeted,
    lowers). For Carlini-Wagner and Elastic-Net it must give one value an image, above zero once
    that image counts as misclassified; they return an image unchanged when they fail.

    The model is attacked in eval mode and left as it was.
    """
    if isinstance(method, str):
        if method not in PAPER_ATTACKS:
            raise ValueError(f"Unknown attack {method!r}. Choose from {list(PAPER_ATTACKS)}.")
        method = PAPER_ATTACKS[method]
    if isinstance(method, GradientAttack):
        method = method.with_settings(**settings)
    else:
        method = replace(method, **settings)
    normalization = Normalization.of(mean, std)
    check_images(images, normalization)
    if images.ndim != 4 or (labels is not None and labels.shape[:1] != images.shape[:1]):
        raise ValueError(
            f"Expected images (N, C, H, W) with a label each, got shape {tuple(images.shape)}"
            + ("." if labels is None else f" and labels of shape {tuple(labels.shape)}.")
        )
    if labels is None and targeted:
        raise ValueError("A targeted attack needs labels: the classes to aim for.")
    if not len(images):
        return images.clone()
    check_range(images, normalization)
    usual = classification_loss if isinstance(method, GradientAttack) else hard_margin

    def raised(logits: torch.Tensor, labels: Labels) -> torch.Tensor:
        losses = loss(logits, labels.values) if loss else usual(logits, labels)
        return -losses if targeted else losses

    victim = Victim(model, normalization)
    with victim.borrowed(images.device):
        pixels = to_pixels(images, normalization)
        known = (
            victim.labels_for(pixels)
            if labels is None
            else Labels(labels.to(pixels.device, copy=True))
        )
        if not isinstance(method, GradientAttack):
            changed = pixels + method.differences(victim, pixels, known, raised)
            return from_pixels_(changed.clamp_(0, 1), images, normalization)
        draws = Stream(seed).draws(0, pixels.device)
        changed = (pixels + method.differences(victim, pixels, known, draws, raised)).clamp_(0, 1)
        changed = normalization.apply(changed) if images.is_floating_point() else changed
        return torch.empty_like(images).copy_(_never_further(changed, images))
