"""Attacks on a model in the middle of its training, spread over calls."""

import math
from dataclasses import dataclass, replace

import torch

from ..edge.labels import Labels
from ..files.perturbations import Perturbations
from ..randomness import Draws
from .gradient import GradientAttack, Progress
from .perturbations import sample_perturbations
from .victim import Victim, classification_loss

STORE_BYTES = 16 * 2**20
STORE_ROWS = 1024
LARGEST_STORED_SIDE = 512


class RenewingStore:
    """A ring of recent perturbations, and the attack that is making the next ones.

    Neither is ever saved or pickled: the attack holds training images, and a perturbation shows
    their outlines.
    """

    def __init__(self) -> None:
        self.ring: Perturbations | None = None
        self.progress: Progress | None = None
        self.written = self.attacks_done = self.steps_done = 0

    def __getstate__(self) -> dict[str, object]:
        return {**vars(RenewingStore()), "attacks_done": self.attacks_done}

    def add(self, differences: torch.Tensor, draws: Draws) -> None:
        new = Perturbations.quantize(differences[..., :LARGEST_STORED_SIDE, :LARGEST_STORED_SIDE])
        if self.ring is None:
            rows = max(min(STORE_ROWS, STORE_BYTES // (new.levels[0].numel() + 4)), 1)
            levels = new.levels.new_zeros(rows, *new.levels.shape[1:])
            self.ring = Perturbations(levels, new.scales.new_zeros(rows))
        if new.levels.shape[1:] != self.ring.levels.shape[1:]:
            shape = (len(new), *self.ring.levels.shape[1:])
            new = Perturbations.quantize(sample_perturbations(new, shape, draws))
        new = new[: len(self.ring)]
        slots = torch.arange(self.written, self.written + len(new), device=draws.device)
        slots %= len(self.ring)
        self.ring.levels[slots], self.ring.scales[slots] = new.levels, new.scales
        self.written += len(new)

    def follow(self, device: torch.device) -> None:
        if self.ring is not None and self.ring.levels.device != device:
            self.ring, self.progress = self.ring.to(device), None

    def state(self) -> dict[str, torch.Tensor]:
        return {"counts": torch.tensor([0, self.attacks_done, 0])} if self.attacks_done else {}

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        """The first release also saved its ring, which is taken up again."""
        if "counts" in state:
            self.written, self.attacks_done, _ = state["counts"].tolist()
            self.ring = self.progress = None
        if "levels" in state:
            self.ring = Perturbations(state["levels"].clone(), state["scales"].clone())


def _usable(differences: torch.Tensor, stored: Perturbations, draws: Draws) -> torch.Tensor:
    """A stored perturbation stands in wherever the model gave no gradient."""
    worked = differences.abs().amax((1, 2, 3), keepdim=True) > 1e-6
    return torch.where(worked, differences, sample_perturbations(stored, differences.shape, draws))


@dataclass
class LiveModel:
    """The user's model and one batch's `labels`, if those are known."""

    victim: Victim
    labels: Labels | None
    multi_label: bool
    attacks: tuple[GradientAttack, ...]
    budget: float | None
    store: RenewingStore

    @property
    def _attack_in_turn(self) -> GradientAttack:
        return self.attacks[self.store.attacks_done % len(self.attacks)]

    @property
    def needs_fresh_attack(self) -> bool:
        return self.budget is None or (self.budget > 0 and self.store.ring is None)

    def perturbations(self, stored: Perturbations) -> Perturbations:
        ring = self.store.ring
        return ring[: self.store.written] if self.budget and ring is not None else stored

    def _labels_of(self, images: torch.Tensor, rows: torch.Tensor) -> Labels:
        if self.labels is None:
            return self.victim.labels_for(images, self.multi_label)
        return self.labels.at(rows)

    def run(
        self,
        attack: GradientAttack,
        images: torch.Tensor,
        rows: torch.Tensor,
        draws: Draws,
        against_labels: bool = True,
    ) -> torch.Tensor:
        """Perturbations of `images`, which were made from the batch's images at `rows`."""
        labels, loss = self._labels_of(images, rows), classification_loss
        with self.victim.borrowed(images.device):
            if not against_labels:
                before = labels.meet(self.victim.logits(images))

                def loss(logits: torch.Tensor, labels: Labels) -> torch.Tensor:
                    return labels.meet(logits).departure_from(before)

            return attack.differences(self.victim, images, labels, draws, loss)

    def attack(
        self, images: torch.Tensor, rows: torch.Tensor, draws: Draws, stored: Perturbations
    ) -> torch.Tensor:
        """The next attack in turn, at once."""
        attack = self._attack_in_turn
        if self.budget and self.store.ring is None:  # the first call cannot wait for every step
            attack = replace(attack, steps=1, step_size=attack.epsilon, random_start=False)
            first = _usable(self.run(attack, images, rows, draws), stored, draws)
            self.store.add(first, draws)
            return first
        self.store.attacks_done, self.store.progress = self.store.attacks_done + 1, None
        return _usable(self.run(attack, images, rows, draws), stored, draws)

    def renew(self, pixels: torch.Tensor, draws: Draws, stored: Perturbations) -> None:
        """Spends one call's budget on the attack under way, and starts the next when it ends."""
        store, budget = self.store, self.budget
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
                attack.step(self.victim, store.progress, classification_loss)
                store.steps_done += 1
                if store.steps_done >= attack.steps:
                    store.add(_usable(store.progress.difference, stored, draws), draws)
                    store.progress = None
                    store.attacks_done += 1
