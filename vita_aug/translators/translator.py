"""A trained translator as users hold it: what one folder has in it."""

from pathlib import Path
from typing import Any

from ..files.perturbations import Perturbations
from .generator import Generator
from .hub import upload
from .networks import Architecture
from .storage import translator_files, write_files


class Translator(Generator):
    """Maps grey or RGB `(N, C, H, W)` floats in [0, 1] to the same, at any size.

    It carries the rest of its folder along, for saving: `perturbations`, which the adversarial
    source reads, and `about`, free-form JSON on how it was made, which the model card shows.
    """

    def __init__(
        self,
        architecture: Architecture,
        perturbations: Perturbations | None = None,
        about: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(architecture)
        self.perturbations, self.about = perturbations, about or {}

    def save_pretrained(self, folder: str | Path) -> None:
        """Writes `config.json`, `model.safetensors` and a model card, for `load_translator`."""
        write_files(
            translator_files(self, self.perturbations, self.about), Path(folder).expanduser()
        )

    def push_to_hub(self, repository: str, *, private: bool | None = None) -> str:
        """Uploads what `save_pretrained` writes to `"org/repo"` in one commit. Returns its URL.

        Refuses a repository that holds other work, and with `private`, one that is public.
        """
        return upload(translator_files(self, self.perturbations, self.about), repository, private)
