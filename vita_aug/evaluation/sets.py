"""Corrupting tensors one at a time, with the user's function or a standard corruption."""

import inspect
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from .standard import corrupt, numpy_seeded, seed_of


@dataclass(frozen=True)
class OwnCorruption:
    """The user's `function(pixels)` or `function(pixels, severity)`."""

    name: str
    function: Callable[..., Any]

    @property
    def has_severities(self) -> bool:
        target = getattr(self.function, "forward", self.function)
        if inspect.isbuiltin(target):
            return False
        parameters = list(inspect.signature(target).parameters.values())[1:2]
        return any(
            each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
            and (each.default is each.empty or each.name == "severity")
            for each in parameters
        )

    def apply(
        self, image: torch.Tensor, severity: int | None, index: int, seed: int
    ) -> torch.Tensor:
        seed, callers_state = seed_of(self.name, severity, index, seed), random.getstate()
        with torch.random.fork_rng(devices=[]), numpy_seeded(seed):
            torch.default_generator.manual_seed(seed)
            random.seed(seed)
            try:
                made = self.function(image[None] / 255, *([severity] if severity else []))
            finally:
                random.setstate(callers_state)
        return self._in_8_bits(made, image.shape)

    def _in_8_bits(self, made: Any, shape: torch.Size) -> torch.Tensor:
        made = torch.tensor(made.copy()) if isinstance(made, np.ndarray) else made
        if not torch.is_tensor(made) or made.shape not in (shape, (1, *shape)):
            got = tuple(made.shape) if torch.is_tensor(made) else type(made).__name__
            raise ValueError(
                f"The corruption {self.name!r} must return a tensor of the shape that it was "
                f"given, {(1, *shape)}; got {got}."
            )
        made = made.detach().cpu().reshape(shape)
        if made.dtype == torch.uint8:
            return made
        # Added noise may overshoot widely, but does not move the mean that far.
        if not -1 < (level := made.float().mean()) < 4:
            raise ValueError(
                f"The corruption {self.name!r} must return pixels in [0, 1], but their mean is "
                f"{level:.4g}."
            )
        return made.float().clamp(0, 1).mul(255).round().byte()


@dataclass
class Corrupted(Dataset):
    """`clean`, a dataset of `(uint8 tensor, label)`, under one standard corruption."""

    clean: Any
    corruption: str
    severity: int
    seed: int = 0

    def __len__(self) -> int:
        return len(self.clean)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        image, label = self.clean[index]
        if getattr(image, "dtype", None) != torch.uint8 or image.ndim != 3:
            got = f"{image.dtype} {tuple(image.shape)}" if torch.is_tensor(image) else type(image)
            raise ValueError(f"Expected images as uint8 tensors (C, H, W), got {got}.")
        array = corrupt(image.numpy(), self.corruption, self.severity, index, self.seed)
        return torch.tensor(array), label
