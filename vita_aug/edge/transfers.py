"""Host numbers on a device. A plain copy to a GPU would wait for all the work queued on it."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch


def send(values: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Does not wait on CUDA. Elsewhere it does, because `values` might be freed too early."""
    if device.type == "cuda" and values.is_cpu:
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)


def made_once[**Key, Tensors](make: Callable[Key, Tensors]) -> Callable[Key, Tensors]:
    """Keeps what `make` returns for each key. Never write to it."""
    # Outside inference mode, or no later attack could differentiate through it.
    kept: Callable[..., Tensors] = lru_cache(maxsize=256)(torch.inference_mode(False)(make))

    def get(*key: Key.args, **named: Key.kwargs) -> Tensors:
        return (make if torch.compiler.is_compiling() else kept)(*key, **named)

    return get


@made_once
def constant(values: tuple[Any, ...], device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    return torch.tensor(values, dtype=dtype, device=device)
