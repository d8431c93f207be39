"""Where adversarial differences come from: a translator's folder, or attacks on a live model."""

import math
from dataclasses import dataclass, fields, replace
from functools import partial

import torch
from torch.nn import functional as F

from .attacks.gradient import GradientAttack, Progress
from .attacks.victim import Loss, Victim, classification_loss, multi_label_loss
from .perturbations import Perturbations
from .randomness import Draws
from .recipes import Recipe

STORE_BYTES = 16 * 2**20
STORE_ROWS = 1024
LARGEST_STORED_SIDE = 512


@dataclass
class StoredAdversary:
    perturbations: Perturbations

    def foreign(self, pixels: torch.Tensor, rows: torch.Tensor, draws: Draws) -> torch.Tensor:
        return self.perturbations.sample((len(rows), *pixels.shape[1:]), draws)

    def own(
        self, samples: torch.Tensor, rows: torch.Tensor, draws: Draws, attack: GradientAttack | None
    ) -> torch.Tensor:
        raise ValueError("This recipe attacks the images themselves, so it needs model=.")


class RenewingStore:
    """A ring of recent perturbations, and the attack that is making the next ones."""

    def __init__(self) -> None:
        self.ring: Perturbations | None = None
        self.progress: Progress | None = None
        self.written = self.attacks_done = self.steps_done = 0

    def add(self, differences: torch.Tensor, draws: Draws) -> None:
        new = Perturbations.quantize(differences[..., :LARGEST_STORED_SIDE, :LARGEST_STORED_SIDE])
        if self.ring is None:
            rows = min(STORE_ROWS, STORE_BYTES // (new.levels[0].numel() + 4))
            levels = new.levels.new_zeros(rows, *new.levels.shape[1:])
            self.ring = Perturbations(levels, new.scales.new_zeros(rows))
        if new.levels.shape[1:] != self.ring.levels.shape[1:]:
            new = Perturbations.quantize(new.sample((len(new), *self.ring.levels.shape[1:]), draws))
        new = new[: len(self.ring)]
        slots = torch.arange(self.written, self.written + len(new), device=draws.device)
        slots %= len(self.ring)
        self.ring.levels[slots], self.ring.scales[slots] = new.levels, new.scales
        self.written += len(new)

    def move_to(self, device: torch.device) -> None:
        if self.ring is not None:
            self.ring = self.ring.to(device)
        if self.progress is not None:
            self.progress = Progress(*(part.to(device) for part in vars(self.progress).values()))

    def state(self) -> dict[str, torch.Tensor]:
        if self.ring is None and not self.attacks_done:
            return {}
        state = {"counts": torch.tensor([self.written, self.attacks_done, self.steps_done])}
        for part in (self.ring, self.progress):
            if part is not None:
                state |= {field.name: getattr(part, field.name).clone() for field in fields(part)}
        return state

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        if "counts" not in state:
            return
        self.written, self.attacks_done, self.steps_done = state["counts"].tolist()
        ring, progress = (
            [state[field.name].clone() for field in fields(kind) if field.name in state]
            for kind in (Perturbations, Progress)
        )
        self.ring = Perturbations(*ring) if ring else None
        self.progress = Progress(*progress) if progress else None


def _soft_cross_entropy(
    target: torch.Tensor, logits: torch.Tensor, _labels: torch.Tensor
) -> torch.Tensor:
    return F.cross_entropy(logits, target, reduction="none")


@dataclass
class LiveAdversary:
    """Attacks `victim` on one batch, whose `labels` may be unknown."""

    victim: Victim
    labels: torch.Tensor | None
    recipe: Recipe
    store: RenewingStore
    fallback: Perturbations
    multi_label: bool

    @property
    def _loss(self) -> Loss:
        return multi_label_loss if self.multi_label else classification_loss

    @property
    def _attack_in_turn(self) -> GradientAttack:
        return self.recipe.attacks[self.store.attacks_done % len(self.recipe.attacks)]

    def _labels_of(self, images: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        if self.labels is not None:
            return self.labels[rows % len(self.labels)]
        return self.victim.predictions(images, self.multi_label)

    def _usable(self, differences: torch.Tensor, draws: Draws) -> torch.Tensor:
        """A stored perturbation stands in wherever the model gave no gradient."""
        worked = differences.abs().amax((1, 2, 3), keepdim=True) > 1e-6
        return torch.where(worked, differences, self.fallback.sample(differences.shape, draws))

    def own(
        self, samples: torch.Tensor, rows: torch.Tensor, draws: Draws, attack: GradientAttack | None
    ) -> torch.Tensor:
        loss = self._loss
        with self.victim.borrowed(samples.device):
            if attack is None:
                attack = self._attack_in_turn
                self.store.attacks_done += 1
                self.store.progress = None
            elif attack is self.recipe.regularizer and self.recipe.cross_entropy_on == "views":
                # TRADES moves the prediction away from where it was, whatever the label.
                before = self.victim.logits(samples)
                loss = partial(_soft_cross_entropy, before.softmax(1))
            labels = self._labels_of(samples, rows)
            return attack.differences(self.victim, samples, labels, draws, loss)

    def foreign(self, pixels: torch.Tensor, rows: torch.Tensor, draws: Draws) -> torch.Tensor:
        if self.recipe.attack_budget == 0:
            return StoredAdversary(self.fallback).foreign(pixels, rows, draws)
        if self.store.ring is not None and self.recipe.attack_budget is not None:
            return StoredAdversary(self.store.ring[: self.store.written]).foreign(
                pixels, rows, draws
            )
        rows = draws.others(rows, len(pixels))
        if self.recipe.attack_budget is None:
            return self._usable(self.own(pixels[rows], rows, draws, None), draws)
        # The first call cannot wait for an iterative attack.
        attack = self._attack_in_turn
        one_step = replace(attack, steps=1, step_size=attack.epsilon, random_start=False)
        first = self._usable(self.own(pixels[rows], rows, draws, one_step), draws)
        self.store.add(first, draws)
        return first

    def renew(self, pixels: torch.Tensor, draws: Draws) -> None:
        """Spends one call's budget on the attack under way, and starts the next when it ends."""
        store, budget = self.store, self.recipe.attack_budget
        if not budget:
            return
        steps = math.ceil(budget)
        with self.victim.borrowed(pixels.device):
            for _ in range(steps):
                attack = self._attack_in_turn
                if store.progress is None:
                    rows = draws.permutation(len(pixels))[: math.ceil(len(pixels) * budget / steps)]
                    images = pixels[rows]
                    store.progress = attack.start(images, self._labels_of(images, rows), draws)
                    store.steps_done = 0
                attack.step(self.victim, store.progress, self._loss)
                store.steps_done += 1
                if store.steps_done >= attack.steps:
                    store.add(self._usable(store.progress.difference, draws), draws)
                    store.progress = None
                    store.attacks_done += 1
