"""Three ways to choose each image's pair of operations."""

from typing import Any

import torch
from torch import nn
from torch.utils.data import get_worker_info

from ..attacks.hardness import pick_by_loss, take_picked
from ..attacks.victim import Victim
from ..augmenter import Augmenter
from ..curriculum import Curriculum
from ..edge.containers import as_given
from ..edge.labels import Labels
from ..edge.normalization import Statistic
from ..edge.pixels import from_pixels_, to_pixels, white_of
from ..randomness import Draws
from .controller import Controller
from .space import CHOICES, MAGNITUDES, apply_pairs


class RandomPolicy(Augmenter):
    """Gives each image two random operations, at random magnitudes.

    Takes and returns what `VitaTransform` does for classification. After a call, `choices` has
    each row's two choices, as operation x 5 + magnitude.
    """

    k = 1

    def __init__(
        self,
        *,
        copies: int = 1,
        curriculum: Curriculum | None = None,
        mean: Statistic = None,
        std: Statistic = None,
        seed: int | None = None,
    ) -> None:
        """
        Args:
            copies: The batch multiplicity: this many row-aligned blocks, with labels repeated.
            curriculum: Its level scales the magnitudes.
        """
        super().__init__(None, mean, std, seed, curriculum)
        if copies < 1:
            raise ValueError(f"copies must be 1 or more, got {copies}.")
        self.copies = copies
        self.choices = torch.empty(0, 2, dtype=torch.long, device="cpu")

    def _choose(self, count: int, draws: Draws) -> torch.Tensor:
        return (draws.uniform_on_host(count, 2) * CHOICES).long()

    def _augment(
        self, pixels: torch.Tensor, labels: Labels | None, victim: Victim | None, draws: Draws
    ) -> torch.Tensor:
        self.choices = self._choose(len(pixels), draws)
        return apply_pairs(pixels, self.choices, self._level, draws)[0]

    def _call(self, inputs: tuple[Any, ...]) -> Any:
        if not self.training and inputs:
            return as_given(inputs)
        contents = self._open(inputs)
        images, labels = contents.images, contents.labels
        if isinstance(images, list) or images.ndim == 5 or contents.pins_pixels:
            raise TypeError(
                "A policy warps each image on its own, so it takes no lists, clips, masks, boxes "
                "or keypoints. VitaTransform does."
            )
        self.choices = self.choices[:0]
        with self._working_on(images) as victim:
            white = white_of(images)
            pixels = to_pixels(images, self.normalization, white)
            if self.copies > 1:
                pixels = pixels.repeat(self.copies, 1, 1, 1)
                labels = labels and labels.at(
                    torch.arange(len(pixels), device=labels.values.device)
                )
            if len(pixels) and self._level:
                draws = self._stream.draws(self.k * len(pixels), pixels.device)
                pixels = self._augment(pixels, labels, victim, draws)
            return contents.rebuild(from_pixels_(pixels, images, self.normalization, white))

    def extra_repr(self) -> str:
        return f"copies={self.copies}, {super().extra_repr()}"


class HardestOf(RandomPolicy):
    """Of `k` random pairs of operations for each image, keeps the one with the highest loss."""

    def __init__(self, k: int, model: nn.Module, **options: Any) -> None:
        """
        Args:
            model: Scores the candidates in eval mode, and is left as it was.
            options: Those of `RandomPolicy`. A curriculum's level picks the rank, from the easiest.
        """
        super().__init__(**options)
        if k < 1:
            raise ValueError(f"k must be 1 or more, got {k}.")
        self.k, self._victim = k, Victim(model, self.normalization)

    def _augment(
        self, pixels: torch.Tensor, labels: Labels | None, victim: Victim | None, draws: Draws
    ) -> torch.Tensor:
        assert victim is not None
        choices = self._choose(self.k * len(pixels), draws)
        candidates, choices = apply_pairs(pixels.repeat(self.k, 1, 1, 1), choices, 1.0, draws)
        labels, rank = labels or victim.labels_for(pixels), round(self._level * (self.k - 1))
        picked = pick_by_loss(victim, candidates.chunk(self.k), labels, rank)
        self.choices = take_picked(choices, picked)
        return take_picked(candidates, picked)

    def extra_repr(self) -> str:
        return f"k={self.k}, {super().extra_repr()}"


class LearnedPolicy(RandomPolicy):
    """Adversarial AutoAugment: a controller learns to choose what raises the loss.

    After each forward pass, give `update` the loss of each row.
    """

    def __init__(self, *, learning_rate: float = 0.1, **options: Any) -> None:
        """
        Args:
            learning_rate: The controller's.
            options: Those of `RandomPolicy`.
        """
        super().__init__(**options)
        self._controller = Controller(learning_rate)

    @property
    def probabilities(self) -> torch.Tensor:
        """`(2, 15, 5)`: the chance of each operation and magnitude, first and second in a pair."""
        return self._controller.logits.softmax(1).view(2, -1, MAGNITUDES)

    def _choose(self, count: int, draws: Draws) -> torch.Tensor:
        if get_worker_info():
            raise RuntimeError(
                "In a DataLoader worker the controller could not learn. Move the policy into the "
                "training loop."
            )
        return self._controller.choose(draws.uniform_on_host(2, count))

    def update(self, losses: torch.Tensor) -> None:
        """One REINFORCE step from the last call's rows. Does nothing in a warm-up or eval mode."""
        if not (self.training and len(self.choices)):
            return
        if losses.shape != self.choices.shape[:1]:
            raise ValueError(
                f"Expected a loss for each of the {len(self.choices)} rows, got shape "
                f"{tuple(losses.shape)}. Compute it with reduction='none'."
            )
        self._controller.reinforce(self.choices, losses.detach().float().cpu())

    def _stateful_parts(self) -> dict[str, Any]:
        return {**super()._stateful_parts(), "controller.": self._controller}
