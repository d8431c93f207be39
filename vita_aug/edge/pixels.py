"""Between a user's image tensor and the float32 in [0, 1] used inside."""

import torch

from .normalization import Normalization

FLOAT_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
type White = float | torch.Tensor


def check_images(images: torch.Tensor, normalization: Normalization) -> None:
    """Refuses a wrong shape or dtype, without reading any value."""
    shape = tuple(images.shape)
    if len(shape) not in (3, 4) or 0 in shape[-3:]:
        remedy = "Add a missing axis with unsqueeze."
        if len(shape) > 4:
            remedy = "For clips, pass tv_tensors.Video(clips), with the axes (N, T, C, H, W)."
        raise ValueError(
            f"Expected images of shape (N, C, H, W) or (C, H, W), got {shape}. {remedy}"
        )
    if shape[-1] in (1, 3, 4) and min(shape[-3:-1]) > 4:
        raise ValueError(
            f"Expected images of shape (N, C, H, W), got {shape}. "
            "The channels seem to come last: pass images.movedim(-1, -3)."
        )
    if images.dtype not in (torch.uint8, torch.uint16, *FLOAT_DTYPES):
        raise TypeError(
            f"Expected uint8, uint16 or floating-point images, got {images.dtype}. "
            "Convert them to one of those, with floats in [0, 1]."
        )
    normalization.check_channels(shape[-3])


def full_scale(dtype: torch.dtype) -> float:
    return 1 if dtype.is_floating_point else torch.iinfo(dtype).max


def white_of(images: torch.Tensor) -> White:
    """The value of white. uint16 often holds 10 to 14 bits, which the full scale would drown."""
    if images.dtype != torch.uint16 or not images.numel():
        return full_scale(images.dtype)
    return (images.int().amax().clamp(min=255) + 1).log2().ceil().exp2() - 1


def to_pixels(
    images: torch.Tensor, normalization: Normalization, white: White | None = None
) -> torch.Tensor:
    """A new contiguous tensor. Integers are never taken to be normalised."""
    pixels = images.to(torch.float32, memory_format=torch.contiguous_format).contiguous()
    if images.is_floating_point():
        return normalization.undo(pixels).clamp(0, 1)
    return pixels.div_(full_scale(images.dtype) if white is None else white)


def from_pixels_(
    pixels: torch.Tensor,
    like: torch.Tensor,
    normalization: Normalization,
    white: White | None = None,
) -> torch.Tensor:
    """`pixels` in the dtype, normalisation and memory format of `like`. May overwrite them."""
    if like.is_floating_point():
        values = normalization.apply(pixels, in_place=True)
    else:
        values = pixels.mul_(full_scale(like.dtype) if white is None else white).round_()
    is_channels_last = like.ndim == 4 and like.stride(1) == 1 and not like.is_contiguous()
    layout = torch.channels_last if is_channels_last else torch.contiguous_format
    return values.to(like.dtype, memory_format=layout)
