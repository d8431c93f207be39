"""Labelled images from files, arrays or a dataset, read a few at a time."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch.utils.data import IterableDataset, Subset
from torchvision.datasets.folder import ImageFolder, default_loader
from torchvision.transforms.v2 import functional as TF

from ..edge.normalization import Normalization
from ..edge.pixels import check_images, to_pixels
from ..edge.ranges import check_range
from ..files.classifier import Geometry
from ..files.images import find_classes, find_labelled_images, read_image, read_square

IMAGE_KEYS = ("image", "img", "pixel_values")
LABEL_KEYS = ("label", "labels", "target", "mask")
LOOKED_AT = 16


class Part(NamedTuple):
    rows: list[int]
    images: torch.Tensor
    """uint8 `(N, C, H, W)`."""
    labels: torch.Tensor
    content: bytes
    """What tells these images from others, whatever model they were prepared for."""


class _Item(NamedTuple):
    row: int
    image: torch.Tensor
    label: torch.Tensor
    content: bytes


@dataclass(frozen=True)
class Reading:
    geometry: Geometry | None = None
    most_images: int = 1
    most_pixels: int = 2**31
    threads: int = 0


def _in_parts(items: Iterable[_Item], reading: Reading) -> Iterator[Part]:
    for (shape, _), alike in groupby(items, lambda item: (item.image.shape, item.label.shape)):
        count = min(reading.most_images, max(reading.most_pixels // shape[1:].numel(), 1))
        for few in batched(alike, count, strict=False):
            rows, images, labels, contents = zip(*few, strict=True)
            yield Part(list(rows), torch.stack(images), torch.stack(labels), b"".join(contents))


class ImageSet(ABC):
    name: str
    classes: Sequence[str] | None
    """What each label stands for, if that is known."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def parts(self, rows: Sequence[int], reading: Reading) -> Iterator[Part]: ...

    def first(self, geometry: Geometry | None = None) -> torch.Tensor:
        (part,) = self.parts([0], Reading(geometry))
        return part.images[0]


@dataclass
class FileImages(ImageSet):
    name: str
    classes: Sequence[str]
    samples: Sequence[tuple[Any, int]]
    folders: Sequence[Path] = ()
    """Where the classes were found, unless an ImageFolder has settled their order."""

    @classmethod
    def in_folder(cls, folder: str | Path) -> FileImages:
        path = Path(folder).expanduser()
        classes = find_classes(path)
        return cls(str(folder), classes, find_labelled_images(path, classes), [path])

    def __len__(self) -> int:
        return len(self.samples)

    def parts(self, rows: Sequence[int], reading: Reading) -> Iterator[Part]:
        geometry = reading.geometry

        def read(row: int) -> _Item:
            path, label = self.samples[row]
            if geometry is None:
                image = read_image(path)
            elif geometry.crop:
                image = geometry.crop(TF.to_pil_image(read_image(path)))
            else:
                image = read_square(path, geometry.size[0])
            content = hashlib.sha256(Path(path).read_bytes()).digest()
            return _Item(row, image, torch.tensor(label), content)

        if not reading.threads:
            yield from _in_parts(map(read, rows), reading)
            return
        with ThreadPoolExecutor(reading.threads) as pool:  # Pillow decodes without the GIL
            ahead = reading.most_images + reading.threads
            yield from _in_parts(pool.map(read, rows, buffersize=ahead), reading)


@dataclass
class ArrayImages(ImageSet):
    name: str
    images: np.ndarray
    """uint8 `(N, H, W, C)`."""
    labels: np.ndarray
    highest_label: int
    classes: None = None

    def __len__(self) -> int:
        return len(self.images)

    def parts(self, rows: Sequence[int], reading: Reading) -> Iterator[Part]:
        for few in map(list, batched(rows, reading.most_images, strict=False)):
            images, labels = np.asarray(self.images[few]), torch.tensor(self.labels[few])
            yield Part(few, torch.from_numpy(images).permute(0, 3, 1, 2), labels, images.tobytes())


def _image_and_label(item: Any) -> tuple[Any, torch.Tensor]:
    if isinstance(item, Mapping):
        found = ([item[key] for key in keys if key in item] for keys in (IMAGE_KEYS, LABEL_KEYS))
        item = [each[0] for each in found if each]
    if not isinstance(item, tuple | list) or len(item) < 2:
        raise ValueError(
            "Expected the dataset's items as (image, label), or as a dict with one key of "
            f"{IMAGE_KEYS} and one of {LABEL_KEYS}."
        )
    image, label = item[:2]
    try:
        label = torch.as_tensor(np.array(label) if isinstance(label, Image.Image) else label)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"Expected labels as numbers or masks, got {label!r:.80}.") from error
    if isinstance(image, np.ndarray):
        image = torch.tensor(np.ascontiguousarray(np.atleast_3d(image)))
        image = image.permute(2, 0, 1) if image.shape[2] <= 4 else image
    if not isinstance(image, Image.Image) and getattr(image, "ndim", 0) != 3:
        got = tuple(image.shape) if torch.is_tensor(image) else type(image).__name__
        raise ValueError(f"Expected the dataset's images as PIL images or (C, H, W), got {got}.")
    return image, label.as_subclass(torch.Tensor).cpu()


@dataclass
class DatasetImages(ImageSet):
    """Read in the caller's own thread, so the dataset need not be picklable or thread-safe."""

    dataset: Any
    normalization: Normalization
    """The model's, which the dataset may have applied already."""
    name: str = field(init=False)
    classes: Sequence[str] | None = field(init=False)
    was_cropped: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        whole = self.dataset
        while isinstance(whole, Subset):
            whole = whole.dataset
        self.name, names = type(whole).__name__, getattr(whole, "classes", None)
        is_named = isinstance(names, list | tuple) and all(isinstance(n, str) for n in names)
        has_one_each = _image_and_label(self.dataset[0])[1].numel() == 1
        is_changed = getattr(whole, "target_transform", None)
        self.classes = names if is_named and has_one_each and not is_changed else None

    def __len__(self) -> int:
        return len(self.dataset)

    @cached_property
    def _applied(self) -> Normalization:
        """Judged on several images, because one normalised image may lie within [0, 1]."""
        for row in range(0, len(self), -(-len(self) // LOOKED_AT)):
            image, _ = _image_and_label(self.dataset[row])
            if not torch.is_tensor(image) or not image.is_floating_point():
                break
            try:
                check_range(image[None], Normalization())
            except ValueError:
                return self.normalization
        return Normalization()

    def _in_8_bits(self, image: torch.Tensor) -> torch.Tensor:
        image = image.detach().as_subclass(torch.Tensor).cpu()
        check_images(image, Normalization())
        if image.dtype == torch.uint8:
            return image
        if not self._applied.mean or image.min() < 0 or image.max() > 1:
            check_range(image[None], self._applied)
        return to_pixels(image, self._applied).mul(255).round().byte()

    def _read(self, row: int, geometry: Geometry | None) -> _Item:
        given, label = _image_and_label(self.dataset[row])
        if is_pil := isinstance(given, Image.Image):
            given = _opaque_8_bits(given)
        image = self._in_8_bits(TF.pil_to_tensor(given) if is_pil else given)
        content = hashlib.sha256(image.contiguous().numpy().data).digest()
        if is_pil and geometry and label.ndim < 2:  # a mask would no longer line up
            self.was_cropped = True
            if geometry.crop:
                image = geometry.crop(given.convert("RGB"))
            else:
                image = TF.resize(TF.center_crop(image, [min(given.size)]), list(geometry.size))
        return _Item(row, image, label, content)

    def parts(self, rows: Sequence[int], reading: Reading) -> Iterator[Part]:
        return _in_parts((self._read(row, reading.geometry) for row in rows), reading)


def _opaque_8_bits(image: Image.Image) -> Image.Image:
    is_clear = image.has_transparency_data and np.asarray(image.convert("RGBA"))[..., 3].min() < 255
    if is_clear or image.mode.startswith(("I", "F")):
        raise ValueError(
            f"The dataset gives a PIL image of mode {image.mode}, transparent or of over 8 bits. "
            "Pass its folder instead, or have it give tensors in [0, 1]."
        )
    return image if image.mode == "L" else image.convert("RGB")


def open_images(images: Any, normalization: Normalization) -> ImageSet:
    """From a folder of `<class>/<image>`, or a map-style dataset."""
    if isinstance(images, str | Path):
        return FileImages.in_folder(images)
    is_plain = type(images) is ImageFolder and not (images.transform or images.target_transform)
    if is_plain and images.loader is default_loader:
        return FileImages(str(images.root), images.classes, images.samples)
    if isinstance(images, IterableDataset) or not hasattr(images, "__getitem__"):
        raise ValueError(
            f"Expected a folder or a map-style dataset, got a {type(images).__name__}. For a "
            "DataLoader, pass its .dataset."
        )
    if not len(images):
        raise ValueError("There are no images to score.")
    return DatasetImages(images, normalization)


class Checksum:
    """Of images and their labels, whatever the batches and however the classes are numbered."""

    def __init__(self) -> None:
        self._images, self._labels = hashlib.sha256(), hashlib.sha256()
        self._numbers: dict[int, int] = {}

    def add(self, part: Part) -> None:
        labels = part.labels
        if labels.numel() == len(labels) and not labels.is_floating_point():
            numbers = self._numbers
            labels = torch.tensor(
                [numbers.setdefault(n, len(numbers)) for n in labels.flatten().tolist()]
            )
        self._images.update(part.content)
        self._labels.update(labels.float().contiguous().numpy().data)

    def __str__(self) -> str:
        return self._images.hexdigest()[:12] + self._labels.hexdigest()[:4]
