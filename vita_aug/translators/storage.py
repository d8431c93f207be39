"""A translator's folder: `config.json`, `model.safetensors` and a model card."""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save

from ..files.perturbations import Perturbations
from .card import card_preview, model_card
from .generator import Generator
from .networks import Architecture

FORMAT_VERSION = 1
CONFIG, WEIGHTS, CARD, PREVIEW = "config.json", "model.safetensors", "README.md", "preview.png"
FILES = (CONFIG, WEIGHTS, CARD, PREVIEW)
LARGEST_FILE = {CONFIG: 2**20, WEIGHTS: 2**30}
_LEVELS, _SCALES = "perturbations.levels", "perturbations.scales"


def translator_files(
    translator: Generator, stored: Perturbations | None, about: dict[str, Any]
) -> dict[str, bytes]:
    tensors = {name: weight.float() for name, weight in translator.state_dict().items()}
    if stored:
        tensors[_LEVELS] = stored.levels
        tensors[_SCALES] = stored.scales
    config = {
        "format_version": FORMAT_VERSION,
        "architecture": asdict(translator.architecture),
        "about": about,
    }
    return {
        # First, because it marks the folder as a translator's even if the process is killed.
        CONFIG: (json.dumps(config, indent=2) + "\n").encode(),
        WEIGHTS: save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}),
        CARD: model_card(translator, stored, about).encode(),
        PREVIEW: card_preview(translator),
    }


def write_files(files: dict[str, bytes], folder: Path) -> None:
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Nothing is replaced until every file has been written in full, and then it is all or none.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as staging:
        present = [name for name in files if (folder / name).exists()]
        for name in present:
            shutil.copy(folder / name, Path(staging, f"old-{name}"))
        for name, content in files.items():
            Path(staging, name).write_bytes(content)
        try:
            for name in files:
                Path(staging, name).replace(folder / name)
        except BaseException:
            for name in files:
                if name in present:
                    Path(staging, f"old-{name}").replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
            raise


def is_translators_config(content: bytes) -> bool:
    """Not parsed, so that a damaged one can still be replaced."""
    text = content.replace(b"\0", b"")  # without NUL bytes, UTF-16 reads as ASCII does
    return all(key in text for key in (b'"format_version"', b'"architecture"', b'"width"'))


def holds_translator(folder: Path) -> bool:
    return (folder / CONFIG).is_file() and is_translators_config((folder / CONFIG).read_bytes())


def _are_translators_weights(path: Path) -> bool:
    try:
        with safe_open(path, "pt") as weights:
            return bool({"network.down.0.weight", "network.down.weight"} & {*weights.keys()})
    except SafetensorError, OSError:
        return False


def check_destination(folder: Path) -> None:
    """A classifier's folder, or a project's, has files of the same names."""
    present = [name for name in FILES if (folder / name).exists()]
    is_half_saved = present == [WEIGHTS] and _are_translators_weights(folder / WEIGHTS)
    if present and not is_half_saved and not holds_translator(folder):
        raise FileExistsError(
            f"{folder} has a {present[0]} that is not a translator's, and saving would overwrite "
            "it. Choose another folder."
        )


def _read_file(folder: Path, name: str, shown_as: str) -> bytes:
    path = folder / name
    if not path.is_file():
        raise FileNotFoundError(
            f"{shown_as} has no {name}. A translator is a folder that save_pretrained wrote, "
            f"with {CONFIG} and {WEIGHTS}."
        )
    if path.stat().st_size > LARGEST_FILE[name]:
        raise ValueError(f"{shown_as}/{name} is over the limit of {LARGEST_FILE[name] >> 20} MiB.")
    return path.read_bytes()


def _parse_config(content: bytes) -> tuple[Architecture, dict[str, Any]]:
    config = json.loads(content)
    if not isinstance(config, dict) or type(config.get("format_version")) is not int:
        raise ValueError("it has no format_version that is an integer, as a translator's does")
    if config["format_version"] > FORMAT_VERSION:
        raise NotImplementedError(config["format_version"])
    return Architecture(**config["architecture"]), dict(config.get("about", {}))


def _pop_perturbations(tensors: dict[str, torch.Tensor]) -> Perturbations | None:
    if _LEVELS not in tensors and _SCALES not in tensors:
        return None
    levels, scales = tensors.pop(_LEVELS), tensors.pop(_SCALES)
    well_shaped = levels.ndim == 4 and levels.numel() and scales.shape == levels.shape[:1]
    if not well_shaped or levels.shape[1] not in (1, 3) or levels.dtype != torch.int8:
        raise ValueError(f"its perturbations are {levels.dtype} of shape {tuple(levels.shape)}")
    return Perturbations(levels, scales.float())


def read_translator[Kind: Generator](
    kind: Callable[..., Kind], folder: Path, shown_as: str | None = None
) -> Kind:
    shown_as = shown_as or str(folder)
    config, weights = (_read_file(folder, name, shown_as) for name in (CONFIG, WEIGHTS))
    remedy = "Save or download the translator again."
    try:
        architecture, about = _parse_config(config)
    except NotImplementedError as version:
        raise ValueError(
            f"{shown_as}/{CONFIG} is in format {version}, and this release reads up to format "
            f"{FORMAT_VERSION}. Upgrade vita_aug."
        ) from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"{shown_as}/{CONFIG} is not valid: {error!r}. {remedy}") from error
    try:
        tensors = load(weights)
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("it holds NaN or infinity")
        # On the meta device it allocates nothing, and draws nothing from the global stream.
        with torch.device("meta"):
            translator = kind(architecture, _pop_perturbations(tensors), about)
        translator.load_state_dict(tensors, strict=True, assign=True)
    except (SafetensorError, RuntimeError, ValueError, KeyError) as error:
        raise ValueError(
            f"{shown_as}/{WEIGHTS} is damaged or does not match {CONFIG}. {remedy} Cause: {error}"
        ) from error
    return translator.float().requires_grad_(False).eval()
