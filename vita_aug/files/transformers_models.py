"""transformers' image classifiers, with their own image processors."""

from typing import Any

import torch
from PIL import Image

from ..edge.normalization import Normalization
from .classifier import Classifier, Geometry
from .weights import Checkpoint

_SETTINGS = ("size", "crop_size", "crop_pct", "do_resize", "do_center_crop")


def _preprocessing(processor: Any) -> tuple[Normalization, Geometry]:
    """Splits a processor into its crop and its normalisation, between which corruptions go."""
    options = {"do_flip_channel_order": False} if _takes_bgr(processor) else {}

    def process(image: Image.Image) -> torch.Tensor:
        return processor(image, return_tensors="pt", **options)["pixel_values"][0]

    # Processors scale in many ways, but what they make of black and white tells all.
    flat = [process(Image.new("RGB", (256, 256), colour)) for colour in ("black", "white")]
    _, height, width = flat[0].shape
    black, white = (each[:, height // 2, width // 2].double() for each in flat)
    mean, std = ((v / (white - black)).round(decimals=6) + 0 for v in (-black, 1))
    normalization = Normalization(tuple(mean.tolist()), tuple(std.tolist()))

    def crop(image: Image.Image) -> torch.Tensor:
        return normalization.undo(process(image)).clamp(0, 1).mul(255).round().byte()

    settings = processor.to_dict()
    how = ", ".join(f"{key} {settings[key]}" for key in _SETTINGS if settings.get(key) is not None)
    resample = settings.get("resample", Image.Resampling.BILINEAR)
    interpolation = getattr(resample, "name", None) or Image.Resampling(resample).name
    how = f"{type(processor).__name__} with {how}"
    return normalization, Geometry((height, width), interpolation.lower(), how, crop)


def _takes_bgr(processor: Any) -> bool:
    return bool(getattr(processor, "do_flip_channel_order", False))


def load_transformers(
    source: str, revision: str | None, checkpoint: Checkpoint | None
) -> Classifier:
    """`source` is a folder or a repository on the Hub."""
    try:
        from transformers import AutoImageProcessor, AutoModelForImageClassification
    except ImportError as error:
        raise ImportError(f"{source} needs transformers: pip install transformers") from error

    options: dict[str, Any] = {"revision": revision, "trust_remote_code": False}
    # Its kernels are code from the Hub too.
    model, loading = AutoModelForImageClassification.from_pretrained(
        source, dtype=torch.float32, use_kernels=False, output_loading_info=True, **options
    )
    if missing := not checkpoint and sorted(loading["missing_keys"]):
        raise ValueError(f"{source} is not a trained classifier: its weights lack {missing[:2]}.")
    weights = checkpoint.load_into(model, source) if checkpoint else f"those in {source}"
    processor = AutoImageProcessor.from_pretrained(source, **options)
    normalization, geometry = _preprocessing(processor)
    if _takes_bgr(processor):
        model.register_forward_pre_hook(lambda _, inputs: inputs[0].flip(1))
    channels = getattr(model.config, "num_channels", None)
    mean, std = normalization.mean[:channels], normalization.std[:channels]
    classes = [label for _, label in sorted(model.config.id2label.items())]
    return Classifier(model, mean, std, geometry, source, weights, classes)
