"""Corrupted test sets, streamed from disk or made as they are read."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from ..files.images import find_labelled_images, read_image, read_square
from .corruptions import SEVERITIES

Batches = Iterable[Sequence[torch.Tensor]]
"""uint8 images `(N, 3, H, W)` with their labels."""

WHERE_TO_GET = (
    "Download and unpack CIFAR-10-C from https://zenodo.org/records/2535967, "
    "CIFAR-100-C from https://zenodo.org/records/3555552 or ImageNet-C from "
    "https://zenodo.org/records/2235448."
)


@dataclass
class Block:
    """The images of one corruption at one severity."""

    corruption: str
    images: int
    batches: Batches


def _incomplete(folder: Path, problem: str) -> ValueError:
    return ValueError(f"The corruption set in {folder} is incomplete: {problem}. {WHERE_TO_GET}")


def _open_array(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise _incomplete(path.parent, f"{path.name} is cut short or damaged") from error


def _array_batches(
    images: np.ndarray, labels: np.ndarray, size: int
) -> Iterator[list[torch.Tensor]]:
    for start in range(0, len(images), size):
        rows = slice(start, start + size)
        yield [torch.tensor(images[rows]).permute(0, 3, 1, 2), torch.tensor(labels[rows]).long()]


def array_blocks(folder: Path, corruptions: Sequence[str], batch_size: int) -> list[Block]:
    """CIFAR-10-C and CIFAR-100-C: `<corruption>.npy` holds five consecutive severities."""
    files = [f"{name}.npy" for name in ("labels", *corruptions)]
    if missing := [name for name in files if not (folder / name).is_file()]:
        raise _incomplete(folder, f"it lacks {', '.join(missing)}")
    labels, *arrays = (_open_array(folder / name) for name in files)
    if labels.ndim != 1 or not len(labels) or len(labels) % len(SEVERITIES):
        raise _incomplete(folder, f"labels.npy has shape {labels.shape}, not five equal blocks")
    blocks = []
    for name, images in zip(corruptions, arrays, strict=True):
        if images.dtype != np.uint8 or images.shape[:1] + images.shape[3:] != (len(labels), 3):
            raise _incomplete(
                folder,
                f"{name}.npy is {images.dtype} {images.shape}, not uint8 ({len(labels)}, H, W, 3)",
            )
        for part in zip(np.split(images, 5), np.split(labels, 5), strict=True):
            blocks.append(Block(name, len(part[0]), _array_batches(*part, batch_size)))
    return blocks


@dataclass
class ImageFiles(Dataset):
    samples: list[tuple[Path, int]]
    size: int | None = None

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self.samples[index]
        return read_square(path, self.size) if self.size else read_image(path), label


def _folder_batches(
    folder: Path, classes: list[str], batch_size: int, workers: int
) -> Iterator[list[torch.Tensor]]:
    # Listed again when its turn comes: ImageNet-C's 3.75M paths would take gigabytes.
    files = ImageFiles(find_labelled_images(folder, classes))
    yield from DataLoader(files, batch_size, num_workers=workers, generator=torch.Generator())


def folder_blocks(
    folder: Path, corruptions: Sequence[str], classes: list[str], batch_size: int, workers: int
) -> list[Block]:
    """ImageNet-C: `<corruption>/<severity>/<class>/<image>`, already at the model's size."""
    parts = [(name, folder / name / str(level)) for name in corruptions for level in SEVERITIES]
    if missing := {name: None for name, path in parts if not path.is_dir()}:
        raise _incomplete(folder, f"it lacks some or all severities of {', '.join(missing)}")
    counts = [len(find_labelled_images(path, classes)) for _, path in parts]
    if min(counts) < max(counts):
        short = parts[counts.index(min(counts))][1].relative_to(folder)
        raise _incomplete(folder, f"{short} has {min(counts)} images, and others {max(counts)}")
    return [
        Block(name, counts[0], _folder_batches(path, classes, batch_size, workers))
        for name, path in parts
    ]


@dataclass
class Corrupted(Dataset):
    """`clean` under one corruption, the same on every run."""

    clean: Any
    corruption: str
    severity: int

    def __len__(self) -> int:
        return len(self.clean)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        try:
            from imagecorruptions import corrupt
        except ImportError as error:
            raise ImportError(
                "Corrupting your own images needs the 'corruptions' extra of vita_aug "
                "(pip install imagecorruptions-imaug). If libGL is missing, also run pip install "
                f"--force-reinstall --no-deps opencv-python-headless. Cause: {error}"
            ) from error

        image, label = self.clean[index]
        if (
            getattr(image, "dtype", None) != torch.uint8
            or image.ndim != 3
            or len(image) not in (1, 3)
        ):
            got = f"{image.dtype} {tuple(image.shape)}" if torch.is_tensor(image) else type(image)
            raise ValueError(
                f"Expected the dataset's images as uint8 tensors (C, H, W), got {got}."
            )
        if min(image.shape[1:]) < 32:
            raise ValueError(f"Corruptions need 32 pixels a side, got {tuple(image.shape[1:])}.")
        array = image.expand(3, -1, -1).permute(1, 2, 0).contiguous().numpy()
        seed = zlib.crc32(f"{self.corruption} {self.severity} {index}".encode())
        # These two draw from generators of their own.
        options = {"seed": seed} if self.corruption in ("impulse_noise", "glass_blur") else {}
        callers_state = np.random.get_state()
        np.random.seed(seed)
        try:
            array = corrupt(array, self.severity, self.corruption, **options)
        finally:
            np.random.set_state(callers_state)
        return torch.tensor(array).permute(2, 0, 1)[: len(image)], label
