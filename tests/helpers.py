"""Inputs and models that several test files use."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.nn import functional as F

from vita_aug import Batch, Recipe, VitaTransform
from vita_aug.evaluation import TEST_CORRUPTIONS

ROOT = Path(__file__).parent.parent
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLASSES = 5


def pictures(count=8, channels=3, height=32, width=32, seed=0):
    """Smooth, distinct float images whose values lie on the 256 levels of uint8."""
    coarse = torch.rand(count, channels, 4, 4, generator=torch.Generator().manual_seed(seed))
    return (F.interpolate(coarse, (height, width), mode="bilinear") * 255).round() / 255


def as_uint8(pixels):
    return (pixels * 255).round().byte()


def labels_for(images):
    return torch.arange(len(images), device=images.device) % CLASSES


def normalised(pixels):
    mean, std = (torch.tensor(v, device=pixels.device).view(3, 1, 1) for v in (MEAN, STD))
    return (pixels - mean) / std


def classifier(channels=3):
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return nn.Sequential(
            nn.Conv2d(channels, 8, 3, stride=2, padding=1),
            nn.BatchNorm2d(8),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.AdaptiveAvgPool2d(2),
            nn.Flatten(),
            nn.Linear(32, CLASSES),
        )


def images_of(output):
    return output.images if isinstance(output, Batch) else output[0]


def only(difference, **options):
    """A transform that adds one kind of difference."""
    return VitaTransform(recipe=Recipe(((difference,),), None), seed=0, **options)


def write_image_folder(folder, count=12, size=32, classes=2):
    for index, image in enumerate(as_uint8(pictures(count, 3, size, size))):
        path = folder / f"class{index % classes}" / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.permute(1, 2, 0).numpy()).save(path)
    return folder


def write_cifar_c(folder, classes=2):
    folder.mkdir()
    np.save(folder / "labels.npy", np.arange(10) % classes)
    for name in TEST_CORRUPTIONS:
        np.save(folder / f"{name}.npy", as_uint8(pictures(10)).permute(0, 2, 3, 1).numpy())
    return folder


def run_python(*arguments, cwd=None, **environment):
    """The output of a Python process, which must succeed."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
