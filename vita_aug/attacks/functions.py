"""Attacking a batch as users hold it."""

from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import nn

from ..normalization import Normalization, Statistic
from ..pixels import check_images, from_pixels_, to_pixels
from ..randomness import Stream
from .gradient import PAPER_GRADIENT_ATTACKS, GradientAttack
from .minimal import CarliniWagner, ElasticNet, MinimalAttack
from .victim import Loss, Victim, class_margin, classification_loss

Attack = GradientAttack | MinimalAttack

PAPER_ATTACKS: dict[str, Attack] = {
    **PAPER_GRADIENT_ATTACKS,
    "carlini-wagner": CarliniWagner(),
    "elastic-net": ElasticNet(),
}


def hard_margin(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    classes = labels.long() if labels.ndim == 1 else labels.argmax(1)
    return class_margin(logits, classes, soft=False)


def _negated(loss: Loss, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return -loss(logits, labels)


def attack(
    method: str | Attack,
    model: nn.Module,
    images: torch.Tensor,
    labels: torch.Tensor | None = None,
    *,
    targeted: bool = False,
    loss: Loss | None = None,
    mean: Statistic = None,
    std: Statistic = None,
    seed: int | None = None,
    **settings: Any,
) -> torch.Tensor:
    """Adversarial versions of `images`, in the same dtype and normalisation.

    `method` is a name in `PAPER_ATTACKS` or an attack, and `settings` replace its fields, as in
    `attack("pgd-linf", model, x, y, epsilon=8 / 255)`. Sizes are in [0, 1] pixel units.
    Unless it is given, `step_size` follows `epsilon` and `steps`.

    `labels` are classes `(N,)` or probabilities `(N, classes)`; None takes the model's own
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
    if images.is_floating_point():
        normalization.check_range(images)

    loss = loss or (classification_loss if isinstance(method, GradientAttack) else hard_margin)
    loss = partial(_negated, loss) if targeted else loss
    victim = Victim(model, normalization)
    with victim.borrowed(images.device):
        pixels = to_pixels(images, normalization)
        if labels is None:
            labels = victim.predictions(pixels)
        labels = labels.to(pixels.device, copy=True)
        if isinstance(method, GradientAttack):
            draws = Stream(seed).draws(0, pixels.device)
            difference = method.differences(victim, pixels, labels, draws, loss)
        else:
            difference = method.differences(victim, pixels, labels, loss)
        return from_pixels_((pixels + difference).clamp_(0, 1), images, normalization)
