"""Opening a classifier by its name, folder or checkpoint."""

import json
import re
from dataclasses import replace
from pathlib import Path

from torch import nn

from .classifier import Classifier, Geometry
from .functions import file_of_function, load_function, names_a_function
from .timm_models import describe_timm_model, load_timm
from .torchvision_models import load_torchvision
from .transformers_models import load_transformers
from .weights import Checkpoint

NAMES = (
    "timm/NAME, torchvision/NAME, ORG/REPO on the Hub, a folder, module:function, or a checkpoint "
    "from timm's trainer"
)


def source_file(name: str) -> Path | None:
    """The file or folder that the model `name` is read from, if it is one here."""
    if names_a_function(name):
        return file_of_function(name)
    path = Path(name.removeprefix("local-dir:")).expanduser()
    return path if path.exists() else None


def _from_function(name: str, checkpoint: Checkpoint | None) -> Classifier:
    made = load_function(name)()
    if not isinstance(made, nn.Module | Classifier):
        raise ValueError(f"{name} must return an nn.Module, got {type(made).__name__}.")
    model = made.model if isinstance(made, Classifier) else made
    weights = checkpoint.load_into(model, name) if checkpoint else "as the function returns them"
    if hasattr(made, "pretrained_cfg"):
        arguments = checkpoint.arguments if checkpoint else {}
        return describe_timm_model(model, name, weights, arguments, not arguments)
    found = made if isinstance(made, Classifier) else Classifier(model)
    return replace(found, name=name, weights=weights)


def _hub_config(repository: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(repository, "config.json", revision=revision))
    except (errors.HfHubHTTPError, errors.EntryNotFoundError, errors.HFValidationError) as error:
        raise ValueError(
            f"{repository} is not a file or folder here, and the Hub gave no config.json for it: "
            f"{error}"
        ) from error


def _from_config(name: str, checkpoint: Checkpoint | None, size: int | None) -> Classifier:
    """A folder or Hub repository, whose config.json tells which library wrote it."""
    if folder := source_file(name):
        source, revision, path = str(folder), None, folder / "config.json"
    else:
        source, _, at = name.removeprefix("hf-hub:").partition("@")
        path = _hub_config(source, revision := at or None)
    try:
        keys = set(json.loads(path.read_bytes()))
    except (ValueError, TypeError, FileNotFoundError) as error:
        raise ValueError(f"{name} has no readable config.json. A model is {NAMES}.") from error
    if "model_type" in keys:
        return load_transformers(source, revision, checkpoint)
    if "architecture" not in keys:
        raise ValueError(f"The config.json of {name} is neither timm's nor transformers'.")
    where = f"local-dir:{source}" if folder else f"hf-hub:{name.removeprefix('hf-hub:')}"
    return load_timm(where, checkpoint, size)


def _from_name(name: str, checkpoint: Checkpoint | None, size: int | None) -> Classifier:
    library, _, architecture = name.partition("/")
    if names_a_function(name):
        return _from_function(name, checkpoint)
    if source_file(name):
        return _from_config(name, checkpoint, size)
    if library == "torchvision":
        return load_torchvision(architecture, checkpoint)
    if library == "timm" and "@" not in name:
        return load_timm(architecture, checkpoint, size)
    is_path = Path(library).is_dir() and not name.startswith("hf-hub:")
    if is_path or not re.fullmatch(r"(hf-hub:)?\w[\w.-]*/[\w.-]+(@.+)?", name):
        raise ValueError(f"There is no model {name!r}. A model is {NAMES}.")
    return _from_config(name, checkpoint, size)


def load_classifier(
    name: str | Path,
    weights: str | Path | None = None,
    *,
    ema: bool = True,
    prefix: str | None = None,
    size: int | None = None,
) -> Classifier:
    """A model in eval mode on the CPU, with its library's preprocessing.

    No code in a checkpoint or a Hub repository is ever run.

    Args:
        name: `timm/NAME`, `torchvision/NAME`, `ORG/REPO[@REVISION]` or a folder of timm or
            transformers, `module:function`, `file.py:function`, or a checkpoint of timm's trainer.
        weights: A state dict, or a checkpoint with one inside. The default is the pretrained ones.
        ema: Whether to take the averaged weights, if the checkpoint has both kinds.
        prefix: What the model's keys start with, if the checkpoint holds several models.
        size: The side of the centred square to take, in place of the library's resize and crop.
    """
    name, file = str(name), Path(name).expanduser()
    if file.is_file() and weights:
        raise ValueError(f"{name} is a file of weights, not a model for those in {weights}.")
    weights = file if file.is_file() else weights
    checkpoint = Checkpoint.read(Path(weights).expanduser(), ema, prefix) if weights else None
    if checkpoint and file.is_file():
        if not checkpoint.arguments:
            raise ValueError(
                f"{name} does not say which architecture it is for. Give it as the weights, and "
                "name the model: --model timm/NAME, torchvision/NAME or module:function."
            )
        found = load_timm(checkpoint.arguments["model"], checkpoint, size)
    else:
        found = _from_name(name, checkpoint, size)
    found.model.eval()
    return replace(found, geometry=Geometry((size, size))) if size else found
