"""What kind of thing labels and outputs are: decided here for the loss, attacks and evaluation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import torch
from torch import nn
from torch.nn import functional as F

type Criterion = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
type Kind = Literal["classes", "probabilities", "yes-or-no", "values"]

IGNORED = -100
_DISTANCES = {
    nn.MSELoss: F.mse_loss,
    nn.L1Loss: F.l1_loss,
    nn.SmoothL1Loss: F.smooth_l1_loss,
    nn.HuberLoss: F.huber_loss,
}
_YES_OR_NO = {nn.BCEWithLogitsLoss: F.binary_cross_entropy_with_logits}


def logits_of(output: Any) -> torch.Tensor:
    """The main prediction in a model's output, in float32 or better."""
    if isinstance(output, Mapping):
        logits = output.get("logits", output.get("out"))
    elif isinstance(output, tuple | list) and output and not hasattr(output, "logits"):
        logits = output[0]
    else:
        logits = getattr(output, "logits", output)
    if not isinstance(logits, torch.Tensor):
        raise TypeError(
            "Expected logits: alone, first in a tuple, or as `logits` or `out`; got "
            f"{type(output).__name__}. Wrap the model so that it returns its logits."
        )
    return logits.to(torch.promote_types(logits.dtype, torch.float32))


def _is_one_of(criterion: Any, known: dict[Any, Any]) -> bool:
    function = getattr(criterion, "func", criterion)
    return isinstance(criterion, tuple(known)) or any(function is f for f in known.values())


class Traits(NamedTuple):
    in_unit_range: bool = True
    only_0_and_1: bool = False
    sums_to_1: bool = True


@dataclass(eq=False)
class Labels:
    """A row for each image. Their kind is known once they meet the model's output."""

    values: torch.Tensor
    multi_label: bool = False
    ignore_index: int = IGNORED
    whole: Labels | None = field(default=None, repr=False)
    """What these were taken from, so that a part is never judged by its own few values."""

    @cached_property
    def traits(self) -> Traits:
        """Waits for the device, so it is asked for only where shapes do not tell."""
        if self.whole is not None:
            return self.whole.traits
        if self.values.is_meta:
            return Traits()
        values = self.values.float()
        values = values.masked_fill(values == self.ignore_index, 0)
        sums = values.sum(1) if values.ndim > 1 else values
        found = (
            (values - 0.5).abs() < 0.501,
            (values == 0) | (values == 1),
            (sums - 1).abs() < 0.02,
        )
        return Traits(*torch.stack([each.all() for each in found]).tolist())

    @property
    def could_be_places(self) -> bool:
        """Several numbers an image that are not about classes, such as a box."""
        if self.values.ndim != 2 or self.values.shape[1] < 2 or self.multi_label:
            return False
        traits = self.traits
        return not (traits.in_unit_range and (traits.only_0_and_1 or traits.sums_to_1))

    def at(self, rows: torch.Tensor) -> Labels:
        """`rows` index the images, modulo their number."""
        values = self.values[rows.to(self.values.device) % len(self.values)]
        return Labels(values, self.multi_label, self.ignore_index, self)

    @classmethod
    def predicted(cls, logits: torch.Tensor, multi_label: bool = False) -> Labels:
        """What stands in for labels that are not known."""
        if multi_label or logits.ndim == 1 or logits.shape[1] == 1:
            return cls(logits > 0, multi_label=True)
        return cls(logits.argmax(1))

    def _kind_of_one_each(self, outputs: int, criterion: Criterion | None) -> Kind:
        """The kind of labels that have a number for each output."""
        if _is_one_of(criterion, _DISTANCES):
            return "values"
        if self.multi_label or _is_one_of(criterion, _YES_OR_NO):
            return "yes-or-no"
        traits = self.traits
        if traits.in_unit_range and outputs > 1 and traits.sums_to_1:
            return "probabilities"
        is_soft = traits.in_unit_range and outputs == 1 and criterion is None
        return "yes-or-no" if traits.only_0_and_1 or is_soft else "values"

    def meet(self, logits: torch.Tensor, criterion: Criterion | None = None) -> Task:
        """These labels, checked against `logits` with classes on axis 1."""
        values, given = self.values.to(logits.device), tuple(logits.shape)
        logits = logits[:, None] if logits.ndim == 1 else logits
        if logits.ndim == 3 and values.shape in (logits.shape, (len(logits), 1, *given[1:])):
            logits = logits[:, None]  # a map with no channel axis
        values = values[:, None] if values.ndim == logits.ndim - 1 else values
        if logits.ndim == values.ndim == 4 and logits.shape[2:] != values.shape[2:]:
            logits = F.interpolate(logits, values.shape[2:], mode="bilinear")
        if values.shape == logits.shape:
            kind = self._kind_of_one_each(logits.shape[1], criterion)
            return Task(kind, logits, values.to(logits.dtype), self.ignore_index)
        if values.shape != logits[:, :1].shape or self.multi_label:
            raise ValueError(
                f"Labels of shape {tuple(self.values.shape)} do not fit logits of shape {given}. "
                "Expected a class for each image or pixel, or a number for each output."
            )
        return Task("classes", logits, values[:, 0].long(), self.ignore_index)


@dataclass
class Task:
    """Logits `(N, outputs, ...)`, and targets like them or, for classes, without axis 1."""

    kind: Kind
    logits: torch.Tensor
    targets: torch.Tensor
    ignore_index: int = IGNORED

    @property
    def counted(self) -> torch.Tensor:
        """Which of the targets are not ignored."""
        return self.targets != self.ignore_index

    @property
    def _is_a_class(self) -> torch.Tensor:
        # Outside the loss nobody has named the ignored label, which is often 255.
        return (self.targets >= 0) & (self.targets < self.logits.shape[1])

    def losses(self, smoothing: float = 0.0, weight: torch.Tensor | None = None) -> torch.Tensor:
        """The usual loss for this kind, for each target, and zero where that is ignored."""
        logits, targets = self.logits, self.targets
        if self.kind == "values":
            return (logits - targets.nan_to_num()).square() * targets.isfinite()
        if self.kind == "yes-or-no":
            if weight is not None:
                weight = weight.view(-1, *[1] * (logits.ndim - 2))
            soft = targets * (1 - smoothing) + smoothing / 2
            losses = F.binary_cross_entropy_with_logits(logits, soft, weight, reduction="none")
            return losses * self.counted
        ignored = self.ignore_index if self.kind == "classes" else IGNORED
        return F.cross_entropy(
            logits,
            targets,
            weight,
            ignore_index=ignored,
            reduction="none",
            label_smoothing=smoothing,
        )

    def mean_loss(self, smoothing: float = 0.0, weight: torch.Tensor | None = None) -> torch.Tensor:
        """The mean as `torch.nn` takes it, but zero if everything is ignored."""
        losses = self.losses(smoothing, weight)
        if self.kind == "probabilities":
            return losses.mean()
        shares = self.counted
        if self.kind == "classes" and weight is not None:
            shares = weight[self.targets * shares] * shares
        return losses.sum() / shares.sum().clamp(min=1e-12)

    def hardness(self) -> torch.Tensor:
        """One loss an image."""
        task = self
        if self.kind == "classes":
            task = Task(self.kind, self.logits, self.targets.where(self._is_a_class, IGNORED))
        return task.losses().reshape(len(self.logits), -1).sum(1)

    def margins(self, soft: bool = False) -> torch.Tensor:
        """For each decision, how far the wrong answer is ahead: above zero is a mistake."""
        if self.kind == "values":
            raise ValueError("These labels are not classes, so no output counts as a mistake.")
        if self.kind == "yes-or-no":
            return torch.where(self.targets > 0.5, -self.logits, self.logits)
        classes = (
            self.targets * self._is_a_class if self.kind == "classes" else self.targets.argmax(1)
        )
        others = self.logits.scatter(1, classes[:, None], -torch.inf)
        rival = others.logsumexp(1) if soft else others.amax(1)
        return rival - self.logits.gather(1, classes[:, None])[:, 0]

    def mistakes(self) -> torch.Tensor:
        """For each decision, whether it is wrong. An output of NaN is."""
        if self.kind == "yes-or-no":
            return ((self.logits > 0) != (self.targets > 0.5)) | self.logits.isnan()
        if self.kind == "values":
            raise ValueError("These labels are not classes, so no output counts as a mistake.")
        classes = self.targets if self.kind == "classes" else self.targets.argmax(1)
        return (self.logits.argmax(1) != classes) | self.logits.isnan().any(1)

    def ascent(self) -> torch.Tensor:
        """A loss an image whose gradient points where `hardness`'s does.

        For one certain label, cross-entropy is softplus(margin). Leaving out the softplus keeps the
        direction, and the gradient of a confident model does not underflow.
        """
        if self.kind == "values" or self.logits.ndim > 2:
            return self.hardness()
        if self.kind == "classes":
            return self.margins(soft=True)
        if self.kind == "probabilities":
            certain = (self.targets > 0).sum(1) == 1
            return torch.where(certain, self.margins(soft=True), self.hardness())
        return self.margins()[:, 0] if self.logits.shape[1] == 1 else self.hardness()

    def choices(self) -> torch.Tensor:
        """The logits as choices along axis 1: a yes-or-no output is a two-way choice of its own."""
        if self.kind == "yes-or-no":
            return torch.stack([self.logits, torch.zeros_like(self.logits)], 1)
        return self.logits

    def departure_from(self, before: Task) -> torch.Tensor:
        """For each image, what grows as these outputs move away from `before`'s."""
        if self.kind == "values":
            return (self.logits - before.logits).square().flatten(1).sum(1)
        return -(before.choices().softmax(1) * self.choices().log_softmax(1)).flatten(1).sum(1)

    def arguments_for(self, criterion: Criterion) -> tuple[torch.Tensor, torch.Tensor] | None:
        """What a criterion of torch's needs. None for any other, which gets what the user gave."""
        known = _DISTANCES | _YES_OR_NO | {nn.CrossEntropyLoss: F.cross_entropy}
        return (self.logits, self.targets) if _is_one_of(criterion, known) else None
