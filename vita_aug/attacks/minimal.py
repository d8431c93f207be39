"""Carlini-Wagner and Elastic-Net: the smallest change found that alters the prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.nn import functional as F

from ..edge.labels import Labels
from .victim import Loss, Victim

# From candidate images to the gradient of the weighted penalty at them.
PenaltyGradient = Callable[[torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class MinimalAttack(ABC):
    """Minimises distance + weight x penalty, and searches for each image's lowest weight."""

    confidence: float = 0.1
    learning_rate: float = 0.01
    search_steps: int = 9
    steps: int = 10
    initial_weight: float = 1e-3

    @abstractmethod
    def distance(self, difference: torch.Tensor) -> torch.Tensor: ...

    @abstractmethod
    def descend(self, pixels: torch.Tensor, gradient: PenaltyGradient) -> torch.Tensor:
        """The last candidate. `gradient` also records those that it is called on."""

    def differences(
        self, victim: Victim, pixels: torch.Tensor, labels: Labels, margin: Loss
    ) -> torch.Tensor:
        """`margin` is above zero where the attack has succeeded. A failure's difference is zero."""
        best = torch.zeros_like(pixels)
        shortest = pixels.new_full((len(pixels),), torch.inf)
        weight = torch.full_like(shortest, self.initial_weight)
        too_low, enough = torch.zeros_like(weight), torch.full_like(weight, torch.inf)
        succeeded = torch.zeros_like(weight, dtype=torch.bool)

        def record(candidates: torch.Tensor, margins: torch.Tensor) -> torch.Tensor:
            success, difference = margins >= self.confidence, candidates - pixels
            distance = self.distance(difference)
            improved = success & (distance < shortest)
            torch.where(improved, distance, shortest, out=shortest)
            torch.where(improved.view(-1, 1, 1, 1), difference, best, out=best)
            succeeded.logical_or_(success)
            return success

        def penalty_gradient(candidates: torch.Tensor) -> torch.Tensor:
            gradient, logits = victim.gradient(candidates, labels, margin, rescale=False)
            # Weighted afterwards: the weights span ten orders, and half precision does not.
            pull = weight * ~record(candidates, margin(logits, labels))
            return gradient * -pull.view(-1, 1, 1, 1)

        for _ in range(self.search_steps):
            succeeded.zero_()
            last = self.descend(pixels, penalty_gradient)
            record(last, margin(victim.logits(last), labels))
            enough = torch.where(succeeded, weight, enough)
            too_low = torch.where(succeeded, too_low, weight)
            weight = torch.where(enough.isinf(), weight * 10, (too_low + enough) / 2)
        return best


@dataclass(frozen=True)
class CarliniWagner(MinimalAttack):
    """Carlini and Wagner's L2 attack (2017): Adam on the image's inverse tanh."""

    def distance(self, difference: torch.Tensor) -> torch.Tensor:
        return difference.square().sum((1, 2, 3))

    def descend(self, pixels: torch.Tensor, gradient: PenaltyGradient) -> torch.Tensor:
        # sigmoid(2w) is (tanh(w) + 1) / 2, and the factor 2 moves into the learning rate.
        unbounded = pixels.logit(1e-6)
        optimiser = torch.optim.Adam([unbounded], 2 * self.learning_rate, fused=True)
        for _ in range(self.steps):
            candidates = unbounded.sigmoid()
            outer = gradient(candidates).add_(candidates - pixels, alpha=2)
            unbounded.grad = torch.mul(
                outer, candidates * (1 - candidates), out=torch.empty_like(unbounded)
            )
            optimiser.step()
        return unbounded.sigmoid()


@dataclass(frozen=True)
class ElasticNet(MinimalAttack):
    """Chen et al.'s attack (2018): FISTA, with an L1 term that makes the change sparse."""

    l1_weight: float = 0.01

    def distance(self, difference: torch.Tensor) -> torch.Tensor:
        return (difference.square() + self.l1_weight * difference.abs()).sum((1, 2, 3))

    def descend(self, pixels: torch.Tensor, gradient: PenaltyGradient) -> torch.Tensor:
        current = ahead = pixels
        for step in range(self.steps):
            rate = self.learning_rate * (1 - step / self.steps) ** 0.5
            difference = (ahead - pixels) * (1 - 2 * rate) - rate * gradient(ahead)
            shrunk = (pixels + F.softshrink(difference, self.l1_weight)).clamp_(0, 1)
            ahead = (shrunk + step / (step + 3) * (shrunk - current)).clamp_(0, 1)
            current = shrunk
        return current
