"""Accuracy under the L-inf attacks of the paper's Table 3."""

from collections.abc import Iterator, Sequence

import torch
from torch import nn
from tqdm.auto import tqdm

from ..attacks import GradientAttack
from ..attacks.victim import Victim, classification_loss
from ..edge.labels import IGNORED, Labels
from ..edge.normalization import Statistic
from ..randomness import Stream
from .batches import Batches, pixels_and_labels
from .metrics import Measure, total_figure
from .subject import Model, Subject

ATTACKS = ("fgsm", "pgd-20", "pgd-100", "cw", "autoattack")
_STEPS = {"fgsm": 1, "pgd-20": 20, "pgd-100": 100, "cw": 30}
# AutoAttack's targeted loss looks at the four highest logits.
FEWEST_FOR_TARGETED_APGD = 4


class _OneLogitAClass(nn.Module):
    def __init__(self, victim: Victim) -> None:
        super().__init__()
        self.victim = victim

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        logits = self.victim.logits(pixels).reshape(len(pixels), -1)
        return logits if logits.shape[1] > 1 else torch.cat([-logits, logits], 1) / 2


def _autoattack(
    victim: Victim, pixels: torch.Tensor, labels: Labels, epsilon: float, seed: int
) -> torch.Tensor:
    try:
        from pyautoattack import AutoAttack
    except ImportError as error:
        raise ImportError(
            "AutoAttack needs the 'autoattack' extra of vita_aug: pip install pyautoattack"
        ) from error
    task = labels.meet(victim.logits(pixels))
    outputs = task.logits.shape[1]
    if task.logits.ndim > 2 or (task.kind == "yes-or-no" and outputs > 1):
        raise ValueError("AutoAttack needs one class an image. Choose from the other attacks.")
    if task.kind == "probabilities":
        classes = task.targets.argmax(1)
    else:
        classes = (task.targets * task.counted).flatten().round().long()
    with torch.random.fork_rng():  # it seeds the global stream
        ensemble = AutoAttack(_OneLogitAClass(victim), eps=epsilon, device=pixels.device, seed=seed)
        for targeted in (ensemble.apgd_targeted, ensemble.fab):
            targeted.n_target_classes = min(targeted.n_target_classes, max(outputs - 1, 1))
        if outputs < FEWEST_FOR_TARGETED_APGD:
            ensemble.attacks_to_run.remove("apgd-t")
        return ensemble.run_standard_evaluation(pixels, classes)[0]


def _margin(logits: torch.Tensor, labels: Labels) -> torch.Tensor:
    return labels.meet(logits).margins()


def _attempts(
    name: str, victim: Victim, pixels: torch.Tensor, labels: Labels, epsilon: float, seeds: range
) -> Iterator[torch.Tensor]:
    """The attacked images from each start."""
    if name == "autoattack":  # a fixed protocol
        yield _autoattack(victim, pixels, labels, epsilon, seeds[0])
        return
    steps, loss = _STEPS[name], _margin if name == "cw" else classification_loss
    method = GradientAttack("linf", epsilon, epsilon / min(steps, 4), steps, random_start=steps > 1)
    for seed in seeds if method.random_start else seeds[:1]:
        draws = Stream(seed).draws(0, pixels.device)
        yield (pixels + method.differences(victim, pixels, labels, draws, loss)).clamp_(0, 1)


def robust_accuracy(
    model: Model,
    batches: Batches,
    *,
    attacks: Sequence[str] = ATTACKS[:-1],
    epsilon: float = 0.031,
    restarts: int = 1,
    mean: Statistic = None,
    std: Statistic = None,
    multi_label: bool = False,
    ignore_index: int = IGNORED,
    seed: int = 0,
) -> dict[str, float]:
    """Accuracy in %, under the key "natural" and under each attack within `epsilon` in L-inf.

    `batches` are as in `error_rate`. `attacks` are some of "fgsm", "pgd-20", "pgd-100", "cw" (30
    steps of PGD on the C&W margin) and "autoattack", which needs the `autoattack` extra. PGD and
    "cw" run from `restarts` random starts. An image counts only if it is right when clean and
    after every start. With several attacks, "worst" counts the images that withstand them all.
    """
    if not set(attacks) <= set(ATTACKS):
        raise ValueError(f"attacks must list some of {ATTACKS}, got {attacks!r}.")
    if restarts < 1:
        raise ValueError(f"restarts must be 1 or more, got {restarts}.")
    if not 0 <= epsilon <= 1:
        raise ValueError(f"epsilon is in [0, 1] pixel units, got {epsilon}: use 8 / 255.")
    subject = Subject(model, mean, std, Measure("error", multi_label, ignore_index))
    victim, measure, seeds = subject.victim, subject.measure, range(seed, seed + restarts)
    sums: dict[str, torch.Tensor] = {}
    with subject.borrowed():
        for pixels, values in pixels_and_labels(subject, tqdm(batches, "attacking", leave=False)):
            natural = measure.tally(victim.logits(pixels), values)
            wrong = dict.fromkeys(("natural", *attacks), natural)
            for name in dict.fromkeys(attacks):
                for tried in _attempts(
                    name, victim, pixels, measure.labels(values), epsilon, seeds
                ):
                    wrong[name] = wrong[name].maximum(measure.tally(victim.logits(tried), values))
            if len(wrong) > 2:
                wrong["worst"] = torch.stack([*wrong.values()]).amax(0)
            sums = {name: sums.get(name, 0) + tally.sum(0) for name, tally in wrong.items()}
    return {name: 100 - total_figure(sums.get(name)) for name in sums or ["natural"]}
