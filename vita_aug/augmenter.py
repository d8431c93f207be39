"""The edge that every transform shares: checks, conversion, randomness and saved state."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import nn
from torch.utils.data import get_worker_info

from .attacks.victim import Victim
from .containers import Contents, open_batch
from .curriculum import Curriculum
from .normalization import Normalization, Statistic
from .pixels import check_images
from .randomness import Stream

# Reading a value stalls an accelerator, and a wrong range shows in the first batches.
RANGE_CHECKS = 8


class Augmenter(nn.Module):
    """Its state is plain tensors in `state_dict()`, and a checkpoint without them still loads."""

    def __init__(
        self,
        model: nn.Module | None,
        mean: Statistic,
        std: Statistic,
        seed: int | None,
        curriculum: Curriculum | None,
    ) -> None:
        super().__init__()
        if not isinstance(curriculum, Curriculum | None):
            raise TypeError(f"curriculum must be a vita_aug.Curriculum, got {curriculum!r}.")
        self.normalization, self.curriculum = Normalization.of(mean, std), curriculum
        self._victim = None if model is None else Victim(model, self.normalization, fast=True)
        self._stream = Stream(seed)
        self._range_checks_left = RANGE_CHECKS

    @property
    def _level(self) -> float:
        return self.curriculum.level if self.curriculum else 1.0

    def _open(self, inputs: tuple[Any, ...]) -> Contents:
        """The checked contents of a call, with a single image as a batch of one."""
        contents = open_batch(inputs)
        check_images(contents.images, self.normalization)
        if contents.images.ndim == 4:
            return contents

        def rebuild(new: torch.Tensor) -> Any:
            if len(new) > 1:
                raise ValueError("Several copies need a batch, got one image. Call it on batches.")
            return contents.rebuild(new[0])

        return Contents(contents.images[None], contents.labels, rebuild)

    def _check(self, images: torch.Tensor) -> None:
        if get_worker_info() and (self._victim or images.device.type != "cpu"):
            raise RuntimeError(
                "A DataLoader worker can use neither the live model nor a GPU. Move the transform "
                "into the training loop, or call it on CPU batches and without model=."
            )
        readable = images.is_floating_point() and images.numel() and not images.is_meta
        if self._range_checks_left and readable:
            self.normalization.check_range(images)
            self._range_checks_left -= 1

    @contextmanager
    def _working_on(self, images: torch.Tensor) -> Iterator[None]:
        """Checks `images`, and shields the work from the caller's autograd and autocast modes."""
        self._check(images)
        with ExitStack() as modes:
            if torch.is_inference_mode_enabled():  # state made in it could not be updated later
                modes.enter_context(torch.inference_mode(False))
            modes.enter_context(torch.no_grad())
            if torch.amp.is_autocast_available(images.device.type):
                modes.enter_context(torch.autocast(images.device.type, enabled=False))
            yield

    def _stateful_parts(self) -> dict[str, Any]:
        """Objects with `state()` and `restore(state)`, by the prefix of their keys."""
        parts = {"random.": self._stream, "curriculum.": self.curriculum}
        return {prefix: part for prefix, part in parts.items() if part}

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name, part in self._stateful_parts().items():
            destination.update({prefix + name + key: value for key, value in part.state().items()})

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        for name, part in self._stateful_parts().items():
            start = prefix + name
            keys = [key for key in state_dict if key.startswith(start)]
            part.restore({key.removeprefix(start): state_dict.pop(key) for key in keys})
        super()._load_from_state_dict(state_dict, prefix, *args)

    def extra_repr(self) -> str:
        settings = {
            "model": self._victim and type(self._victim.model).__name__,
            "mean": self.normalization.mean or None,
            "std": self.normalization.std or None,
            "seed": self._stream.seed,
            **({"curriculum": self.curriculum} if self.curriculum else {}),
        }
        return ", ".join(f"{name}={value}" for name, value in settings.items())
