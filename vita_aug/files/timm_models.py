"""timm's classifiers, with timm's own preprocessing."""

from statistics import fmean
from typing import Any

from torch import nn

from .classifier import Classifier, Geometry
from .weights import Checkpoint

# The options of timm's trainer that shape the network, and what create_model calls them.
_ARCHITECTURE = {"gp": "global_pool", "bn_eps": "bn_eps", "num_classes": "num_classes"}


def describe_timm_model(
    model: nn.Module, name: str, weights: str, arguments: dict[str, Any], is_assumed: bool
) -> Classifier:
    from timm.data import create_transform, resolve_data_config

    config = resolve_data_config(arguments, model=model)
    channels, height, width = config["input_size"]
    channels = getattr(model, "in_chans", channels)
    # As timm's loader does, where the statistics are for another number of channels.
    mean, std = (v if len(v) == channels else (fmean(v),) for v in (config["mean"], config["std"]))
    in_colour = {"input_size": (3, height, width), "mean": mean * 3 if len(mean) == 1 else mean}
    crop = create_transform(**config | in_colour, normalize=False)
    how = f"{config['crop_mode']} crop of {config['crop_pct']:g}"
    how += f" on {mean}" * (config["crop_mode"] == "border")
    geometry = Geometry((height, width), config["interpolation"], how, crop, is_assumed)
    names = getattr(model, "pretrained_cfg", {}).get("label_names")
    return Classifier(
        model, mean, std, geometry, name, weights, names if isinstance(names, list) else None
    )


def _shape_of(model: nn.Module, checkpoint: Checkpoint, name: str) -> dict[str, int]:
    """The numbers of classes and channels that the weights are for, where they differ."""
    state, own = checkpoint.state_for(model, name), model.state_dict()
    config, options = getattr(model, "pretrained_cfg", {}), {}
    for option, role, axis in (("num_classes", "classifier", 0), ("in_chans", "first_conv", 1)):
        layer = config.get(role)
        key = f"{layer[0] if isinstance(layer, tuple | list) else layer}.weight"
        if key in own and state[key].ndim > axis and state[key].shape[axis] != own[key].shape[axis]:
            options[option] = state[key].shape[axis]
    return options


def load_timm(name: str, checkpoint: Checkpoint | None, size: int | None) -> Classifier:
    """`name` is as `timm.create_model` takes it."""
    try:
        import timm
    except ImportError as error:
        raise ImportError(f"{name} needs timm: pip install timm") from error

    arguments = checkpoint.arguments if checkpoint else {}
    options = {new: arguments.get(old) for old, new in _ARCHITECTURE.items()}
    options |= arguments.get("model_kwargs") or {}

    def build(**changes: Any) -> nn.Module:
        try:
            return timm.create_model(name, pretrained=not checkpoint, **options | changes)
        except (RuntimeError, TypeError, KeyError, AssertionError) as error:
            raise ValueError(f"timm cannot build {name!r}: {error}") from error

    model = build()
    changes: dict[str, Any] = _shape_of(model, checkpoint, name) if checkpoint else {}
    config = getattr(model, "pretrained_cfg", {})
    side = size or (arguments.get("input_size") or [0])[1:] or arguments.get("img_size")
    if side and config.get("fixed_input_size") and "img_size" not in options:
        changes["img_size"] = side
    if changes:
        model = build(**changes)
    if checkpoint:
        weights = checkpoint.load_into(model, name)
    else:
        weights = f"pretrained, {config.get('file') or config.get('hf_hub_id') or config['url']}"
    is_assumed = bool(checkpoint) and not arguments and ":" not in name
    label = name if ":" in name else f"timm/{name}"
    channels = {"in_chans": getattr(model, "in_chans", None)}
    return describe_timm_model(model, label, weights, arguments | channels, is_assumed)
