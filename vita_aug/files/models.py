"""Building a timm or torchvision classifier from its name and a file of weights."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torchvision import models

IMAGENET_STATISTICS = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """The state dict in a safetensors file or a checkpoint, without wrappers' prefixes."""
    try:
        is_safetensors = path.suffix == ".safetensors"
        saved = load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, KeyError) as error:
        raise ValueError(
            f"{path} is damaged or holds more than tensors. Save model.state_dict() alone."
        ) from error
    for key in ("state_dict", "model_state_dict", "model"):
        if isinstance(saved, dict) and isinstance(saved.get(key), dict):
            saved = saved[key]
    if not isinstance(saved, dict) or not saved or not all(map(torch.is_tensor, saved.values())):
        raise ValueError(f"{path} holds no state dict. Save model.state_dict() alone.")
    return {re.sub(r"^(module\.|model\.|_orig_mod\.)+", "", key): saved[key] for key in saved}


def load_classifier(name: str, weights: Path | None) -> tuple[nn.Module, dict[str, Any]]:
    """`torchvision/NAME` or `timm/NAME`, and the `mean` and `std` that it usually takes.

    Without `weights`, the library's pretrained ones are downloaded.
    """
    library, _, architecture = name.partition("/")
    statistics: dict[str, Any] = IMAGENET_STATISTICS
    if library == "torchvision":

        def build(**options: Any) -> nn.Module:
            return models.get_model(architecture, weights=None if weights else "DEFAULT", **options)

    elif library == "timm":
        try:
            import timm
        except ImportError as error:
            raise ImportError(f"{name} needs timm: pip install timm") from error

        def build(**options: Any) -> nn.Module:
            try:
                return timm.create_model(architecture, pretrained=not weights, **options)
            except RuntimeError as error:
                raise ValueError(f"timm cannot build {architecture!r}: {error}") from error

    else:
        raise ValueError(f"A model is named torchvision/NAME or timm/NAME, got {name!r}.")

    model = build()
    if weights:
        state = read_weights(weights)
        head = list(dict(model.named_parameters()))[-1]
        if head in state and state[head].shape != model.get_parameter(head).shape:
            model = build(num_classes=len(state[head]))
        try:
            model.load_state_dict(state)
        except RuntimeError as error:
            raise ValueError(f"{weights} does not fit {name}: {str(error)[:300]}") from error
    if config := getattr(model, "pretrained_cfg", None):
        statistics = {"mean": config["mean"], "std": config["std"]}
    return model.eval(), statistics
