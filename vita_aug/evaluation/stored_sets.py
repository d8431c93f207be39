"""Corruption sets on disk, in the layouts of CIFAR-10-C and ImageNet-C."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .corruptions import IMAGENET_CLASSES_CHECKSUM, SEVERITIES
from .image_sets import ArrayImages, FileImages, ImageSet

type Blocks = Callable[[str, int], ImageSet]
"""Opens the images of one corruption at one severity."""

WHERE_TO_GET = (
    "Download and unpack CIFAR-10-C from https://zenodo.org/records/2535967, "
    "CIFAR-100-C from https://zenodo.org/records/3555552 or ImageNet-C from "
    "https://zenodo.org/records/2235448."
)


def _incomplete(folder: Path, problem: str) -> ValueError:
    return ValueError(f"The corruption set in {folder} is incomplete: {problem}. {WHERE_TO_GET}")


def _open_array(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise _incomplete(path.parent, f"{path.name} is cut short or damaged") from error


def _array_blocks(folder: Path, corruptions: Sequence[str]) -> Blocks:
    """`<corruption>.npy` holds five consecutive severities."""
    files = [f"{name}.npy" for name in ("labels", *corruptions)]
    if missing := [name for name in files if not (folder / name).is_file()]:
        raise _incomplete(folder, f"it lacks {', '.join(missing)}")
    labels, blocks = _open_array(folder / "labels.npy"), len(SEVERITIES)
    if labels.shape[1:] not in ((), (1,)) or not labels.size or labels.size % blocks:
        raise _incomplete(folder, f"labels.npy has shape {labels.shape}, not five equal blocks")
    if labels.dtype.kind not in "biuf" or (labels != labels.astype(np.int64)).any():
        raise ValueError(f"{folder / 'labels.npy'} must hold whole numbers: a class an image.")
    labels = labels.astype(np.int64).reshape(blocks, -1)
    for name in files[1:]:
        images = _open_array(folder / name)
        shape = images.shape
        is_shaped = shape[:1] == (labels.size,) and shape[3:] in ((), (1,), (3,)) and len(shape) > 2
        if images.dtype != np.uint8 or not is_shaped:
            raise _incomplete(
                folder, f"{name} is {images.dtype} {shape}, not uint8 ({labels.size}, H, W, 3)"
            )

    def block(name: str, severity: int) -> ImageSet:
        # Mapped anew each time, so that the pages already read are let go.
        images = np.split(_open_array(folder / f"{name}.npy"), blocks)[severity - 1]
        images = images if images.ndim == 4 else images[..., None]
        return ArrayImages(str(folder), images, labels[severity - 1], int(labels.max()))

    return block


def _folder_blocks(folder: Path, corruptions: Sequence[str], severities: Sequence[int]) -> Blocks:
    """`<corruption>/<severity>/<class>/<image>`."""
    paths = [folder / name / str(level) for name in corruptions for level in severities]
    if not any(path.is_dir() for path in paths):
        raise FileNotFoundError(
            f"No corruption set in {folder}: expected {corruptions[0]}.npy, or "
            f"{corruptions[0]}/{severities[0]}/<class>/<image>. For clean images, use "
            f"corrupt_and_evaluate (--corrupt). {WHERE_TO_GET}"
        )
    if missing := {path.parent.name: None for path in paths if not path.is_dir()}:
        raise _incomplete(folder, f"it lacks some or all severities of {', '.join(missing)}")
    counts = [len(FileImages.in_folder(path)) for path in paths]
    if min(counts) < max(counts):
        short = paths[counts.index(min(counts))].relative_to(folder)
        raise _incomplete(folder, f"{short} has {min(counts)} images, and others {max(counts)}")

    def block(name: str, severity: int) -> ImageSet:
        # Listed again when its turn comes: ImageNet-C's 3.75M paths would take gigabytes.
        images = FileImages.in_folder(folder / name / str(severity))
        return replace(images, name=str(folder), folders=paths)

    return block


def open_blocks(folder: Path, corruptions: Sequence[str], severities: Sequence[int]) -> Blocks:
    has_folders = (folder / corruptions[0]).is_dir()
    if (folder / "labels.npy").exists() or (any(folder.glob("*.npy")) and not has_folders):
        return _array_blocks(folder, corruptions)
    return _folder_blocks(folder, corruptions, severities)


def is_imagenet_c(block: ImageSet) -> bool:
    """Whether it has ImageNet's validation images, of each of the 1,000 classes."""
    if not isinstance(block, FileImages):
        return False
    classes = sorted({block.classes[label] for _, label in block.samples})
    return zlib.crc32(" ".join(classes).encode()) == IMAGENET_CLASSES_CHECKSUM and all(
        path.name.startswith("ILSVRC2012_val_") for path, _ in block.samples
    )
