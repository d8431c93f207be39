"""Scoring models on the user's images, which are corrupted as they are read."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..edge.labels import IGNORED
from ..edge.normalization import Normalization, Statistic
from ..files.class_lists import Classes
from ..files.classifier import Geometry
from .corruptions import SEVERITIES, TEST_CORRUPTIONS, VALIDATION_CORRUPTIONS
from .image_sets import FileImages, ImageSet, open_images
from .ledger import Models, Selection, check_counts, like_models, open_ledgers
from .metrics import Measure, Metric
from .passes import Pass, Plan
from .report import check_names
from .sets import OwnCorruption
from .subject import Subject

STANDARD = TEST_CORRUPTIONS + VALIDATION_CORRUPTIONS
PHOTO_SIZE = 224


def _geometry(subject: Subject, size: int | None, images: ImageSet) -> Geometry | None:
    if size:
        return Geometry((size, size))
    usual = Geometry((PHOTO_SIZE, PHOTO_SIZE)) if isinstance(images, FileImages) else None
    return subject.classifier.geometry or usual


def _cache_folder(cache: str | Path | None, sets: Sequence[ImageSet]) -> Path | None:
    if cache is None:
        return None
    folder = Path(cache).expanduser().resolve()
    for images in sets:
        if isinstance(images, FileImages) and folder.is_relative_to(
            Path(images.name).expanduser().resolve()
        ):
            raise ValueError(f"The cache {cache} would become a class of {images.name}: move it.")
    return folder


def _check_corruptions(standard: Sequence[str], own: Mapping[str, Any]) -> None:
    if isinstance(standard, str | Mapping) or not all(name in STANDARD for name in standard):
        raise ValueError(
            f"corruptions must list some of {STANDARD}, got {standard!r}. Give your own as "
            "own={name: function or folder}."
        )
    if taken := [name for name in own if name in STANDARD]:
        raise ValueError(f"{taken[0]!r} is a standard corruption. Give yours another name.")
    check_names([*standard, *own])


def corrupt_and_evaluate(
    model: Models,
    images: Any,
    *,
    mean: Statistic = None,
    std: Statistic = None,
    corruptions: Sequence[str] = TEST_CORRUPTIONS,
    own: Mapping[str, Any] | None = None,
    severities: int | Sequence[int] = SEVERITIES,
    sample: int | None = None,
    classes: Classes | None = None,
    metric: Metric = "error",
    multi_label: bool = False,
    ignore_index: int = IGNORED,
    size: int | None = None,
    seed: int = 0,
    cache: str | Path | None = None,
    batch_size: int = 128,
    workers: int | None = None,
) -> Any:
    """Scores `model` on your own images, clean and corrupted. Needs the `corruptions` extra.

    Returns a `Report`. For a dict of models, which then share the corrupted images, it returns a
    dict of reports. What is not listed here is as in `evaluate`.

    Args:
        images: A folder of `<class>/<image>`, or a map-style dataset of `(image, label)`.
            Tensors, and images that come with masks, are never resized.
        own: Corruptions by name. Each is `function(pixels)` or `function(pixels, severity)`, on
            floats `(1, C, H, W)` in [0, 1], or a folder or dataset of real photos.
        metric: Also "mean_iou", for masks.
        size: The side to crop to. The default is a `Classifier`'s own, or else 224 for a folder.
        cache: A folder that keeps the standard corruptions for later runs.
        workers: Processes that corrupt. The default is one for each core, if the work repays it.
    """
    own = own or {}
    _check_corruptions(corruptions, own)
    check_counts(batch_size, workers)
    selection = Selection.of(severities, sample, seed)
    with ExitStack() as stack:
        ledgers = open_ledgers(model, mean, std, Measure(metric, multi_label, ignore_index), stack)
        # A dataset's normalisation can be undone only if all the models agree on what it is.
        usual, *others = {ledger.subject.victim.normalization for ledger in ledgers}
        applied = Normalization() if others else usual
        clean = open_images(images, applied)
        real = {name: open_images(v, applied) for name, v in own.items() if not callable(v)}
        functions = [OwnCorruption(name, v) for name, v in own.items() if callable(v)]
        kept = _cache_folder(cache, [clean, *real.values()])
        plan = Plan(
            clean, corruptions, functions, real, selection, classes, batch_size, workers, kept
        )

        passes: dict[object, Pass] = {}
        for ledger in ledgers:
            subject = ledger.subject
            geometry = _geometry(subject, size, clean)
            subject.try_on(image := clean.first(geometry))
            fresh = Pass(plan, geometry, subject.channels, image.shape[1:])
            passes.setdefault((geometry, subject.channels), fresh).join(ledger)
        reports = {
            id(ledger): report
            for each in passes.values()
            for ledger, report in zip(each.ledgers, each.run(), strict=True)
        }
    return like_models(model, [reports[id(ledger)] for ledger in ledgers])
