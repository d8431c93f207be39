"""Times the transforms beside their peers, and counts their operators and memory."""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import kornia
import torch
from timm.data.auto_augment import augment_and_mix_transform
from torch.nn import functional as F
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from baselines import AugMixJsd, Method, per_image
from classifiers import build_classifier
from loop import Learner
from operators import Dispatched
from schedules import SCHEDULES
from timing import describe_machine, print_table, seconds_per_call
from vita_aug import RECIPES, MultiSourceBatch, VitaTransform
from vita_aug.policies import RandomPolicy
from vita_method import Vita

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
SHAPES = [(128, 32, 32), (96, 64, 64), (32, 224, 224), (24, 192, 256), (20, 250, 187)]
AUGMIX = v2.AugMix(all_ops=False)
ONE_DRAW = replace(RECIPES["single-view"], candidates=1)


def batch(count: int, height: int, width: int) -> tuple[torch.Tensor, torch.Tensor]:
    smooth = F.interpolate(torch.rand(count, 3, 8, 8), (height, width), mode="bilinear")
    return (smooth * 240 + torch.rand_like(smooth) * 15).byte(), torch.randint(10, (count,))


def throughput(shape: tuple[int, int, int]) -> dict[str, float]:
    x, y = batch(*shape)
    on_device, pil_images = x.to(DEVICE), [v2.functional.to_pil_image(image) for image in x]
    timm_augmix = augment_and_mix_transform("augmix-m3-w3", {})
    kornia_randaugment = kornia.augmentation.auto.RandAugment(n=2, m=9)
    calls = {
        "`VitaTransform()`": partial(VitaTransform(), on_device),
        "`MultiSourceBatch()`, two samples an image": partial(MultiSourceBatch(), on_device, y),
        "`RandomPolicy()`": partial(RandomPolicy(), on_device),
        "torchvision AugMix": partial(per_image, AUGMIX, x),
        "torchvision RandAugment": partial(per_image, v2.RandAugment(), x),
        "torchvision TrivialAugment": partial(per_image, v2.TrivialAugmentWide(), x),
        "timm AugMix, on PIL images": lambda: [timm_augmix(image) for image in pil_images],
        "kornia RandAugment, one draw a batch": partial(kornia_randaugment, on_device / 255),
    }
    rates = {name: len(x) / time for name, time in seconds_per_call(calls, at_least=3).items()}
    if DEVICE.type == "cuda":
        collate = partial(per_image, AUGMIX)
        loader = DataLoader(
            [x] * 160, None, num_workers=16, collate_fn=collate, persistent_workers=True
        )
        epoch = seconds_per_call({"epoch": lambda: list(loader)}, rounds=1)["epoch"]
        rates["torchvision AugMix, 16 workers"] = 160 * len(x) / epoch
    return rates


def show_throughput() -> None:
    columns = [throughput(shape) for shape in SHAPES]
    rows = [
        [name, *(f"{c[name]:,.0f} ({c[name] / c['torchvision AugMix']:.1f})" for c in columns)]
        for name in columns[0]
    ]
    header = ["", *(f"{n} of {h}x{w}" for n, h, w in SHAPES)]
    print_table("Images/s on uint8 batches, and the ratio to torchvision's AugMix", header, rows)


def training_step(model_name: str, method_for, x: torch.Tensor, y: torch.Tensor):
    model = build_classifier(model_name, 10).to(DEVICE)
    method = method_for(model)
    learner = Learner(model, method, SCHEDULES["pilot"], steps=10**6)
    return lambda: learner.step(method.in_loader(x), y)


def show_steps() -> None:
    settings = [("pilot", (128, 32, 32)), ("pilot-64", (128, 32, 32))]
    if DEVICE.type == "cuda":
        settings.append(("resnet-50", (128, 224, 224)))
    columns = []
    for name, shape in settings:
        step, (x, y) = partial(training_step, name), batch(*shape)
        steps = {
            "bare model, three views' rows": step(
                lambda _: Method(), x.repeat(3, 1, 1, 1), y.repeat(3)
            ),
            "`MultiSourceBatch()`": step(lambda _: Vita(MultiSourceBatch()), x, y),
            "`MultiSourceBatch(model=model)`": step(
                lambda m: Vita(MultiSourceBatch(model=m)), x, y
            ),
            "AugMix + JSD": step(lambda _: AugMixJsd(), x, y),
            "bare model, one view's rows": step(lambda _: Method(), x, y),
            "`VitaTransform()`": step(lambda _: Vita(VitaTransform()), x, y),
            "`VitaTransform(model=model)`": step(lambda m: Vita(VitaTransform(model=m)), x, y),
            "the same, with `candidates=1`": step(
                lambda m: Vita(VitaTransform(model=m, recipe=ONE_DRAW)), x, y
            ),
        }
        columns.append(seconds_per_call(steps, warm_up=8, at_least=8))
    bare = next(iter(columns[0]))
    rows = [[n, *(f"{c[n] * 1e3:.1f} ({c[n] / c[bare]:.2f})" for c in columns)] for n in columns[0]]
    header = ["", *(name for name, _ in settings)]
    print_table(
        "Milliseconds a training step on 128 images, and the ratio to row one", header, rows
    )


def show_scaling() -> None:
    rows = []
    for shape in [
        (16, 32, 32),
        (256, 32, 32),
        (2560, 32, 32),
        (32, 224, 224),
        (320, 224, 224),
        (32, 708, 708),
    ]:
        x, y = (part.to(DEVICE) for part in batch(*shape))
        row = ["{} of {}x{}".format(*shape)]
        for transform in (VitaTransform(), MultiSourceBatch()):
            seconds = seconds_per_call({"call": partial(transform, x, y)}, rounds=3)["call"]
            with Dispatched() as dispatched:
                transform(x, y)
            memory = dispatched.peak_bytes / (4 * x.numel())
            row.append(f"{seconds / x.numel() * 1e9:.1f}, {dispatched.names.total()}, {memory:.1f}")
        rows.append(row)
    title = "Nanoseconds a value, operators a call, and peak tensor memory in float32 batches"
    print_table(title, ["", "`VitaTransform()`", "`MultiSourceBatch()`"], rows)


SECTIONS = {"throughput": show_throughput, "steps": show_steps, "scaling": show_scaling}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    sections = parser.parse_args().only
    torch.manual_seed(0)
    print(describe_machine(DEVICE, ["torch", "torchvision", "kornia", "timm"]))
    for section in sections:
        SECTIONS[section]()
