"""An augmentation policy as a method of the loop, with a record of what it chose."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn import functional as F

from baselines import Method, Step
from vita_aug.policies import OPERATIONS, HardestOf, LearnedPolicy, RandomPolicy
from vita_aug.policies.space import MAGNITUDES

POLICIES: dict[str, Callable[..., RandomPolicy]] = {
    "random-policy": lambda model, **options: RandomPolicy(**options),
    "hardest-of-4": lambda model, **options: HardestOf(4, model, **options),
    "learned-policy": lambda model, **options: LearnedPolicy(**options),
}


class Policy(Method):
    def __init__(self, policy: RandomPolicy) -> None:
        super().__init__()
        self.policy = policy
        self.counts_by_epoch: list[list[int]] = []

    def get_extra_state(self) -> list[list[int]]:
        return self.counts_by_epoch

    def set_extra_state(self, state: list[list[int]]) -> None:
        self.counts_by_epoch = state

    def begin_epoch(self, epoch: int, epochs: int) -> None:
        super().begin_epoch(epoch, epochs)
        self.counts_by_epoch.append([0] * len(OPERATIONS))

    def forward(self, pixels: torch.Tensor, labels: torch.Tensor) -> Step:
        pixels, labels = self.policy(pixels, labels)
        for operation in (self.policy.choices // MAGNITUDES).flatten().tolist():
            self.counts_by_epoch[-1][operation] += 1

        def loss(logits: torch.Tensor) -> torch.Tensor:
            losses = F.cross_entropy(logits, labels, reduction="none")
            if isinstance(self.policy, LearnedPolicy):
                self.policy.update(losses)
            return losses.mean()

        return pixels, loss

    def plot(self, path: Path) -> None:
        from matplotlib import colormaps
        from matplotlib.figure import Figure

        shares = F.normalize(torch.tensor(self.counts_by_epoch).float(), p=1)
        figure = Figure((9, 4.5), layout="constrained")
        axes = figure.subplots()
        epochs = range(1, len(shares) + 1)
        axes.stackplot(epochs, shares.T, labels=OPERATIONS, colors=colormaps["tab20"].colors)
        axes.set(xlabel="epoch", ylabel="share of the chosen operations")
        figure.legend(loc="outside right center", reverse=True)
        figure.savefig(path)
