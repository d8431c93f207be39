"""Scores two models on corrupted photos, beside a plain loop over imagecorruptions for each."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from imagecorruptions import corrupt
from torch import nn

from timing import describe_machine, print_table
from vita_aug.evaluation import TEST_CORRUPTIONS, corrupt_and_evaluate
from vita_aug.evaluation.corruptions import SEVERITIES
from vita_aug.files.images import find_images, read_square
from vita_aug.precision import default_device, device_of

SIZE, LOOP_BATCH = 224, 32


class Photos:
    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return read_square(self.paths[index], SIZE), index % 1000


@torch.no_grad()
def plain_loop(model: nn.Module, photos: Photos) -> int:
    """It too reads each photo once, and gives the model batches."""
    wrong = 0
    for rows in torch.arange(len(photos)).split(LOOP_BATCH):
        images, labels = zip(*(photos[row] for row in rows.tolist()), strict=True)
        arrays = [image.permute(1, 2, 0).contiguous().numpy() for image in images]
        for name in TEST_CORRUPTIONS:
            for severity in SEVERITIES:
                made = np.stack([corrupt(array, severity, name) for array in arrays])
                pixels = torch.from_numpy(made).permute(0, 3, 1, 2).contiguous()
                logits = model(pixels.to(device_of(model)) / 255)
                wrong += (logits.argmax(1).cpu() != torch.tensor(labels)).sum().item()
    return wrong


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photos", type=Path, help="a folder of photos")
    add("--count", type=int, default=1000)
    add("--loop-count", type=int, help="time the loop on fewer photos, and scale its time up")
    add("--model", default="mobilenetv3_small_100", help="a timm architecture, left untrained")
    add("--cached", action="store_true", help="also time a second run, at 11 MB of disk a photo")
    args = parser.parse_args()

    photos, device = Photos(find_images(args.photos)[: args.count]), default_device()
    few = Photos(photos.paths[: args.loop_count])
    models = {name: timm.create_model(args.model).eval().to(device) for name in "ab"}
    print(describe_machine(device, ["torch", "timm", "imagecorruptions-imaug"]), end="; ")
    print(f"{os.process_cpu_count()} cores")

    times = {"`corrupt_and_evaluate`": seconds(lambda: corrupt_and_evaluate(models, photos))}
    if args.cached:
        with tempfile.TemporaryDirectory() as cache:
            for run in ("filling the cache", "from the cache"):
                times[run] = seconds(lambda: corrupt_and_evaluate(models, photos, cache=cache))
    for severity in SEVERITIES:  # compiled outside the timing
        corrupt(np.zeros((SIZE, SIZE, 3), np.uint8), severity, "glass_blur")
    loop = seconds(lambda: [plain_loop(model, few) for model in models.values()])
    scaled = f", scaled up from {len(few)} photos" * (len(few) < len(photos))
    times[f"a plain loop for each model{scaled}"] = loop = loop * len(photos) / len(few)
    rows = [[name, f"{time:.0f}", f"{time / loop:.2f}"] for name, time in times.items()]
    title = f"Two of {args.model} on {len(photos):,} photos, 15 corruptions and 5 severities"
    print_table(title, ["", "seconds", "over the loop's"], rows)


if __name__ == "__main__":
    main()
