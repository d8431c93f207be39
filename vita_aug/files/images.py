"""Reading images from folders as people keep them."""

import functools
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from torchvision.datasets.folder import IMG_EXTENSIONS
from torchvision.transforms.v2 import functional as TF

_JPEG_2000 = ".jp2 .j2k .j2c .jpc .jpf .jpx"
_OTHERS = ".gif .avif .jfif .jpe .mpo .apng .pbm .pnm .pfm .tga .pcx .qoi .dib"
_CAMERA_RAW = ".dng .cr2 .cr3 .nef .arw .orf .raf .rw2"
# Pillow has no decoder of its own for these. They are listed so that none is skipped in silence.
_FOREIGN = frozenset(f".heic .heif .hif .jxl .exr .hdr .dcm {_CAMERA_RAW}".split())
IMAGE_SUFFIXES = _FOREIGN | {*IMG_EXTENSIONS, *_JPEG_2000.split(), *_OTHERS.split()}
CACHE_BYTES = 256 * 2**20
PALE_INK = 200


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def visible_files(folder: str | Path, above: tuple[str, ...] = ()) -> Iterator[os.DirEntry[str]]:
    """Every file at any depth that is not hidden. Links are followed, unless they lead back up."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in list(os.scandir(folder)):
        if not _is_hidden(entry.name):
            yield from visible_files(entry.path, (*above, real)) if entry.is_dir() else [entry]


def _images_in(folder: Path) -> list[Path]:
    files = (Path(entry.path) for entry in visible_files(folder))
    images = {path for path in files if path.suffix.lower() in IMAGE_SUFFIXES}
    if foreign := {path for path in images if path.suffix.lower() in _FOREIGN}:
        # IMG_1.HEIC beside IMG_1.jpg is the same photo.
        converted = {path.with_suffix("") for path in images - foreign}
        images -= {path for path in foreign if path.with_suffix("") in converted}
    return sorted(images)


def _existing(folder: str | Path) -> Path:
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"{folder} is not a folder.")
    return Path(folder)


def find_images(folder: str | Path) -> list[Path]:
    """Every image file at any depth under `folder`, sorted, leaving out hidden files."""
    if not (images := _images_in(_existing(folder))):
        raise ValueError(f"{folder} holds no image (JPEG, PNG, TIFF, WebP and the like).")
    return images


def _numbers_in(names: Iterable[str]) -> dict[str, int]:
    """Each name's number, if that is all they differ in (`class_7`) or they start with it."""
    names = list(names)
    for pattern in (r"()(\d+)(?:[-_. ].*)?", r"(\D*)(\d+)"):
        matches = [match for name in names if (match := re.fullmatch(pattern, name))]
        numbers = {match[0]: int(match[2]) for match in matches}
        if len({*numbers.values()}) == len(names) and len({match[1] for match in matches}) == 1:
            return numbers
    return {}


def _in_order(names: set[str]) -> list[str]:
    numbers = _numbers_in(names)
    return sorted(names, key=numbers.__getitem__ if numbers else None)


def find_classes(folder: str | Path) -> list[str]:
    """The class folders in `folder`, sorted, by number if they are numbered.

    That is an order to train with. For a model that is already trained, use `infer_classes`.
    """
    names = {p.name for p in _existing(folder).iterdir() if p.is_dir() and not _is_hidden(p.name)}
    if not names:
        raise ValueError(f"{folder} has no class folders: expected <class>/<image> inside it.")
    return _in_order(names)


def infer_classes(*folders: str | Path, outputs: int | None = None) -> list[str]:
    """The folder of each of a trained model's `outputs`, if the names leave no doubt about it."""
    names = _in_order({name for folder in folders for name in find_classes(folder)})
    numbers, doubt = list(_numbers_in(names).values()), None
    # Years and WordNet ids are numbers too, but they do not count the classes.
    has_gaps = (
        bool(numbers) and numbers[0] < 1000 and numbers[-1] - min(numbers[0], 1) >= len(names)
    )
    if names != sorted(names):
        early, late = next((a, b) for a, b in zip(sorted(names), names, strict=True) if a != b)
        doubt = f"{early!r} comes before {late!r} as text, as in ImageFolder, but not by number"
    elif outputs not in (None, len(names)):
        doubt = f"it has {len(names)} class folders, and the model has {outputs} classes"
    elif outputs is None and has_gaps:
        doubt = "some numbers are missing, which would shift the labels after them"
    if doubt:
        raise ValueError(
            f"The labels in {folders[0]} are ambiguous: {doubt}. Give the class list: the "
            "folder name of each of the model's outputs, in order."
        )
    return names


def find_labelled_images(
    folder: str | Path, classes: Sequence[str] | None = None
) -> list[tuple[Path, int]]:
    """`(path, label)` for each `folder/<class>/<image>`, with labels indexing `classes`.

    A class whose folder is empty or absent keeps its place. The default is `infer_classes`.
    """
    places: dict[str, list[int]] = {}
    for label, name in enumerate(classes or infer_classes(folder)):
        # macOS stores an accent apart from its letter.
        places.setdefault(unicodedata.normalize("NFC", str(name)), []).append(label)
    samples = []
    for name in find_classes(folder):
        labels = places.get(unicodedata.normalize("NFC", name), [])
        if (paths := _images_in(Path(folder, name))) and len(labels) != 1:
            fault = f"names at the places {labels}" if labels else "lacks"
            raise ValueError(f"{folder} has the class {name!r}, which the class list {fault}.")
        samples += [(path, labels[0]) for path in paths]
    if not samples:
        raise ValueError(f"{folder} holds no image in its class folders.")
    return samples


def _white_level(values: np.ndarray) -> float:
    """What stands for white in integers of 16 or 32 bits, or in floats. No header says so."""
    if not np.isfinite(values).all():
        raise ValueError("it holds NaN or infinity. Replace those values")
    low, high = values.min().item(), values.max().item()
    is_whole = values.dtype.kind != "f" or not (values % 1).any()
    if values.dtype.kind == "f" and low >= -0.25 and (1 / 255 <= high <= 1.25 or low == high == 0):
        return 1  # with room for the overshoot of resampling
    if low >= 0 and high <= 255 and (is_whole or high > 16):
        return 255
    if low >= 0 and high < 2**16 and is_whole:
        if not (values % 257).any():  # widened from 8 bits, however dark
            return 2**16 - 1
        # 10 and 14 bits must be nearly filled, or a dark image of 12 or 16 would be stretched.
        depths = ((10, 0.75), (12, 0), (14, 0.75), (16, 0))
        return next(2**bits - 1 for bits, least in depths if least <= high / 2**bits < 1)
    raise ValueError(
        f"its values run from {low:g} to {high:g}, and it does not say which are black and white. "
        "Rescale it to 8 or 16 unsigned bits, or to floats in [0, 1]"
    )


def _deep_grey_in_8_bits(image: Image.Image, tags: dict[int, object]) -> Image.Image:
    """`convert` would clip the levels, not scale them."""
    values = np.asarray(image)
    bits, is_signed = tags.get(Tag.BitsPerSample), tags.get(Tag.SampleFormat) == (2,)
    if is_signed and bits == (8,):  # Pillow takes these for unsigned
        values = values.view(np.int8)
    white = 4095 if bits == (12,) else _white_level(values)
    if is_signed and bits == (16,):
        white = min(white, 2**15 - 1)
    levels = (values * (255 / white)).round().clip(0, 255).astype(np.uint8)
    is_inverted = tags.get(Tag.PhotometricInterpretation) == 0
    grey = Image.fromarray(255 - levels if is_inverted else levels)
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _on_background(image: Image.Image) -> Image.Image:
    """On white, or on black if what is drawn is so pale that it would vanish."""
    image = image.convert("RGBA")
    values = np.asarray(image)
    darkest, opacity = values[..., :3].min(2), values[..., 3]
    is_pale = opacity.any() and np.average(darkest, weights=opacity.astype("f")) > PALE_INK
    background = Image.new("RGBA", image.size, "black" if is_pale else "white")
    return Image.alpha_composite(background, image)


def _decode(path: Path, enough: int | None) -> Image.Image:
    suffix = path.suffix.lower()
    # Pillow would open a raw file as a TIFF, and give its thumbnail.
    if suffix in _FOREIGN and suffix not in Image.registered_extensions():
        raise ValueError(
            f"Pillow has no decoder for {suffix[1:].upper()}. Save a JPEG or PNG of the same name "
            "beside it"
        )
    with Image.open(path) as stored:
        if enough:
            stored.draft(None, (enough, enough))
        tags = dict(getattr(stored, "tag_v2", {}))
        is_16_bit = any(re.search(r"(RGB.?|LA);16[BLN]", str(tile.args)) for tile in stored.tile)
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith(("I", "F")) or tags.get(Tag.SampleFormat) == (2,):
        image = _deep_grey_in_8_bits(image, tags)
    elif is_16_bit and np.asarray(image)[..., :3].max() < 16:
        raise ValueError(
            "its colours use at most the low 12 of 16 bits, and Pillow reads only the high 8. "
            "Save it with 8 bits a channel"
        )
    return (_on_background(image) if image.has_transparency_data else image).convert("RGB")


def read_image(path: str | Path, enough: int | None = None) -> torch.Tensor:
    """The image at `path`, upright and opaque, as uint8 RGB `(3, H, W)`.

    A large JPEG is decoded at a fraction of its size if that leaves `enough` pixels a side.
    """
    try:
        return TF.pil_to_tensor(_decode(Path(path), enough))
    except UnidentifiedImageError as error:
        raise ValueError(
            f"Cannot read the image {path}: it is damaged, or of a kind that Pillow cannot decode, "
            "such as HEIC, or a TIFF of colour floats, 64-bit floats or many bands."
        ) from error
    except (OSError, SyntaxError, ValueError, RuntimeError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read the image {path}: {str(error).rstrip('.')}.") from error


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
