"""Refusing floats that are not pixels under the stated normalisation."""

import math
from collections import deque

import torch

from .normalization import Normalization

# Bicubic resizing overshoots by 0.45 at the very most, and by far less on average.
MOST_OVERSHOOT = 0.5
MOST_MEAN_OVERSHOOT = 0.05
# Random erasing writes normal noise, but only into normalised batches.
MOST_DEVIATIONS = 8
SAMPLED_PIXELS = 4096


def _summary(images: torch.Tensor) -> torch.Tensor:
    """`(C, 2 + samples)`: each channel's lowest and highest value, and a sample of the others."""
    images = images.detach().flatten(0, -4)
    step = math.isqrt(images[:, 0].numel() // SAMPLED_PIXELS) | 1
    sample = images[:, :, ::step, ::step].transpose(0, 1).flatten(1)
    ends = (images.amin((0, 2, 3))[:, None], images.amax((0, 2, 3))[:, None])
    return torch.cat([*ends, sample], 1).float()


def _on_levels(values: torch.Tensor) -> bool:
    return bool((values * 255 - (values * 255).round()).abs().max() < 1e-3)


def _was_never_normalised(values: torch.Tensor, pixels: torch.Tensor, white: float) -> bool:
    """For `values` within [0, 1], where a bright or flat batch may be after normalising too."""
    if _on_levels(values) and not _on_levels(pixels) and len(values[0].unique()) > 4:
        return True
    fills_unit_range = bool(values[:, 0].max() < 0.05 and values[:, 1].min() > 0.95)
    return fills_unit_range and abs(white - 1) > 0.05


def _judge(summary: torch.Tensor, normalization: Normalization) -> None:
    low, high = (end.item() for end in summary.aminmax())
    mean, std = normalization.mean, normalization.std
    in_unit_range = -1e-3 <= low <= high <= 1 + 1e-3
    if in_unit_range and not mean:
        return
    pixels = normalization.undo(summary[..., None])[..., 0]
    overshoot = (pixels - pixels.clamp(0, 1)).abs_()
    most = MOST_OVERSHOOT + MOST_DEVIATIONS * max(std, default=0)
    if in_unit_range and _was_never_normalised(summary, pixels, (1 - mean[0]) / std[0]):
        remedy = "They look as if they were never normalised: do that, or drop mean= and std=."
    elif overshoot[:, 2:].mean() <= MOST_MEAN_OVERSHOOT and overshoot.max() <= most:
        return
    elif not math.isfinite(high - low):
        remedy = "They hold NaN or infinity: check the steps that come before."
    elif low > -0.2 * high and high > 4:
        remedy = "They look like 0-255: pass them as uint8, or divide them by 255"
        remedy += " and normalise them." if mean else "."
    elif mean:
        remedy = f"They were not normalised with mean={mean}, std={std}: pass theirs."
    else:
        remedy = "They look normalised: pass the mean= and std= that they were normalised with."
    expected = "normalised pixels" if mean else "pixels in [0, 1]"
    raise ValueError(f"Expected {expected}, got floats from {low:.4g} to {high:.4g}. {remedy}")


def _has_floats(images: torch.Tensor) -> bool:
    return images.is_floating_point() and images.numel() > 0 and not images.is_meta


def check_range(images: torch.Tensor, normalization: Normalization) -> None:
    """Checks `(N, ..., C, H, W)` at once, which waits for the device."""
    if _has_floats(images):
        _judge(_summary(images).cpu(), normalization)


class RangeWatch:
    """Checks every batch. On an accelerator the verdict comes at a later call, with no stall."""

    def __init__(self, normalization: Normalization) -> None:
        self.normalization = normalization
        self._arriving: deque[tuple[torch.Event, torch.Tensor]] = deque()

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_arriving": deque()}

    def check(self, images: torch.Tensor) -> None:
        while self._arriving and self._arriving[0][0].query():
            _judge(self._arriving.popleft()[1], self.normalization)
        if images.is_cpu:
            check_range(images, self.normalization)
        elif _has_floats(images):
            summary = _summary(images).to("cpu", non_blocking=True)
            self._arriving.append(
                (torch.accelerator.current_stream(images.device).record_event(), summary)
            )
