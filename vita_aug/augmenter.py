"""The edge that every transform shares: checks, conversion, randomness and saved state."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import nn
from torch.utils.data import get_worker_info

from .attacks.victim import Victim, autocast_dtype
from .curriculum import Curriculum
from .edge.containers import Contents, open_batch
from .edge.normalization import Normalization, Statistic
from .edge.ranges import RangeWatch
from .randomness import Stream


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
        self._victim = None if model is None else Victim(model, self.normalization)
        self._stream = Stream(seed)
        self._ranges = RangeWatch(self.normalization)

    @property
    def _level(self) -> float:
        return self.curriculum.level if self.curriculum else 1.0

    def forward(self, *inputs: Any) -> Any:
        if torch.compiler.is_compiling():  # a call reads values, and may change the model's mode
            return torch.compiler.disable(self._call)(inputs)
        return self._call(inputs)

    def _call(self, inputs: tuple[Any, ...]) -> Any:
        raise NotImplementedError

    def _open(self, inputs: tuple[Any, ...], multi_label: bool = False) -> Contents:
        return open_batch(inputs, self.normalization, multi_label)

    @contextmanager
    def _working_on(self, images: torch.Tensor) -> Iterator[Victim | None]:
        """Checks `images`, and shields the work from the caller's autograd and autocast modes.

        Gives the model, which alone keeps the caller's precision.
        """
        if get_worker_info() and (self._victim or not images.is_cpu):
            raise RuntimeError(
                "A DataLoader worker can use neither the live model nor a GPU. Move the transform "
                "into the training loop, or call it on CPU batches and without model=."
            )
        self._ranges.check(images)
        autocast = autocast_dtype(images.device)
        with ExitStack() as modes:
            if torch.is_inference_mode_enabled():  # state made in it could not be updated later
                modes.enter_context(torch.inference_mode(False))
            modes.enter_context(torch.no_grad())
            if autocast:
                modes.enter_context(torch.autocast(images.device.type, enabled=False))
            yield self._victim and replace(self._victim, autocast=autocast)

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
