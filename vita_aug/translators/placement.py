"""A transform's translator and stored perturbations, ready on whichever device its input is."""

import copy
from pathlib import Path

import torch
from torch import nn

from ..perturbations import Perturbations
from ..precision import fast_dtype
from .loading import bundled_for_size, load_translator
from .translator import Translator


class Placement:
    """Not a module, so that no parent trains, saves, casts or synchronises the translator."""

    def __init__(self, choice: str | Path | nn.Module | None) -> None:
        if not isinstance(choice, str | Path | nn.Module | None):
            raise TypeError(
                f"translator must be a name, a folder or a module, got {type(choice).__name__}. "
                "The other arguments are keywords, as in model=model."
            )
        self.name = (
            type(choice).__name__ if isinstance(choice, nn.Module) else choice and str(choice)
        )
        self.chosen = load_translator(choice) if isinstance(choice, str | Path) else choice
        self._placed: dict[tuple[str, torch.device], tuple[nn.Module, Perturbations]] = {}

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_placed": {}}

    def ready_for(self, pixels: torch.Tensor) -> tuple[nn.Module, Perturbations]:
        key = bundled_for_size(*pixels.shape[2:]), pixels.device
        if key not in self._placed:
            self._placed[key] = self._place(*key)
        return self._placed[key]

    def _place(self, bundled: str, device: torch.device) -> tuple[nn.Module, Perturbations]:
        translator = load_translator(bundled) if self.chosen is None else copy.deepcopy(self.chosen)
        perturbations, dtype = None, torch.float32
        if isinstance(translator, Translator):
            perturbations, dtype = translator.perturbations, fast_dtype(device)
            translator.to(memory_format=torch.channels_last)
        perturbations = perturbations or load_translator(bundled).perturbations
        assert perturbations is not None, "every bundled translator has perturbations"
        return translator.to(device, dtype).requires_grad_(False).eval(), perturbations.to(device)
