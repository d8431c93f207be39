"""Rebuilds the bundled `unet.restyler`: teaches `unet.photos` to take on another photo's style.

Style is the mean and spread of each feature of a pretrained ResNet-18, as in AdaIN (Huang and
Belongie 2017). The output should have the statistics that the mix asks for, and the same content.
"""

import argparse
from pathlib import Path

import timm
import torch
from torch import nn
from tqdm.auto import trange

from vita_aug import Translator, load_translator
from vita_aug.files.images import find_images, read_square
from vita_aug.precision import default_device, fast_autocast
from vita_aug.translators.loading import BUNDLED, RESTYLER

PHOTO_SIDE, CROP, BATCH_SIZE, RATE = 144, 80, 8, 2e-3
# For the pixels, and then each of the three levels of features.
CONTENT_WEIGHTS, MEAN_REACHES = (0.7, 0, 0, 1), (0.5, 1, 1, 1)
OVERSHOOT_WEIGHT = 5


def levels_of(judge: nn.Module, images: torch.Tensor) -> list[torch.Tensor]:
    with fast_autocast(images.device):
        return [images, *(level.float() for level in judge((images - 0.45) / 0.225))]


def statistics(features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    variance, mean = torch.var_mean(features, (2, 3), correction=0, keepdim=True)
    return mean, (variance + 1e-5).sqrt()


def restyling_loss(translator: Translator, judge: nn.Module, images: torch.Tensor) -> torch.Tensor:
    partners = torch.arange(len(images), device=images.device).roll(1)
    reach = (1.3 * torch.rand(len(images), 1, 1, 1, device=images.device)).clamp(max=1)
    with fast_autocast(images.device):
        output = translator.unclamped(images, None, (partners, reach)).float()
    loss = OVERSHOOT_WEIGHT * (output - output.clamp(0, 1)).abs().mean()
    levels = (levels_of(judge, images), levels_of(judge, output))
    for given, made, content, mean_reach in zip(
        *levels, CONTENT_WEIGHTS, MEAN_REACHES, strict=True
    ):
        (mean, spread), (made_mean, made_spread) = statistics(given), statistics(made)
        wanted_mean = mean.lerp(mean[partners], reach * mean_reach)
        wanted_spread = spread * (spread[partners] / spread).pow(reach)
        wanted = (given - mean) / spread * wanted_spread + wanted_mean
        gaps = made_mean - wanted_mean, made_spread - wanted_spread, content * (made - wanted)
        loss = loss + sum(gap.abs().mean() for gap in gaps) / spread.mean()
    return loss


def train_restyler(photos: torch.Tensor, judge: nn.Module, steps: int) -> Translator:
    translator = load_translator("unet.photos").to(photos.device).train().requires_grad_(True)
    optimiser = torch.optim.Adam(translator.parameters(), RATE, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, steps, pct_start=0.1)
    for _ in trange(steps):
        top, left = torch.randint(PHOTO_SIDE - CROP + 1, (2,)).tolist()
        rows = torch.randint(len(photos), (BATCH_SIZE,))
        images = photos[rows, :, top : top + CROP, left : left + CROP] / 255
        optimiser.zero_grad()
        restyling_loss(translator, judge, images).backward()
        nn.utils.clip_grad_norm_(translator.parameters(), 5)
        optimiser.step()
        scheduler.step()
    return translator


def describe(translator: Translator, photos: int, steps: int, credit: str) -> Translator:
    translator.perturbations = None
    translator.about = {
        "training": f"unet.photos, after {steps} steps of examples/build_restyler.py",
        "data": f"{photos} images at {PHOTO_SIDE} pixels. {credit}",
    }
    return translator


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of them")
    parser.add_argument("--credit", default="", help="where they come from, for the model card")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--out", type=Path, default=BUNDLED / RESTYLER)
    args, device = parser.parse_args(), default_device()
    torch.manual_seed(0)
    photos = torch.stack([read_square(path, PHOTO_SIDE) for path in find_images(args.photos)])
    judge = timm.create_model("resnet18.a1_in1k", True, features_only=True, out_indices=(0, 1, 2))
    judge.to(device).eval().requires_grad_(False)
    trained = train_restyler(photos.to(device), judge, args.steps)
    describe(trained, len(photos), args.steps, args.credit).save_pretrained(args.out)
