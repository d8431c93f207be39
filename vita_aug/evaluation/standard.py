"""Making the standard corruptions, the same way on every run.

This module and `blurs` are sent to workers by value, so that those need not import torch.
"""

import hashlib
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from . import blurs

SMALLEST_SIDE = 32


def seed_of(corruption: str, severity: int | None, index: int, seed: int) -> int:
    return zlib.crc32(f"{corruption} {severity} {index}".encode(), seed)


@contextmanager
def numpy_seeded(seed: int) -> Iterator[None]:
    callers_state = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(callers_state)


def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it stops handing smaller ones back to the system.

    Faulting their pages in again takes a third of a small model's time on a CPU.
    """
    np.empty(31 * 2**20, np.uint8)


def missing_extra(error: ImportError) -> ImportError:
    return ImportError(
        "Corrupting your own images needs the 'corruptions' extra of vita_aug "
        "(pip install imagecorruptions-imaug loky). If libGL is missing, also run pip install "
        f"--force-reinstall --no-deps opencv-python-headless. Cause: {error}"
    )


def corrupt(
    image: np.ndarray,
    name: str,
    severity: int,
    index: int,
    seed: int,
    layers: blurs.Layers | None = None,
) -> np.ndarray:
    """One of the standard corruptions of uint8 `(C, H, W)`, which is image `index` of its set."""
    try:
        import imagecorruptions
    except ImportError as error:
        raise missing_extra(error) from error

    channels, height, width = image.shape
    if channels not in (1, 3):
        raise ValueError(f"The standard corruptions need 1 or 3 channels, got {image.shape}.")
    array = np.broadcast_to(image, (3, height, width)).transpose(1, 2, 0)
    lacking = [(0, max(SMALLEST_SIDE - side, 0)) for side in (height, width)]
    array = np.ascontiguousarray(np.pad(array, [*lacking, (0, 0)], "symmetric"))
    seed = seed_of(name, severity, index, seed)
    if name == "glass_blur":
        array = blurs.glass_blur(array, severity, seed)
    elif name == "zoom_blur":
        array = blurs.zoom_blur(array, severity, {} if layers is None else layers)
    else:
        options = {"seed": seed} if name == "impulse_noise" else {}  # it has its own generator
        with numpy_seeded(seed):
            array = imagecorruptions.corrupt(array, severity, name, **options)
    return array.transpose(2, 0, 1)[:channels, :height, :width]


def _checked(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4)


@dataclass(frozen=True)
class Job:
    """A few images under one corruption."""

    images: np.ndarray
    rows: list[int]
    corruption: str
    severities: list[int]
    seed: int
    cache: Path | None
    makers: bytes
    """Changes with any code that the corrupted pixels depend on."""

    def run(self) -> np.ndarray:
        """uint8 `(severities, images, C, H, W)`."""
        reuse_freed_memory()
        make = self._cached if self.cache else self._made
        return np.stack([make(*each) for each in zip(self.images, self.rows, strict=True)], 1)

    def _made(self, image: np.ndarray, row: int) -> np.ndarray:
        name, seed = self.corruption, self.seed
        layers: blurs.Layers = {}
        return np.stack([corrupt(image, name, each, row, seed, layers) for each in self.severities])

    def _cached(self, image: np.ndarray, row: int) -> np.ndarray:
        """A file is named after all that went into it, so none is ever stale."""
        assert self.cache
        settings = repr((image.shape, row, self.corruption, self.severities, self.seed)).encode()
        key = hashlib.sha256(self.makers + settings + image.tobytes()).hexdigest()
        path = self.cache / key[:2] / f"{key[2:40]}.pixels"
        kept = path.read_bytes() if path.exists() else b""
        if len(kept) == len(self.severities) * image.size + 4 and _checked(kept[:-4]) == kept:
            return np.frombuffer(kept[:-4], np.uint8).reshape(-1, *image.shape)
        made = self._made(image, row)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as unfinished:
            unfinished.write(_checked(made.tobytes()))
        os.replace(unfinished.name, path)
        return made
