"""The model that is being scored."""

import hashlib
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain, product
from typing import Any

import torch
from torch import nn
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as TF

from ..attacks.victim import Victim
from ..edge.normalization import Normalization, Statistic
from ..files.classifier import Classifier, Geometry
from ..precision import device_of
from .metrics import Measure

type Model = nn.Module | Classifier

# A CPU is fastest on batches whose activations stay in its cache.
CPU_PIXELS_A_THREAD = 2**18
LUMA = (0.299, 0.587, 0.114)


def with_channels(images: torch.Tensor, channels: int) -> torch.Tensor:
    """uint8 `(N, C, H, W)`, between grey and RGB."""
    if images.shape[1] == 3 and channels == 1:
        grey = torch.einsum("nchw,c->nhw", images.float(), torch.tensor(LUMA))
        return grey.round().byte()[:, None]
    return images.expand(-1, channels, -1, -1)


def _weights_checksum(model: nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in chain(model.parameters(), model.buffers()):
        if tensor.numel() and tensor.layout == torch.strided and not tensor.is_quantized:
            digest.update(
                tensor.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().data
            )
    return digest.hexdigest()[:16]


class Subject:
    """Every query must be made inside `borrowed()`."""

    def __init__(self, model: Model, mean: Statistic, std: Statistic, measure: Measure) -> None:
        self.classifier = model if isinstance(model, Classifier) else Classifier(model)
        if mean is None and std is None:
            mean, std = self.classifier.mean, self.classifier.std
        self.victim = Victim(self.classifier.model, Normalization.of(mean, std))
        self.device, self.measure = device_of(self.classifier.model), replace(measure)
        self.channels = self.classes = 0
        self.resizing: Geometry | None = None
        self._layout = torch.contiguous_format

    def borrowed(self) -> AbstractContextManager[None]:
        return self.victim.borrowed(self.device)

    def try_on(self, image: torch.Tensor) -> None:
        """Learns how many classes it has, and which channels and memory layout it takes."""
        channels = {1: (1, 3), 3: (3, 1)}.get(len(image), (len(image),))
        # Channels-last is faster on a CPU, but a model that calls `view` cannot take it.
        layouts = [torch.channels_last] * (self.device.type == "cpu") + [torch.contiguous_format]
        faults = {}
        for self.channels, self._layout in product(channels, layouts):
            try:
                self.victim.normalization.check_channels(self.channels)
                logits = self._logits(torch.stack([image, image]))
            except (RuntimeError, ValueError, AssertionError) as error:
                faults[self.channels] = error
            else:
                self.classes = max(2, logits.shape[1] if logits.ndim > 1 else 1)
                return
        shape = (len(image), *(self.resizing.size if self.resizing else image.shape[1:]))
        raise ValueError(
            f"The model fails on images of shape {shape}: {faults[len(image)]} (If it needs "
            "another size, give that as size.)"
        ) from faults[len(image)]

    def _logits(self, images: torch.Tensor) -> torch.Tensor:
        images = with_channels(images, self.channels)
        if self.resizing and images.shape[2:] != self.resizing.size:
            is_linear = self.resizing.interpolation == "bilinear"
            mode = InterpolationMode.BILINEAR if is_linear else InterpolationMode.BICUBIC
            images = TF.resize(images, list(self.resizing.size), mode)
        pixels = images.to(self.device).to(torch.float32, memory_format=self._layout)
        return self.victim.logits(pixels.contiguous(memory_format=self._layout).div_(255))

    def tally(self, images: torch.Tensor, labels: torch.Tensor, batch_size: int) -> torch.Tensor:
        if self.device.type == "cpu":
            height, width = self.resizing.size if self.resizing else images.shape[2:]
            fitting = CPU_PIXELS_A_THREAD * torch.get_num_threads() // (height * width)
            batch_size = min(batch_size, max(fitting, 1))
        logits = torch.cat([self._logits(part) for part in images.split(batch_size)])
        return self.measure.tally(logits, labels)

    def record(self, geometry: Geometry | None) -> dict[str, Any]:
        model, normalization = self.classifier.model, self.victim.normalization
        return {
            "model": self.classifier.name or type(model).__name__,
            "weights": self.classifier.weights,
            "weights_checksum": _weights_checksum(model),
            "preprocessing": {
                "geometry": str(geometry or "as given"),
                "channels": self.channels,
                "mean": list(normalization.mean) or None,
                "std": list(normalization.std) or None,
            },
        }
