"""What is measured on each image, and how those tallies make one figure.

A tally is `(images, 2, parts)`: an amount, and what it is out of. The figure sums both over the
images, divides, and averages the parts. An error rate has one part, and mean IoU one a class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch

from ..edge.labels import Labels, Task

type Metric = Literal["error", "mean_iou"] | Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

ERROR = "error"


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


_BUILT_IN = {ERROR: _mistakes, "mean_iou": _overlaps}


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


@dataclass(frozen=True)
class Measure:
    """A metric, ready to tally batches."""

    metric: Metric = ERROR

    def __post_init__(self) -> None:
        if not callable(self.metric) and self.metric not in _BUILT_IN:
            raise ValueError(
                f"metric must be a function or one of {list(_BUILT_IN)}, got {self.metric!r}."
            )

    def tally(self, logits: torch.Tensor, labels: Labels) -> torch.Tensor:
        assert isinstance(self.metric, str)
        task = labels.meet(logits)
        _check_classes(task, labels)
        return _BUILT_IN[self.metric](task).cpu().double()
