"""Finding the images and labels in a user's batch, and putting new ones in their place."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image

from .labels import Labels
from .normalization import Normalization
from .pixels import check_images

IMAGE_KEYS = ("image", "images", "pixel_values", "img", "input", "inputs", "x", "video")
LABEL_KEYS = ("label", "labels", "target", "targets", "y", "mask", "masks")
SPATIAL_KEYS = frozenset(
    name + plural
    for name in ("box", "bbox", "bounding_box", "mask", "mask_label", "keypoint", "segmentation")
    for plural in ("", "s", "es")
)

type Images = torch.Tensor | list[torch.Tensor]
"""A batch `(N, C, H, W)`, clips `(N, T, C, H, W)`, or a list of `(C, H, W)` of any sizes."""


@dataclass
class Contents:
    images: Images
    labels: Labels | None
    others: dict[Any, Any]
    """The rest of the batch, by key or position."""
    has_places: bool
    """Whether anything beside the images says where things are in them."""
    label_key: Any
    """Where labels stand, even if they are not numbers. None if there are none."""
    rebuild: Callable[[Any], Any]
    """The user's structure around new images. For several blocks of them, labels are repeated."""

    @property
    def pins_pixels(self) -> bool:
        """Whether a pixel that moved would leave its label behind."""
        return self.has_places or (self.labels is not None and self.labels.could_be_places)


def _tv_kind(value: object) -> str:
    # By name, because importing torchvision would double the time to import this package.
    names = [kind.__name__ for kind in type(value).__mro__]
    return names[names.index("TVTensor") - 1] if "TVTensor" in names else ""


def _has_places(value: object, batch_axes: int) -> bool:
    if isinstance(value, Mapping):
        return any(key in SPATIAL_KEYS or _has_places(value[key], batch_axes) for key in value)
    if isinstance(value, list | tuple):  # its items may each be one image's
        return any(
            _has_places(item, 0) for item in value if not isinstance(item, int | float | str)
        )
    if isinstance(value, torch.Tensor | np.ndarray):
        return bool(_tv_kind(value)) or value.ndim - batch_axes >= 2
    return isinstance(value, Image.Image)


def _is_one_image(value: object) -> bool:
    is_tensor = isinstance(value, torch.Tensor) and value.ndim == 3
    return isinstance(value, Image.Image) or (is_tensor and _tv_kind(value) in ("", "Image"))


def _open_pil(image: Image.Image) -> tuple[torch.Tensor, Callable[[torch.Tensor], Any]]:
    is_deep = image.mode.startswith("I;16")
    if not is_deep and image.mode not in ("L", "RGB"):
        remedy = "use image.convert('RGB')"
        if image.mode in ("I", "F"):
            remedy = "pass its values as a uint16 tensor, or as floats in [0, 1]"
        elif image.has_transparency_data:
            remedy = "lay it over a background with Image.alpha_composite, then convert('RGB')"
        raise ValueError(f"Got a PIL image in mode {image.mode}: {remedy}.")
    array = np.atleast_3d(np.array(image, np.uint16 if is_deep else np.uint8))

    def close(new: torch.Tensor) -> Image.Image:
        return Image.fromarray(new.permute(1, 2, 0).squeeze(2).numpy())

    return torch.from_numpy(array).permute(2, 0, 1), close


def _open_images(
    given: Any, normalization: Normalization
) -> tuple[Images, bool, Callable[[Any], Any]]:
    """The checked images, whether they came as several, and the way back."""
    if isinstance(given, list | tuple) and all(map(_is_one_image, given)):
        opened: list[Any] = [_open_images(image, normalization) for image in given]
        if len({(images.shape[1], images.dtype, images.device) for images, _, _ in opened}) > 1:
            raise ValueError("The images in the list differ in channels, dtype or device.")

        def close_each(new: list[torch.Tensor]) -> Any:
            return type(given)(close(x[None]) for (*_, close), x in zip(opened, new, strict=True))

        return [images[0] for images, _, _ in opened], True, close_each
    kind, wrap = _tv_kind(given), lambda new: new
    if isinstance(given, Image.Image):
        images, wrap = _open_pil(given)
    elif isinstance(given, torch.Tensor) and kind in ("", "Image", "Video"):
        images = given.as_subclass(torch.Tensor) if kind else given
        wrap = (lambda new: new.as_subclass(type(given))) if kind else wrap
    else:
        raise TypeError(
            f"Expected the images first, as tensors or PIL images, got {type(given).__name__}. "
            "Convert an array with torch.from_numpy, and collate a list of samples first."
        )
    is_video = kind == "Video" and images.ndim == 5
    check_images(images.flatten(0, 1) if is_video else images, normalization)
    if images.ndim == (5 if kind == "Video" else 4):
        return images, True, wrap

    def close_one(new: torch.Tensor) -> Any:
        if len(new) > 1:
            raise ValueError("Several copies need a batch, got one image. Call it on batches.")
        return wrap(new[0])

    return images[None], False, close_one


def _open_labels(labels: Any, images: Images, is_batch: bool) -> torch.Tensor | None:
    """Labels with a row for each image, or None if what stands there is something else."""
    if _tv_kind(labels) in ("BoundingBoxes", "KeyPoints"):
        return None
    try:
        rows = torch.as_tensor(labels).as_subclass(torch.Tensor)
    except TypeError, ValueError, RuntimeError:
        return None
    if is_batch:
        if rows.shape[:1] != (len(images),):
            raise ValueError(
                f"Expected labels with a row for each of {len(images)} images, "
                f"got {tuple(rows.shape)}."
            )
        return rows
    shape = tuple(images[0].shape)
    if len(shape) == 3 and shape[0] not in (1, 3) and rows.shape == shape[:1] and rows.max() > 1:
        raise ValueError(
            f"Got images of shape {shape} with a label for each channel. "
            "If this is a batch of grey images, pass images.unsqueeze(1)."
        )
    return rows[None]


def as_given(inputs: tuple[Any, ...]) -> Any:
    """What a call's arguments come back as: one alone, or several as a tuple."""
    return inputs[0] if len(inputs) == 1 else inputs


def _is_list_of_images(batch: Any) -> bool:
    if not isinstance(batch, list) or not all(map(_is_one_image, batch)):
        return False
    if len(batch) != 2:
        return True
    first, second = (
        (item.size, item.mode)
        if isinstance(item, Image.Image)
        else (item.shape[1:], item.dtype, len(item))
        for item in batch
    )
    if first == second:
        raise ValueError(
            "A list of two images of one size could be an image and its target. Pass those as two "
            "arguments, or stack two images into a batch."
        )
    return first[0] != second[0]


def _entries(batch: Any) -> tuple[dict[Any, Any], Any, Any]:
    """A structure's entries, and the keys of its images and its labels."""
    if not isinstance(batch, Mapping):
        return dict(enumerate(batch)), 0, 1 if len(batch) > 1 else None
    image_keys = [key for key in IMAGE_KEYS if key in batch]
    if len(image_keys) != 1:
        raise ValueError(
            f"Expected the images under exactly one of the keys {IMAGE_KEYS}, "
            f"got the keys {list(batch)}."
        )
    return dict(batch), image_keys[0], next((key for key in LABEL_KEYS if key in batch), None)


def open_batch(
    inputs: tuple[Any, ...], normalization: Normalization, multi_label: bool = False
) -> Contents:
    """Opens the arguments of a call: `(x)`, `(x, y, ...)`, `((x, y, ...))` or `({...})`."""
    if not inputs:
        raise TypeError("Expected images, (images, labels) or a dict of them, got no argument.")
    batch = as_given(inputs)
    if not isinstance(batch, Mapping | list | tuple) or not batch or _is_list_of_images(batch):
        images, _, close = _open_images(batch, normalization)
        return Contents(images, None, {}, False, None, close)

    others, image_key, label_key = _entries(batch)
    images, is_batch, close = _open_images(others.pop(image_key), normalization)
    has_places, labels = _has_places(others, int(is_batch)), None
    if label_key in others and not isinstance(images, list):
        labels = _open_labels(others[label_key], images, is_batch)
    elif label_key in others:  # each image has targets of its own shape
        has_places = has_places or not all(np.ndim(each) == 0 for each in others[label_key])
    if labels is not None:
        del others[label_key]

    def rebuild(new_images: Images) -> Any:
        items: Any = copy.copy(batch) if isinstance(batch, Mapping) else list(batch)
        items[image_key] = close(new_images)
        if len(new_images) > len(images):
            if label_key in others:
                raise TypeError(f"Cannot repeat labels of type {type(batch[label_key]).__name__}.")
            if labels is not None:
                items[label_key] = torch.cat([labels] * (len(new_images) // len(images)))
        if isinstance(batch, Mapping):
            return items
        return getattr(type(batch), "_make", type(batch))(items)

    wrapped = None if labels is None else Labels(labels, multi_label)
    return Contents(images, wrapped, others, has_places, label_key, rebuild)
