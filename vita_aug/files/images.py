"""Reading images from folders as people keep them."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from PIL import Image, ImageOps
from torchvision.datasets.folder import IMG_EXTENSIONS
from torchvision.transforms.v2 import functional as TF

IMAGE_SUFFIXES = frozenset((*IMG_EXTENSIONS, ".gif", ".avif", ".jfif"))
CACHE_BYTES = 256 * 2**20


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def visible_files(folder: str | Path, above: tuple[str, ...] = ()) -> Iterator[os.DirEntry[str]]:
    """Every file at any depth that is not hidden. Links are followed, unless they lead back up."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in list(os.scandir(folder)):
        if not _is_hidden(entry.name):
            yield from visible_files(entry.path, (*above, real)) if entry.is_dir() else [entry]


def find_images(folder: str | Path) -> list[Path]:
    """Every image file at any depth under `folder`, sorted, leaving out hidden files."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder} is not a folder.")
    found = (Path(entry.path) for entry in visible_files(folder))
    images = sorted(path for path in found if path.suffix.lower() in IMAGE_SUFFIXES)
    if not images:
        raise ValueError(f"{folder} holds no image ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    return images


def find_classes(folder: str | Path) -> list[str]:
    """The sorted names of the class folders in `folder`. A name's position is its label."""
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder} is not a folder.")
    names = sorted(p.name for p in Path(folder).iterdir() if p.is_dir() and not _is_hidden(p.name))
    if not names:
        raise ValueError(f"{folder} has no class folders: expected <class>/<image> inside it.")
    return names


def find_labelled_images(
    folder: str | Path, classes: list[str] | None = None
) -> list[tuple[Path, int]]:
    """`(path, label)` for each `folder/<class>/<image>`, with labels indexing `classes`."""
    present = find_classes(folder)
    labels = {name: label for label, name in enumerate(classes or present)}
    if unknown := [name for name in present if name not in labels]:
        raise ValueError(f"{folder} has classes that the classifier lacks: {unknown[:5]}.")
    return [(path, labels[name]) for name in present for path in find_images(Path(folder, name))]


def read_image(path: str | Path, enough: int | None = None) -> torch.Tensor:
    """The image at `path`, upright, as uint8 RGB `(3, H, W)`.

    A large JPEG is decoded at a fraction of its size if that leaves `enough` pixels a side.
    """
    try:
        with Image.open(path) as stored:
            if enough:
                stored.draft(None, (enough, enough))
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I;16"):  # convert() would clip 16-bit grey to white
                image = image.convert("I").point(lambda level: level / 257)
            return TF.pil_to_tensor(image.convert("RGB"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read the image {path}: {error}") from error


def read_square(path: str | Path, size: int) -> torch.Tensor:
    """The largest centred square of an image, resized to `size`."""
    image = read_image(path, enough=2 * size)
    return TF.resize(TF.center_crop(image, [min(image.shape[1:])]), [size, size])


class SquareImages(Sequence[torch.Tensor]):
    """Images read from disk as they are indexed. The most recent ones stay in memory."""

    def __init__(self, paths: list[Path], size: int) -> None:
        self.paths, self.size = paths, size
        self._read = functools.lru_cache(CACHE_BYTES // (3 * size**2))(read_square)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:  # type: ignore[override]
        return self._read(self.paths[index], self.size)
