"""Host numbers on a device. A plain copy to a GPU would wait for all the work queued on it."""

from functools import lru_cache
from typing import Any

import torch


def send(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Does not wait on CUDA. Elsewhere it does, because `values` might be freed too early."""
    if device.type == "cuda" and values.is_cpu:
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)


@lru_cache(maxsize=256)
def _kept(values: tuple[Any, ...], device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    with torch.inference_mode(False):  # or no later attack could differentiate through it
        return torch.tensor(values, dtype=dtype, device=device)


def constant(values: tuple[Any, ...], device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    """A tensor that is copied to its device only once. Never write to it."""
    if torch.compiler.is_compiling():
        return torch.tensor(values, dtype=dtype, device=device)
    return _kept(values, device, dtype)
