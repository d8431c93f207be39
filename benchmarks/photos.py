"""Fine-tunes a pretrained ResNet-18 on a few photos with each method, and scores corrupted ones.

Results collect in results/photos.jsonl. Without --data, it only prints those.
"""

import argparse
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import numpy as np
import torch
from torch import nn

from baselines import AugMixJsd, Method
from image_sets import Samples, StreamedImages, in_batches
from loop import fit
from records import FOLDER, Records, error_cells, print_runs
from schedules import Schedule, one_cycle
from vita_aug import RECIPES, MultiSourceBatch, Source, VitaTransform
from vita_aug.evaluation import TEST_CORRUPTIONS, error_rate, evaluate
from vita_aug.evaluation.corruptions import SEVERITIES
from vita_aug.evaluation.sets import Corrupted
from vita_aug.folders import find_labelled_images
from vita_aug.model_files import load_classifier
from vita_aug.normalization import Normalization
from vita_aug.precision import default_device, fast_autocast
from vita_method import Vita

RECORDS = Records(FOLDER / "photos.jsonl")
SIZE, SEEDS = 224, 2
SCHEDULE = Schedule(
    epochs=4, batch_size=32, peak_rate=1e-4, shape=one_cycle, optimiser=torch.optim.AdamW
)
# unet.photos was trained on the photos of these classes, so the test photos are from the others.
TRAINED, HELD_OUT = range(800), range(800, 1000)
METHODS = {
    "not fine-tuned": None,
    "flip-crop": lambda model: Method(),
    "augmix": lambda model: AugMixJsd(),
    "vita-transform": lambda model: Vita(VitaTransform()),
    "vita-transform, with the model": lambda model: Vita(VitaTransform(model=model)),
    "vita": lambda model: Vita(MultiSourceBatch()),
    "vita, no translator": lambda model: Vita(
        MultiSourceBatch(recipe=RECIPES["default"].without(Source.TRANSLATED))
    ),
}


class AmongClasses(nn.Module):
    """Chooses among one range of ImageNet's classes. The frozen head serves unseen ones too."""

    def __init__(self, classes: range) -> None:
        super().__init__()
        self.model, statistics = load_classifier("timm/resnet18.a1_in1k", None)
        self.model.get_classifier().requires_grad_(False)
        self.classes, self.normalization = classes, Normalization.of(**statistics)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        logits = self.model(self.normalization.apply(pixels))
        return logits[:, self.classes.start : self.classes.stop]


def photos_of(folder: Path, classes: range) -> Samples:
    photos = [(path, int(path.parent.name)) for path, _ in find_labelled_images(folder)]
    return [(path, classes.index(index)) for path, index in photos if index in classes]


def write_corrupted(photos: StreamedImages, folder: Path) -> None:
    """CIFAR-10-C's layout, in which each severity has a different fifth of the photos."""
    fifths = torch.arange(len(photos) // 5 * 5).view(-1, 5).T.tolist()
    blocks = [list(zip(*photos[rows], strict=True)) for rows in fifths]
    folder.mkdir(parents=True, exist_ok=True)
    for name in TEST_CORRUPTIONS:
        parts = (Corrupted(b, name, level) for b, level in zip(blocks, SEVERITIES, strict=True))
        images = torch.stack([image for part in parts for image, _ in part])
        np.save(folder / f"{name}.npy", images.permute(0, 2, 3, 1).contiguous())
    np.save(folder / "labels.npy", [label for block in blocks for _, label in block])


def run(data: Path, out: Path, name: str, seed: int) -> dict:
    test = StreamedImages(photos_of(data, HELD_OUT), SIZE, train=False)
    if not (out / "corrupted" / "labels.npy").exists():  # it is written last
        write_corrupted(test, out / "corrupted")
    device, seconds = default_device(), 0.0
    model = AmongClasses(TRAINED).to(device, memory_format=torch.channels_last)
    if method := METHODS[name]:
        photos = StreamedImages(photos_of(data, TRAINED), SIZE, train=True)
        checkpoint = out / f"{name}_seed{seed}.pt"
        seconds = fit(model, method(model), photos, SCHEDULE, seed=seed, checkpoint=checkpoint)
    model.classes = HELD_OUT
    with fast_autocast(device):
        report = evaluate(model, out / "corrupted", batch_size=20)
        report.clean = error_rate(model, in_batches(test, 20))
    return {"seconds": round(seconds), **asdict(report)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="photos as <ImageNet class index>/<image>")
    parser.add_argument("--out", type=Path, default=Path("runs/photos"))
    args = parser.parse_args()
    for name, method in METHODS.items() if args.data else ():
        RECORDS.complete(name, SEEDS if method else 1, partial(run, args.data, args.out))
    print_runs("Error in %", "", {name: RECORDS.of(name) for name in METHODS}, error_cells)
