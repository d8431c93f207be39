"""What a transform's sources need, ready on whichever device its input is."""

import copy
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ..files.perturbations import Perturbations
from ..precision import fast_dtype
from ..translators.loading import bundled_for_size, load_translator
from ..translators.translator import Translator


class Placement:
    """Not a module, so that no parent trains, saves, casts or synchronises the translator."""

    def __init__(
        self, choice: str | Path | nn.Module | None = None, stored: Perturbations | None = None
    ) -> None:
        if not isinstance(choice, str | Path | nn.Module | None):
            raise TypeError(
                f"translator must be a name, a folder or a module, got {type(choice).__name__}. "
                "The other arguments are keywords, as in model=model."
            )
        self.name = (
            type(choice).__name__ if isinstance(choice, nn.Module) else choice and str(choice)
        )
        self.chosen = load_translator(choice) if isinstance(choice, str | Path) else choice
        self.stored = self.chosen.perturbations if isinstance(self.chosen, Translator) else stored
        self._placed: dict[tuple[Any, ...], Any] = {}

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_placed": {}}

    def translator(self, pixels: torch.Tensor, bundled: str | None = None) -> nn.Module:
        """The user's, or else the bundled one of that name, or else the one for this size."""
        bundled = bundled or bundled_for_size(*pixels.shape[-2:])
        *_, device = key = "translator", self.chosen is None and bundled, pixels.device
        if key not in self._placed:
            module = load_translator(bundled) if self.chosen is None else copy.deepcopy(self.chosen)
            dtype = torch.float32
            if isinstance(module, Translator):
                dtype = fast_dtype(device)
                module.to(memory_format=torch.channels_last)
            self._placed[key] = module.to(device, dtype).requires_grad_(False).eval()
        return self._placed[key]

    def perturbations(self, pixels: torch.Tensor) -> Perturbations:
        _, bundled, device = key = "stored", bundled_for_size(*pixels.shape[-2:]), pixels.device
        if key not in self._placed:
            stored = self.stored or load_translator(bundled).perturbations
            assert stored is not None, "every bundled translator has perturbations"
            self._placed[key] = stored.to(device)
        return self._placed[key]

    def on_device[Function](self, function: Function, device: torch.device) -> Function:
        """The user's own source, or a copy of it if its weights are elsewhere."""
        if not isinstance(function, nn.Module):
            return function
        if all(each.device == device for each in chain(function.parameters(), function.buffers())):
            return function
        if (function, device) not in self._placed:
            self._placed[function, device] = copy.deepcopy(function).to(device)
        return self._placed[function, device]
