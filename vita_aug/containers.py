"""Finding the images and labels in a user's batch, and putting new ones in their place."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image

IMAGE_KEYS = ("image", "images", "pixel_values", "img", "input", "inputs", "x")
LABEL_KEYS = ("label", "labels", "target", "targets", "y")
SPATIAL_KEYS = frozenset(
    name + plural
    for name in ("box", "bbox", "bounding_box", "mask", "mask_label", "keypoint", "segmentation")
    for plural in ("", "s", "es")
)


@dataclass
class Contents:
    images: torch.Tensor
    labels: torch.Tensor | None
    rebuild: Callable[[torch.Tensor], Any]
    """The user's structure around new images. For several blocks of them, labels are repeated."""


def _is_tv_tensor(value: object) -> bool:
    # By name, because importing torchvision would double the time to import this package.
    return any(kind.__name__ == "TVTensor" for kind in type(value).__mro__)


def _refuse_spatial(value: object, where: str) -> None:
    name = ""
    if isinstance(value, Mapping):
        name = next((repr(key) for key in value if key in SPATIAL_KEYS), "")
        for item in () if name else value.values():
            _refuse_spatial(item, where)
    elif isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, int | float | str):
                _refuse_spatial(item, where)
    elif _is_tv_tensor(value) and type(value).__name__ != "Image":
        name = type(value).__name__
    if name:
        raise TypeError(
            f"Got {name} in {where}. Boxes, masks, keypoints and videos are not supported: the "
            "images are warped, and these would not follow. Pass images and class labels only."
        )


def _open_image(image: object) -> tuple[torch.Tensor, Callable[[torch.Tensor], Any]]:
    if isinstance(image, Image.Image):
        from torchvision.transforms.v2 import functional as TF

        if image.mode not in ("L", "RGB"):
            raise ValueError(f"Got a PIL image in mode {image.mode}: use image.convert('RGB').")
        return TF.pil_to_tensor(image), TF.to_pil_image
    if not isinstance(image, torch.Tensor):
        raise TypeError(
            f"Expected the images as a tensor or a PIL image, got {type(image).__name__}. "
            "Convert an array with torch.from_numpy, and collate a list of samples first."
        )
    if _is_tv_tensor(image):
        kind = type(image)
        return image.as_subclass(torch.Tensor), lambda new: new.as_subclass(kind)
    return image, lambda new: new


def _open_labels(labels: Any, images: torch.Tensor) -> torch.Tensor | None:
    """Labels with a row for each image, or None if what stands there is not numbers."""
    if isinstance(labels, Image.Image):
        raise TypeError("Got a second image or a mask where the labels belong.")
    try:
        rows = torch.as_tensor(labels)
    except TypeError, ValueError, RuntimeError:
        return None
    if images.ndim == 3:
        rows = rows[None]
    if images.ndim in (3, 4):
        count = len(images) if images.ndim == 4 else 1
        if rows.ndim not in (1, 2) or len(rows) != count:
            raise ValueError(
                f"Expected labels of shape (N,) or (N, classes) for images of shape "
                f"{tuple(images.shape)}, got {tuple(rows.shape)}. Masks, boxes and further "
                "images are not supported."
            )
    return rows


def as_given(inputs: tuple[Any, ...]) -> Any:
    """What a call's arguments come back as: one alone, or several as a tuple."""
    return inputs[0] if len(inputs) == 1 else inputs


def open_batch(inputs: tuple[Any, ...]) -> Contents:
    """Opens the arguments of a call: `(x)`, `(x, y, ...)`, `((x, y, ...))` or `({...})`."""
    if not inputs:
        raise TypeError("Expected images, (images, labels) or a dict of them, got no argument.")
    batch = as_given(inputs)
    _refuse_spatial(batch, "the batch")
    image_key: Any
    label_key: Any
    if isinstance(batch, Mapping):
        image_keys = [key for key in IMAGE_KEYS if key in batch]
        if len(image_keys) != 1:
            raise ValueError(
                f"Expected the images under exactly one of the keys {IMAGE_KEYS}, "
                f"got the keys {list(batch)}."
            )
        image_key, label_key = image_keys[0], next((k for k in LABEL_KEYS if k in batch), None)
    elif isinstance(batch, list | tuple) and batch:
        image_key, label_key = 0, 1 if len(batch) > 1 else None
    else:
        images, wrap = _open_image(batch)
        return Contents(images, None, wrap)

    images, wrap = _open_image(batch[image_key])
    labels = None if label_key is None else _open_labels(batch[label_key], images)

    def rebuild(new_images: torch.Tensor) -> Any:
        items: Any = copy.copy(batch) if isinstance(batch, Mapping) else list(batch)
        items[image_key] = wrap(new_images)
        if label_key is not None and len(new_images) > len(images):
            if labels is None:
                raise TypeError(f"Cannot repeat labels of type {type(batch[label_key]).__name__}.")
            items[label_key] = torch.cat([labels] * (len(new_images) // len(images)))
        if isinstance(batch, Mapping):
            return items
        return getattr(type(batch), "_make", type(batch))(items)

    return Contents(images, labels, rebuild)
