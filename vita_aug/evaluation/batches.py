"""Scoring a model on batches that the user makes."""

from collections.abc import Iterable, Iterator, Sequence

import torch

from ..edge.labels import IGNORED
from ..edge.normalization import Normalization, Statistic
from ..edge.pixels import check_images, to_pixels
from ..edge.ranges import check_range
from .metrics import Measure, total_figure
from .subject import Model, Subject

type Batches = Iterable[Sequence[torch.Tensor]]


def pixels_and_labels(
    subject: Subject, batches: Batches
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Each batch, checked, as floats in [0, 1] on the model's device."""
    normalization = subject.victim.normalization
    for batch in batches:
        if not isinstance(batch, Sequence) or len(batch) != 2 or not torch.is_tensor(batch[0]):
            raise ValueError(f"Expected batches of (images, labels), got a {type(batch).__name__}.")
        images, labels = batch[0], torch.as_tensor(batch[1])
        check_images(images, normalization)
        if images.ndim != 4 or labels.shape[:1] != images.shape[:1]:
            raise ValueError(
                f"Expected images (N, C, H, W) with a label each, got {tuple(images.shape)} and "
                f"labels of shape {tuple(labels.shape)}. Put a dataset in a DataLoader."
            )
        try:
            check_range(images, Normalization())
        except ValueError as error:
            error.args = (f"{error} To score them, leave Normalize out of your transform.",)
            raise
        if len(images):
            pixels = to_pixels(images.to(subject.device, non_blocking=True), Normalization())
            yield pixels, labels.to(subject.device, copy=True)


def _figure(subject: Subject, batches: Batches, classes: int | None = None) -> float:
    sums = None
    with subject.borrowed():
        for pixels, labels in pixels_and_labels(subject, batches):
            logits = subject.victim.logits(pixels)
            outputs = logits.shape[1] if logits.ndim > 1 else 1
            if classes not in (None, outputs, max(outputs, 2)):
                raise ValueError(f"The model has {outputs} outputs, but classes={classes}.")
            tally = subject.measure.tally(logits, labels).sum(0)
            sums = tally if sums is None else sums + tally
    return total_figure(sums)


def error_rate(
    model: Model,
    batches: Batches,
    *,
    mean: Statistic = None,
    std: Statistic = None,
    classes: int | None = None,
    multi_label: bool = False,
    ignore_index: int = IGNORED,
) -> float:
    """The top-1 error in %, on `(images, labels)` batches of uint8 or of floats in [0, 1].

    With masks it is the share of wrong pixels, and with several labels an image the share of wrong
    labels. The model stays on its device, and is left in the mode that it was in. If given,
    `classes` is how many it must have.
    """
    measure = Measure("error", multi_label, ignore_index)
    return _figure(Subject(model, mean, std, measure), batches, classes)


def mean_iou(
    model: Model,
    batches: Batches,
    *,
    ignore_index: int = IGNORED,
    mean: Statistic = None,
    std: Statistic = None,
    multi_label: bool = False,
) -> float:
    """The intersection over union in %, summed over `(images, masks)` and averaged over classes."""
    measure = Measure("mean_iou", multi_label, ignore_index)
    return _figure(Subject(model, mean, std, measure), batches)
