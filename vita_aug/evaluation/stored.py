"""Scoring models on a corruption set that is already on disk."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..edge.normalization import Statistic
from ..files.class_lists import Classes
from ..files.classifier import Geometry
from .corruptions import SEVERITIES, TEST_CORRUPTIONS
from .image_sets import Checksum, Reading
from .labelling import Labelling
from .ledger import Models, Selection, check_counts, like_models, open_ledgers
from .metrics import ERROR, Measure, Metric
from .report import check_names
from .stored_sets import is_imagenet_c, open_blocks
from .subject import Subject


def _resizing(subject: Subject, size: int | None, shape: Sequence[int]) -> Geometry | None:
    """These images were cropped before they were corrupted, so they are at most resized."""
    own = subject.classifier.geometry
    wanted = (size, size) if size else own.size if own and not own.is_assumed else None
    if wanted is None or wanted == tuple(shape):
        return None
    return Geometry(wanted, own.interpolation if own else "bilinear", "the whole image")


def evaluate(
    model: Models,
    folder: str | Path,
    *,
    mean: Statistic = None,
    std: Statistic = None,
    corruptions: Sequence[str] = TEST_CORRUPTIONS,
    severities: int | Sequence[int] = SEVERITIES,
    sample: int | None = None,
    classes: Classes | None = None,
    metric: Metric = "error",
    size: int | None = None,
    seed: int = 0,
    batch_size: int = 128,
    workers: int | None = None,
) -> Any:
    """Scores `model` on the set in `folder`, which is laid out as CIFAR-10-C or ImageNet-C is.

    Returns a `Report`, or for a dict of models a dict of reports.

    Args:
        mean: With `std`, the normalisation that the model expects. Without them a `Classifier`
            gets its own, and a plain module gets [0, 1].
        sample: How many images of each corruption and severity to score, drawn by `seed`.
        classes: The class name of each output, a mapping from names to outputs, a file of either,
            "imagenet" or "numbers". It is needed unless the sorted names leave no doubt.
        metric: "error", or a function of `(logits, labels)` that gives a value for each image.
        size: The side to resize to. By default only a `Classifier` that knows its size does.
        workers: Threads that decode images. The default is one for each core.
    """
    if not isinstance(folder, str | os.PathLike):
        raise ValueError(
            f"evaluate takes the folder of a corruption set, got a {type(folder).__name__}. "
            "For a dataset of clean images, use corrupt_and_evaluate."
        )
    check_names(corruptions)
    check_counts(batch_size, workers)
    selection = Selection.of(severities, sample, seed)
    blocks = open_blocks(Path(folder).expanduser(), corruptions, selection.severities)
    first = blocks(corruptions[0], selection.severities[0])
    threads = os.process_cpu_count() or 1 if workers is None else workers
    reading, rows = Reading(None, batch_size, threads=threads), selection.rows(len(first))
    checksums = {name: Checksum() for name in corruptions}
    total = len(rows) * len(corruptions) * len(selection.severities)
    with ExitStack() as stack:
        ledgers = open_ledgers(model, mean, std, Measure(metric), stack)
        subjects, image = [ledger.subject for ledger in ledgers], first.first()
        for subject in subjects:
            subject.resizing = _resizing(subject, size, image.shape[1:])
            subject.try_on(image)
        labellings = [Labelling.of(first, subject, classes) for subject in subjects]
        progress = stack.enter_context(tqdm(total=total, unit="image", leave=False))
        for name in corruptions:
            progress.set_description(name, refresh=False)
            for severity in selection.severities:
                block = blocks(name, severity)
                for part in block.parts(rows, reading):
                    checksums[name].add(part)
                    for ledger, labelling in zip(ledgers, labellings, strict=True):
                        labels = labelling.outputs(block, part.labels)
                        tallies = ledger.subject.tally(part.images, labels, batch_size)
                        ledger.add(name, severity, len(rows), tallies)
                    progress.update(len(part.rows))

    data = selection.record(str(folder), len(first))
    data["checksums"] = {name: str(checksum) for name, checksum in checksums.items()}
    # AlexNet's errors are known for the test corruptions, as means over all five severities.
    is_known = set(corruptions) <= set(TEST_CORRUPTIONS) and selection.severities == [*SEVERITIES]
    reports = []
    for ledger in ledgers:
        record = {**ledger.subject.record(ledger.subject.resizing), "data": data}
        reports.append(ledger.report(selection, record))
        reports[-1].relative_to_alexnet = is_known and metric == ERROR and is_imagenet_c(first)
    return like_models(model, reports)
