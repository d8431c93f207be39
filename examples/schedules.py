"""Optimiser settings and learning-rate schedules."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.optim import lr_scheduler

NESTEROV = partial(torch.optim.SGD, momentum=0.9, nesterov=True)


def one_cycle(progress: float) -> float:
    return min(progress / 0.15, (1 - progress) / 0.85)


def decays(factor: float = 1.0, *at: float) -> Callable[[float], float]:
    return lambda progress: factor ** sum(progress >= point for point in at)


def warm_up_and_thirds(progress: float) -> float:
    """Of 90 epochs, five warm up, and the rate falls tenfold every thirty."""
    return min(progress * 18, 0.1 ** int(progress * 3))


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    """Over all devices together."""
    peak_rate: float
    shape: Callable[[float], float]
    """The fraction of `peak_rate` to use when a given fraction of training is done."""
    weight_decay: float = 5e-4
    reduce_on_plateau: bool = False
    optimiser: Callable[..., torch.optim.Optimizer] = NESTEROV


SCHEDULES = {
    "pilot": Schedule(20, 128, 0.2, one_cycle),
    "photo-pilot": Schedule(30, 64, 0.2, one_cycle),
    "fine-tune": Schedule(2, 64, 3e-4, one_cycle, optimiser=torch.optim.AdamW),
    "paper-cifar": Schedule(150, 128, 0.1, decays(), reduce_on_plateau=True),
    "paper-imagenet": Schedule(90, 256, 0.1, warm_up_and_thirds, weight_decay=1e-4),
    "paper-adversarial": Schedule(100, 128, 0.01, decays(0.1, 60 / 100)),
    "policies": Schedule(200, 128, 0.1, decays(0.2, 50 / 200, 100 / 200, 140 / 200)),
}


def build_optimiser(
    model: nn.Module, schedule: Schedule, steps: int, may_skip_steps: bool
) -> tuple[torch.optim.Optimizer, lr_scheduler.LRScheduler]:
    # If a GradScaler skips its first step, fused SGD's momentum stays uninitialised memory.
    options = {"weight_decay": schedule.weight_decay, "fused": not may_skip_steps or None}
    optimiser = schedule.optimiser(model.parameters(), schedule.peak_rate, **options)
    if schedule.reduce_on_plateau:
        return optimiser, lr_scheduler.ReduceLROnPlateau(optimiser)
    return optimiser, lr_scheduler.LambdaLR(
        optimiser, lambda step: schedule.shape(min((step + 0.5) / steps, 1))
    )
