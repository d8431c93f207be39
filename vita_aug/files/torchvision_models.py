"""torchvision's classifiers, with the preprocessing of their default weights."""

from dataclasses import replace
from statistics import fmean
from typing import Any

from torch import nn
from torchvision import models, transforms

from .classifier import Classifier, Geometry
from .weights import Checkpoint

# torchvision turns transform_input on when it loads these networks' pretrained weights itself.
_INCEPTIONS = ("googlenet", "inception_v3")
_AUXILIARY_HEADS = {"aux1", "aux2", "AuxLogits"}


def _with_weights(architecture: str, checkpoint: Checkpoint, name: str) -> tuple[nn.Module, str]:
    options: dict[str, Any] = {}
    if architecture in _INCEPTIONS:
        options = {"transform_input": True, "aux_logits": False, "init_weights": False}
        kept = {k: v for k, v in checkpoint.state.items() if not _AUXILIARY_HEADS & {*k.split(".")}}
        checkpoint = replace(checkpoint, state=kept)
    model = models.get_model(architecture, **options)
    state, head = checkpoint.state_for(model, name), list(dict(model.named_parameters()))[-1]
    if state[head].ndim and state[head].shape != model.get_parameter(head).shape:
        model = models.get_model(architecture, num_classes=len(state[head]), **options)
    key, stem = next((k, m) for k, m in model.named_modules() if isinstance(m, nn.Conv2d))
    if state[f"{key}.weight"].shape[1:2] == (1,):
        stem.in_channels, stem.weight = 1, nn.Parameter(stem.weight.detach()[:, :1].clone())
        vars(model).update({"transform_input": False} if options else {})  # it needs RGB
    return model, checkpoint.load_into(model, name)


def load_torchvision(architecture: str, checkpoint: Checkpoint | None) -> Classifier:
    name, architecture = f"torchvision/{architecture}", architecture.lower()
    if architecture not in models.list_models(models):
        raise ValueError(f"torchvision has no classifier named {architecture!r}.")
    usual = models.get_model_weights(architecture).DEFAULT
    if checkpoint:
        model, weights = _with_weights(architecture, checkpoint, name)
    else:
        model, weights = models.get_model(architecture, weights=usual), f"pretrained, {usual}"
    weights += ", with transform_input" * getattr(model, "transform_input", False)
    preset = usual.transforms()
    (side,), (shorter,) = preset.crop_size, preset.resize_size
    steps = [transforms.Resize(shorter, preset.interpolation), transforms.CenterCrop(side)]
    crop = transforms.Compose([*steps, transforms.PILToTensor()])
    how = f"center crop of {side / shorter:g}"
    geometry = Geometry((side, side), preset.interpolation.value, how, crop, bool(checkpoint))
    is_grey = next(m for m in model.modules() if isinstance(m, nn.Conv2d)).in_channels == 1
    mean, std = ((fmean(v),) if is_grey else tuple(v) for v in (preset.mean, preset.std))
    return Classifier(model, mean, std, geometry, name, weights)
