"""What is measured on each image, and how those tallies make one figure.

A tally is `(images, 2, parts)`: an amount, and what it is out of. The figure sums both over the
images, divides, and averages the parts. An error rate has one part, and mean IoU one a class.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import torch

from ..edge.labels import IGNORED, Kind, Labels, Task

type Metric = Literal["error", "mean_iou"] | Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

ERROR, MEAN_IOU, PIXEL_ERROR, LABEL_ERROR = "error", "mean IoU", "pixel error", "label error"
PERCENTAGES = (ERROR, MEAN_IOU, PIXEL_ERROR, LABEL_ERROR)


def figure_of(sums: torch.Tensor) -> torch.Tensor:
    """From summed tallies `(..., 2, parts)`. A part that never occurs is left out."""
    return (sums[..., 0, :] / sums[..., 1, :]).nanmean(-1)


def _per_image(decisions: torch.Tensor) -> torch.Tensor:
    return decisions.reshape(len(decisions), -1)


def _counted(task: Task) -> torch.Tensor:
    return task.counted.all(1) if task.kind == "probabilities" else task.counted


def _mistakes(task: Task) -> torch.Tensor:
    counted = _counted(task)
    wrong = _per_image(task.mistakes() & counted).sum(1)
    return torch.stack([100 * wrong, _per_image(counted).sum(1)], 1)[..., None]


def _overlaps(task: Task) -> torch.Tensor:
    if task.logits.ndim < 3:
        raise ValueError(
            f"Mean IoU needs masks, and logits for each pixel; got {tuple(task.logits.shape)}."
        )
    counted, right = _counted(task), ~task.mistakes()
    if task.kind == "yes-or-no":
        agreed, is_set = right & counted, task.targets > 0.5
        hits, misses = (agreed & is_set).flatten(2).sum(2), (~right & counted).flatten(2).sum(2)
        if task.logits.shape[1] == 1:  # two classes, and the background is the first
            hits = torch.cat([(agreed & ~is_set).flatten(2).sum(2), hits], 1)
    else:
        truth = task.targets * counted if task.kind == "classes" else task.targets.argmax(1)

        def count(classes: torch.Tensor, where: torch.Tensor) -> torch.Tensor:
            counts = classes.new_zeros(task.logits.shape[:2])
            return counts.scatter_add_(1, _per_image(classes), _per_image(where & counted).long())

        hits = count(truth, right)
        misses = count(truth, ~right) + count(task.logits.argmax(1), ~right)
    return torch.stack([100 * hits, hits + misses], 1)


_BUILT_IN: dict[str, Callable[[Task], torch.Tensor]] = {ERROR: _mistakes, "mean_iou": _overlaps}


def _check_classes(task: Task, labels: Labels) -> None:
    outputs, values = task.logits.shape[1], labels.values
    if task.kind == "values" or (task.kind == "classes" and not (values == values.long()).all()):
        raise ValueError(
            f"The labels run from {values.min():g} to {values.max():g}, and are not classes for a "
            f"model with {outputs} output(s). To score other targets, pass a function as metric=."
        )
    if task.kind == "classes":
        strays = task.targets[task.counted & ((task.targets < 0) | (task.targets >= outputs))]
        if len(strays):
            raise ValueError(
                f"The model has {outputs} outputs, but there is a label {strays[0]}. If that "
                f"stands for no label, pass ignore_index={strays[0]}."
            )


def _own_values(metric: Callable, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    values = torch.as_tensor(metric(logits, labels.to(logits.device))).cpu().double()
    if not values.ndim or len(values) != len(logits) or values.numel() != len(logits):
        raise ValueError(
            f"metric(logits, labels) must give one value for each of the {len(logits)} images, "
            f"got shape {tuple(values.shape)}. Leave out its mean, or use reduction='none'."
        )
    if not values.isfinite().all():
        raise ValueError("metric(logits, labels) gave NaN or infinity for an image.")
    return torch.stack([values.flatten(), torch.ones(len(logits))], 1)[..., None]


@dataclass
class Measure:
    """A metric, which tallies the batches of one model."""

    metric: Metric = "error"
    multi_label: bool = False
    ignore_index: int = IGNORED
    name: str = field(init=False)
    _kind: Kind | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        if callable(self.metric):
            function = getattr(self.metric, "func", self.metric)
            self.name = f"{getattr(function, '__name__', type(function).__name__)}()"
        elif self.metric in _BUILT_IN:
            self.name = ERROR if self.metric == ERROR else MEAN_IOU
        else:
            raise ValueError(
                f"metric must be a function or one of {list(_BUILT_IN)}, got {self.metric!r}."
            )

    def labels(self, values: torch.Tensor) -> Labels:
        return Labels(values, self.multi_label, self.ignore_index)

    def tally(self, logits: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        if callable(self.metric):
            return _own_values(self.metric, logits, values)
        labels = self.labels(values)
        task = labels.meet(logits)
        _check_classes(task, labels)
        if {self._kind, task.kind} == {"probabilities", "yes-or-no"}:
            raise ValueError(
                "Some batches have one class an image, and others several or none. If an image "
                "can have several, pass multi_label=True."
            )
        self._kind = task.kind
        if self.name == ERROR and task.logits.ndim > 2:
            self.name = PIXEL_ERROR
        elif self.name == ERROR and task.kind == "yes-or-no" and task.logits.shape[1] > 1:
            self.name = LABEL_ERROR
        return _BUILT_IN[self.metric](task).cpu().double()


def total_figure(sums: torch.Tensor | None) -> float:
    """The figure of a whole set, which must have something to count."""
    if sums is None:
        raise ValueError("There are no images to score.")
    if not sums[1].any():
        raise ValueError("There is nothing to score: every label is ignored, or no class occurs.")
    return figure_of(sums).item()
