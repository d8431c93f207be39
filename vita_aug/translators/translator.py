"""A trained translator, with the perturbations that are stored beside it."""

from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from ..perturbations import Perturbations
from ..randomness import Draws
from .networks import Architecture


class Translator(nn.Module):
    """Maps grey or RGB `(N, C, H, W)` floats in [0, 1] to the same, at any size.

    `perturbations` are what the transforms use as adversarial differences when they have no
    model. `about` is free-form JSON on how it was made, which the model card shows.
    """

    def __init__(
        self,
        architecture: Architecture,
        perturbations: Perturbations | None = None,
        about: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.architecture, self.perturbations, self.about = architecture, perturbations, about or {}
        self.network = architecture.build()

    def unclamped(self, images: torch.Tensor, code: torch.Tensor | None) -> torch.Tensor:
        """The output in the weights' dtype, before it is cut to [0, 1]."""
        _, channels, height, width = images.shape
        dtype = next(self.network.parameters()).dtype
        rgb = images.expand(-1, 3, -1, -1)
        centred = (rgb.to(dtype) - 0.5).contiguous(memory_format=torch.channels_last)
        right, below = -width % self.network.multiple, -height % self.network.multiple
        if right or below:
            centred = F.pad(centred, (0, right, 0, below), mode="replicate")
        output = self.network(centred, None if code is None else code.to(dtype))[
            :, :, :height, :width
        ].add_(0.5)
        return output if channels == 3 else output.mean(1, keepdim=True)

    def forward(self, images: torch.Tensor, code: torch.Tensor | None = None) -> torch.Tensor:
        """A translator with a latent code takes one as `(N, latent)`, or else draws it."""
        if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.is_floating_point():
            raise ValueError(
                "A translator takes floats in [0, 1] of shape (N, 1 or 3, H, W), "
                f"got {images.dtype} of shape {tuple(images.shape)}."
            )
        if code is None and self.architecture.latent:
            code = torch.randn(len(images), self.architecture.latent, device=images.device)
        output = self.unclamped(images, code)
        return output.to(images.dtype, memory_format=torch.contiguous_format).clamp_(0, 1)

    def sample(self, images: torch.Tensor, draws: Draws) -> torch.Tensor:
        """The same as a call, with any latent code taken from `draws`."""
        latent = self.architecture.latent
        return self(images, draws.normal(len(images), latent) if latent else None)

    def save_pretrained(self, folder: str | Path) -> None:
        """Writes `config.json`, `model.safetensors` and a model card, for `load_translator`."""
        from .storage import write_translator

        write_translator(self, Path(folder).expanduser())

    def push_to_hub(self, repository: str, *, private: bool | None = None) -> str:
        """Uploads what `save_pretrained` writes to `"org/repo"` in one commit. Returns its URL."""
        from .hub import upload

        return upload(self, repository, private)
