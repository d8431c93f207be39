"""Between a user's image tensor and the float32 `(N, C, H, W)` in [0, 1] used inside."""

import torch

from .normalization import Normalization

FLOAT_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def check_images(images: torch.Tensor, normalization: Normalization) -> None:
    """Refuses a wrong shape or dtype, without reading any value."""
    shape = tuple(images.shape)
    if len(shape) not in (3, 4) or 0 in shape[-2:]:
        raise ValueError(
            f"Expected images of shape (N, C, H, W) or (C, H, W), got {shape}. "
            "Add a missing axis with unsqueeze, or merge extra ones with flatten."
        )
    if shape[-3] not in (1, 3):
        if shape[-1] in (1, 3):
            remedy = "The channels seem to come last: pass images.movedim(-1, -3)."
        elif len(shape) == 3:
            remedy = "If this is a batch of grey images, pass images.unsqueeze(1)."
        else:
            remedy = "Convert them to grey or RGB."
        raise ValueError(
            f"Expected 1 or 3 channels in (N, C, H, W), got {shape[-3]} in shape {shape}. {remedy}"
        )
    if images.dtype != torch.uint8 and images.dtype not in FLOAT_DTYPES:
        raise TypeError(
            f"Expected uint8 or floating-point images, got {images.dtype}. "
            "Convert them to uint8 in 0-255, or to floats in [0, 1]."
        )
    normalization.check_channels(shape[-3])


def to_pixels(images: torch.Tensor, normalization: Normalization) -> torch.Tensor:
    """A new contiguous tensor. uint8 is never taken to be normalised."""
    is_uint8 = images.dtype == torch.uint8
    pixels = images.to(torch.float32).contiguous()
    return pixels.div_(255) if is_uint8 else normalization.undo(pixels).clamp(0, 1)


def from_pixels_(
    pixels: torch.Tensor, like: torch.Tensor, normalization: Normalization
) -> torch.Tensor:
    """`pixels` in the dtype, normalisation and memory format of `like`. May overwrite them."""
    values = (
        pixels.mul_(255).round_()
        if like.dtype == torch.uint8
        else normalization.apply(pixels, in_place=True)
    )
    is_channels_last = like.stride(1) == 1 and not like.is_contiguous()
    layout = torch.channels_last if is_channels_last else torch.contiguous_format
    return values.to(like.dtype, memory_format=layout)
