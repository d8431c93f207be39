"""FGSM, BIM, PGD and the momentum attack, as settings of one loop."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

from ..edge.labels import Labels
from ..randomness import Draws
from .norms import NORMS, row_norms
from .victim import Loss, Victim, classification_loss


@dataclass
class Progress:
    """An attack under way, which can be put down between steps."""

    pixels: torch.Tensor
    labels: Labels
    difference: torch.Tensor
    velocity: torch.Tensor


@dataclass(frozen=True)
class GradientAttack:
    """Steps up the loss gradient, within `epsilon` of the image. Sizes are in pixel units."""

    norm: Literal["linf", "l2"]
    epsilon: float
    step_size: float
    steps: int
    random_start: bool = False
    momentum: float = 0.0
    patience: int | None = None
    """Stop this many steps after an image is first misclassified: FAT's tau. None never stops."""

    def __post_init__(self) -> None:
        if self.norm not in NORMS:
            raise ValueError(f"norm must be one of {list(NORMS)}, got {self.norm!r}.")
        if not (self.epsilon >= 0 and self.step_size >= 0 and self.steps >= 1):
            raise ValueError(f"Sizes cannot be negative, and steps must be 1 or more: {self}.")
        if self.norm == "linf" and self.epsilon > 1:
            raise ValueError(f"epsilon is in [0, 1] pixel units, got {self.epsilon}: use 8 / 255.")

    def with_settings(self, **settings: Any) -> GradientAttack:
        """A copy. Unless given, its step size keeps the total path in proportion to `epsilon`."""
        changed = replace(self, **settings)
        if "step_size" in settings or not self.epsilon:
            return changed
        growth = (changed.epsilon / self.epsilon) * (self.steps / changed.steps)
        return replace(changed, step_size=self.step_size * growth)

    def start(self, pixels: torch.Tensor, labels: Labels, draws: Draws) -> Progress:
        difference = torch.zeros_like(pixels)
        if self.random_start:
            offset = NORMS[self.norm].start(pixels.shape, self.epsilon, draws)
            difference = (pixels + offset).clamp_(0, 1).sub_(pixels)
        return Progress(pixels, labels, difference, torch.zeros_like(pixels))

    def step(self, victim: Victim, progress: Progress, loss: Loss) -> torch.Tensor:
        """Advances `progress`, and returns the logits from before the step."""
        norm, pixels = NORMS[self.norm], progress.pixels
        gradient, logits = victim.gradient(pixels + progress.difference, progress.labels, loss)
        if self.momentum:
            gradient = self.momentum * progress.velocity + gradient / row_norms(gradient, 1)
            progress.velocity = gradient
        moved = progress.difference.add(norm.direction(gradient), alpha=self.step_size)
        progress.difference = (pixels + norm.project(moved, self.epsilon)).clamp_(0, 1).sub_(pixels)
        return logits

    def differences(
        self,
        victim: Victim,
        pixels: torch.Tensor,
        labels: Labels,
        draws: Draws,
        loss: Loss = classification_loss,
    ) -> torch.Tensor:
        progress = self.start(pixels, labels, draws)
        mistakes = torch.zeros(len(pixels), dtype=torch.long, device=pixels.device)
        for _ in range(self.steps):
            before = progress.difference
            logits = self.step(victim, progress, loss)
            if self.patience is not None:
                wrong = labels.meet(logits).mistakes().reshape(len(logits), -1)
                mistakes += wrong.float().mean(1) > 0.5
                stopped = (mistakes > self.patience).view(-1, 1, 1, 1)
                progress.difference = torch.where(stopped, before, progress.difference)
        return progress.difference


PAPER_GRADIENT_ATTACKS = {
    "fgsm": GradientAttack("linf", 0.05, 0.05, steps=1),
    "pgd-linf": GradientAttack("linf", 0.03, 0.001, steps=40, random_start=True),
    "pgd-l2": GradientAttack("l2", 0.5, 0.05, steps=40, random_start=True),
    "bim-linf": GradientAttack("linf", 0.03, 0.001, steps=40),
    "bim-l2": GradientAttack("l2", 1.0, 0.05, steps=40),
    "momentum": GradientAttack("linf", 0.03, 0.001, steps=40, momentum=1.0),
}
