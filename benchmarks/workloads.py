"""The batches and training steps that the speed benchmarks time."""

import sys
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import torch
from torch import nn
from torch.nn import functional as F
from torchvision.transforms import v2

from baselines import Method, per_image
from classifiers import build_classifier
from loop import Learner
from schedules import SCHEDULES

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
AUGMIX = v2.AugMix(all_ops=False)


def batch(count: int, height: int, width: int) -> tuple[torch.Tensor, torch.Tensor]:
    smooth = F.interpolate(torch.rand(count, 3, 8, 8), (height, width), mode="bilinear")
    return (smooth * 240 + torch.rand_like(smooth) * 15).byte(), torch.randint(10, (count,))


def augmix(images: torch.Tensor) -> torch.Tensor:
    return per_image(AUGMIX, images)


def training_step(
    model_name: str, method_for: Callable[[nn.Module], Method], x: torch.Tensor, y: torch.Tensor
) -> Callable[[], torch.Tensor]:
    model = build_classifier(model_name, 10).to(DEVICE)
    method = method_for(model)
    learner = Learner(model, method, SCHEDULES["pilot"], steps=10**6)
    return lambda: learner.step(method.in_loader(x), y)
