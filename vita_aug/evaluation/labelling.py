"""Matching the labels of a set of images to the outputs of a model."""

from dataclasses import dataclass

import torch

from ..files.class_lists import Classes, ClassList
from ..files.images import infer_classes
from .image_sets import ArrayImages, FileImages, ImageSet
from .subject import Subject

REMEDY = (
    "Pass classes= (--classes): the name of each output, a mapping from names to outputs, "
    "'imagenet' for WordNet ids, or 'numbers' if each class is the number of its output."
)
LEAST_CHANCE = 0.05


def _mismatch(subject: Subject, what: str, count: int) -> ValueError:
    return ValueError(
        f"The model has {subject.classes} outputs, but {what} has {count} classes. {REMEDY}"
    )


def _check_numbered(images: ArrayImages, subject: Subject) -> None:
    """A few images may lack the last classes by chance, but many do not."""
    count = images.highest_label + 1
    if count > subject.classes or (count / subject.classes) ** len(images) < LEAST_CHANCE:
        raise _mismatch(subject, images.name, count)


def _usual_classes(images: ImageSet, subject: Subject) -> ClassList | None:
    """None if the labels are the outputs' numbers already."""
    if isinstance(images, ArrayImages) and not callable(subject.measure.metric):
        _check_numbered(images, subject)
    if images.classes is None:
        return None
    saved = subject.classifier.classes
    if saved and (named := ClassList.of(saved)).has_all(images.classes):
        return named
    if isinstance(images, FileImages) and images.folders:
        try:
            return ClassList.of(infer_classes(*images.folders, outputs=subject.classes))
        except ValueError as error:
            if len(images.classes) != subject.classes:
                raise _mismatch(subject, images.name, len(images.classes)) from error
            raise ValueError(f"{error} {REMEDY}") from error
    if len(images.classes) != subject.classes:
        raise _mismatch(subject, images.name, len(images.classes))
    return ClassList.of(images.classes) if len({*images.classes}) == subject.classes else None


@dataclass(frozen=True)
class Labelling:
    classes: ClassList | None
    ignore_index: int

    @classmethod
    def of(cls, images: ImageSet, subject: Subject, classes: Classes | None) -> Labelling:
        chosen = _usual_classes(images, subject) if classes is None else ClassList.of(classes)
        if chosen and chosen.length not in (None, subject.classes):
            raise _mismatch(subject, "the class list", chosen.length or 0)
        return cls(chosen, subject.measure.ignore_index).checked_on(images)

    def checked_on(self, images: ImageSet) -> Labelling:
        """Names a class that is not listed now, rather than hours into the run."""
        if isinstance(images, FileImages):
            self.outputs(images, torch.tensor(sorted({label for _, label in images.samples})))
        return self

    def outputs(self, images: ImageSet, labels: torch.Tensor) -> torch.Tensor:
        if self.classes is None or labels.numel() > len(labels) or (labels != labels.long()).any():
            return labels
        names = images.classes or ()
        outputs = [
            label
            if label == self.ignore_index
            else self.classes.output_of(names[label] if 0 <= label < len(names) else str(label))
            for label in labels.long().flatten().tolist()
        ]
        return torch.tensor(outputs).view_as(labels)
