"""Times the transforms beside their peers, and counts their operators and memory."""

import argparse
import os
import sys
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it goes to the network

import albumentations as A
import kornia
import torch
from timm.data.auto_augment import augment_and_mix_transform
from torchvision import tv_tensors
from torchvision.transforms import v2

from baselines import AugMixJsd, Method, PrimeMethod, per_image
from operators import Dispatched
from timing import describe_machine, print_table, seconds_per_call
from vita_aug import MultiSourceBatch, VitaTransform
from vita_aug.policies import RandomPolicy
from vita_method import Vita
from workloads import DEVICE, augmix, batch, training_step

SHAPES = [(96, 32, 32), (96, 64, 64), (64, 128, 128), (24, 200, 230)]
SIZE = "{} of {}x{}"
# It has no AugMix, so this is one of AugMix's three chains, at their mean length.
ALBUMENTATIONS = A.SomeOf(
    [
        *(A.AutoContrast(p=1), A.Equalize(p=1), A.Posterize(p=1), A.Solarize(p=1)),
        A.Affine(rotate=(-9, 9), p=1),
        *(A.Affine(shear={axis: (-5, 5)}, p=1) for axis in "xy"),
        *(A.Affine(translate_percent={axis: (-0.1, 0.1)}, p=1) for axis in "xy"),
    ],
    n=2,
)


def throughput(shape: tuple[int, int, int]) -> dict[str, float]:
    x, y = batch(*shape)
    on_device, pil_images = x.to(DEVICE), [v2.functional.to_pil_image(image) for image in x]
    arrays = x.permute(0, 2, 3, 1).contiguous().numpy()
    timm_augmix = augment_and_mix_transform("augmix-m3-w3", {})
    kornia_randaugment = kornia.augmentation.auto.RandAugment(n=2, m=9)
    calls = {
        "`VitaTransform()`": partial(VitaTransform(), on_device),
        "`MultiSourceBatch()`": partial(MultiSourceBatch(), on_device, y),
        "`RandomPolicy()`": partial(RandomPolicy(), on_device),
        "torchvision AugMix": partial(augmix, x),
        "torchvision RandAugment": partial(per_image, v2.RandAugment(), x),
        "torchvision TrivialAugment": partial(per_image, v2.TrivialAugmentWide(), x),
        "timm AugMix, on PIL images": lambda: [timm_augmix(image) for image in pil_images],
        "albumentations, two operations": lambda: [ALBUMENTATIONS(image=a) for a in arrays],
        "kornia RandAugment, one draw a batch": partial(kornia_randaugment, on_device / 255),
    }
    rates = {name: len(x) / time for name, time in seconds_per_call(calls, at_least=3).items()}
    rates["`MultiSourceBatch()`"] *= 2
    return rates


def show_throughput() -> None:
    columns = [throughput(shape) for shape in SHAPES]
    rows = [
        [name, *(f"{c[name]:,.0f} ({c[name] / c['torchvision AugMix']:.1f})" for c in columns)]
        for name in columns[0]
    ]
    title = "Samples a second on uint8 batches, and the ratio to torchvision's AugMix"
    print_table(title, ["", *(SIZE.format(*shape) for shape in SHAPES)], rows)


def show_other_sizes() -> None:
    """AugMix takes no masks, bands or clips, so it gets the same values as RGB images."""
    large, bands, frames = batch(2, 1024, 2048)[0], batch(52, 64, 64)[0], batch(32, 112, 112)[0]
    cases = {SIZE.format(*s): (x := batch(*s)[0], (x,)) for s in ((32, 17, 400), (8, 518, 518))}
    cases["2 of 1024x2048, with masks"] = large, (large, large[:, 0].long())
    cases["12 of 64x64, with 13 bands"] = bands, (bands.view(12, 13, 64, 64),)
    cases["4 clips of 8 frames of 112x112"] = (
        frames,
        (tv_tensors.Video(frames.unflatten(0, (4, 8))),),
    )
    rows = []
    for name, (rgb, given) in cases.items():
        calls = {kind: partial(kind(), *given) for kind in (VitaTransform, MultiSourceBatch)}
        # A small batch gets other sources from call to call, so one call says little.
        seconds = seconds_per_call(calls | {"": partial(augmix, rgb)}, rounds=3, at_least=6)
        one, two, peer = seconds.values()
        rows.append([name, f"{peer / one:.1f}", f"{2 * peer / two:.1f}"])
    header = ["", "`VitaTransform()`", "`MultiSourceBatch()`"]
    print_table("Samples a second, over torchvision's AugMix", header, rows)


def show_steps() -> None:
    settings = {"pilot": (128, 32, 32), "pilot-64": (128, 32, 32), "photo-pilot": (64, 128, 128)}
    columns = []
    for name, shape in settings.items():
        step, (x, y) = partial(training_step, name), batch(*shape)
        steps = {
            "bare model, three views' rows": step(
                lambda _: Method(), x.repeat(3, 1, 1, 1), y.repeat(3)
            ),
            "AugMix + JSD": step(lambda _: AugMixJsd(), x, y),
            "PRIME + JSD": step(lambda _: PrimeMethod(jsd=True), x, y),
            "`MultiSourceBatch()`": step(lambda _: Vita(MultiSourceBatch()), x, y),
            "`MultiSourceBatch(model=model)`": step(
                lambda m: Vita(MultiSourceBatch(model=m)), x, y
            ),
            "bare model, one view's rows": step(lambda _: Method(), x, y),
            "`VitaTransform()`": step(lambda _: Vita(VitaTransform()), x, y),
            "`VitaTransform(model=model)`": step(lambda m: Vita(VitaTransform(model=m)), x, y),
        }
        columns.append(seconds_per_call(steps, rounds=3, warm_up=3, at_least=5))
    bare = next(iter(columns[0]))
    rows = [[n, *(f"{c[n] * 1e3:.0f} ({c[n] / c[bare]:.2f})" for c in columns)] for n in columns[0]]
    header = ["", *(f"`{name}`, {SIZE.format(*shape)}" for name, shape in settings.items())]
    print_table("Milliseconds a training step, and the ratio to row one", header, rows)


def show_scaling() -> None:
    rows = []
    for shape in [(16, 32, 32), (2560, 32, 32), (32, 224, 224), (320, 224, 224), (32, 708, 708)]:
        x, vita = batch(*shape)[0].to(DEVICE), VitaTransform()
        seconds = seconds_per_call({"call": partial(vita, x)}, rounds=3)["call"]
        with Dispatched() as dispatched:
            vita(x)
        memory = dispatched.peak_bytes / (4 * x.numel())
        rows.append([SIZE.format(*shape), f"{seconds / x.numel() * 1e9:.1f}", f"{memory:.1f}"])
    header = ["", "nanoseconds a value", "peak memory, in float32 batches"]
    print_table("`VitaTransform()` as batches grow", header, rows)


def show_compiled() -> None:
    rows = []
    for shape in (SHAPES[0], SHAPES[-1]):
        x, compiled = batch(*shape)[0].to(DEVICE), VitaTransform()
        compiled(x)  # loads the translator
        # The call itself stays out of a compiled step, so this compiles what is inside it.
        compiled._draw = torch.compile(compiled._draw)
        start = time.perf_counter()
        for _ in range(3):
            compiled(x)
        wait = time.perf_counter() - start
        calls = {"eager": partial(VitaTransform(), x), "compiled": partial(compiled, x)}
        eager, fused = seconds_per_call(calls, at_least=3).values()
        rows.append([SIZE.format(*shape), f"{wait:.0f}", f"{eager / fused:.2f}"])
    print_table("`torch.compile`", ["", "seconds to compile", "times as fast as eager"], rows)


SECTIONS = {
    "throughput": show_throughput,
    "other-sizes": show_other_sizes,
    "steps": show_steps,
    "scaling": show_scaling,
    "compiled": show_compiled,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    sections = parser.parse_args().only
    torch.manual_seed(0)
    print(describe_machine(DEVICE, ["torch", "torchvision", "kornia", "timm", "albumentations"]))
    for section in sections:
        SECTIONS[section]()
