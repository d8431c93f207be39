"""Scoring a model on clean and corrupted images."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader
from tqdm.auto import tqdm

from ..attacks.victim import Victim
from ..edge.labels import IGNORED, Labels
from ..edge.normalization import Normalization, Statistic
from ..edge.pixels import check_images, to_pixels
from ..edge.ranges import check_range
from ..files.images import find_classes, find_labelled_images
from ..precision import device_of
from . import sets
from .corruptions import SEVERITIES, TEST_CORRUPTIONS, VALIDATION_CORRUPTIONS
from .metrics import Measure, figure_of
from .report import Report


def error_rate(
    model: nn.Module,
    batches: sets.Batches,
    *,
    mean: Statistic = None,
    std: Statistic = None,
    classes: int | None = None,
) -> float:
    """The top-1 error in %, on `(images, labels)` batches of uint8 or of floats in [0, 1].

    The model stays on its device, and is left in the mode that it was in. If given, `classes` is
    how many logits it must have.
    """
    victim = Victim(model, Normalization.of(mean, std))
    device = device_of(model)
    wrong, total = torch.zeros((), dtype=torch.long, device=device), 0
    with victim.borrowed(device):
        for images, labels in batches:
            check_images(images, victim.normalization)
            pixels = images.to(device, non_blocking=True)
            if images.dtype == torch.uint8:
                pixels = pixels / 255
            elif not total:
                check_range(pixels, Normalization())
            logits = victim.logits(pixels)
            if labels.max() >= logits.shape[1] or classes not in (None, logits.shape[1]):
                raise ValueError(
                    f"The model has {logits.shape[1]} outputs, but the images have "
                    f"{classes or f'at least {labels.max() + 1}'} classes. For folders, pass "
                    "classes=, the folder name of each of the model's outputs."
                )
            wrong += ((logits.argmax(1) != labels.to(device)) | logits.isnan().any(1)).sum()
            total += len(labels)
    if not total:
        raise ValueError("There are no images to score.")
    return 100 * wrong.item() / total


def mean_iou(
    model: nn.Module,
    batches: sets.Batches,
    *,
    ignore_index: int = IGNORED,
    mean: Statistic = None,
    std: Statistic = None,
) -> float:
    """The intersection over union in %, summed over `(images, masks)` and averaged over classes."""
    victim, device = Victim(model, Normalization.of(mean, std)), device_of(model)
    tallies = []
    with victim.borrowed(device):
        for images, masks in batches:
            logits = victim.logits(to_pixels(images.to(device), Normalization()))
            tallies.append(Measure("mean_iou").tally(logits, Labels(masks, False, ignore_index)))
    return figure_of(torch.cat(tallies).sum(0)).item()


def _errors(model: nn.Module, blocks: list[sets.Block], **options: Any) -> dict[str, list[float]]:
    def counted(batches: sets.Batches) -> sets.Batches:
        for batch in batches:
            yield batch
            progress.update(len(batch[0]))

    errors: dict[str, list[float]] = {}
    with tqdm(total=sum(block.images for block in blocks), unit="image", leave=False) as progress:
        for block in blocks:
            progress.set_description(block.corruption, refresh=False)
            error = error_rate(model, counted(block.batches), **options)
            errors.setdefault(block.corruption, []).append(error)
    return errors


def _check_names(corruptions: Sequence[str]) -> None:
    known = TEST_CORRUPTIONS + VALIDATION_CORRUPTIONS
    if not corruptions or len(set(corruptions) & set(known)) < len(corruptions):
        raise ValueError(f"corruptions must list some of {known}, once each; got {corruptions!r}.")


def evaluate(
    model: nn.Module,
    folder: str | Path,
    *,
    mean: Statistic = None,
    std: Statistic = None,
    corruptions: Sequence[str] = TEST_CORRUPTIONS,
    classes: list[str] | None = None,
    batch_size: int = 128,
    workers: int = 0,
) -> Report:
    """Scores `model` on the CIFAR-10-C, CIFAR-100-C or ImageNet-C in `folder`.

    `mean` and `std` are the normalisation that the model expects; without them it gets [0, 1].
    For ImageNet-C, `classes` is the folder name of each output, by default the sorted names.
    """
    _check_names(corruptions)
    folder = Path(folder).expanduser()
    if any(folder.glob("*.npy")):
        blocks = sets.array_blocks(folder, corruptions, batch_size)
        return Report(_errors(model, blocks, mean=mean, std=std))
    examples = [path for name in corruptions for path in (folder / name).glob("[1-5]")]
    if not examples:
        raise FileNotFoundError(
            f"No corruption set in {folder}: expected {corruptions[0]}.npy, or "
            f"{corruptions[0]}/1/<class>/<image>. {sets.WHERE_TO_GET}"
        )
    classes = classes or sorted({name for path in examples for name in find_classes(path)})
    blocks = sets.folder_blocks(folder, corruptions, classes, batch_size, workers)
    errors = _errors(model, blocks, mean=mean, std=std, classes=len(classes))
    return Report(errors, relative_to_alexnet=set(corruptions) <= set(TEST_CORRUPTIONS))


def corrupt_and_evaluate(
    model: nn.Module,
    images: Any,
    *,
    mean: Statistic = None,
    std: Statistic = None,
    corruptions: Sequence[str] = TEST_CORRUPTIONS,
    classes: list[str] | None = None,
    size: int = 224,
    batch_size: int = 128,
    workers: int = 0,
) -> Report:
    """Scores `model` on your own images, clean and corrupted. Needs the `corruptions` extra.

    `images` is a folder of `<class>/<image>`, which are resized and cropped to `size`, or a
    dataset of `(uint8 tensor, label)`, which is used as it is. The rest is as in `evaluate`.
    """
    _check_names(corruptions)
    if isinstance(images, str | Path):
        classes = classes or find_classes(images)
        images = sets.ImageFiles(find_labelled_images(images, classes), size)

    def load(dataset: Any) -> DataLoader:
        return DataLoader(dataset, batch_size, num_workers=workers, generator=torch.Generator())

    blocks = [
        sets.Block(name, len(images), load(sets.Corrupted(images, name, severity)))
        for name in corruptions
        for severity in SEVERITIES
    ]
    options: dict[str, Any] = {"mean": mean, "std": std, "classes": classes and len(classes)}
    errors = _errors(model, blocks, **options)
    return Report(errors, clean=error_rate(model, load(images), **options))
