"""Trains a small segmenter on CamVid with each method, and scores clean and corrupted scenes.

Results collect in results/scenes.jsonl. Without --data, it only prints those.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import torch
from torchvision.transforms import v2

from baselines import AugMixJsd, Method, PerImage, clean_and_two_draws
from loop import fit
from records import FOLDER, Records, mean_and_deviation, print_runs
from schedules import Schedule, one_cycle
from segmenter import Scenes, Segmenter
from vita_aug import MultiSourceBatch, VitaTransform
from vita_aug.evaluation import TEST_CORRUPTIONS, mean_iou
from vita_aug.evaluation.corruptions import SEVERITIES
from vita_aug.evaluation.sets import Corrupted
from vita_aug.precision import default_device
from vita_method import Vita

RECORDS = Records(FOLDER / "scenes.jsonl")
CLASSES, SEEDS = 11, 2
SCHEDULE = Schedule(epochs=100, batch_size=16, peak_rate=0.2, shape=one_cycle)
CORRUPTIONS = [name for name in TEST_CORRUPTIONS if name != "elastic_transform"]


class AugMixTones(AugMixJsd):
    """AugMix with those of its operations that move no pixel."""

    @staticmethod
    def in_loader(images: torch.Tensor) -> torch.Tensor:
        augmix = v2.AugMix(all_ops=False)
        space = augmix._PARTIAL_AUGMENTATION_SPACE
        tones = ("Posterize", "Solarize", "AutoContrast", "Equalize")
        augmix._PARTIAL_AUGMENTATION_SPACE = {name: space[name] for name in tones}
        return clean_and_two_draws(augmix, images)


METHODS = {
    "Flip and crop": Method,
    "`RandomPhotometricDistort`": lambda: PerImage(v2.RandomPhotometricDistort()),
    "AugMix's tone operations + JSD": AugMixTones,
    "`VitaTransform()`": lambda: Vita(VitaTransform()),
    "`MultiSourceBatch()`": lambda: Vita(MultiSourceBatch()),
    '`MultiSourceBatch(recipe="strong")`': lambda: Vita(MultiSourceBatch(recipe="strong")),
}


def corrupted_scenes(test: Scenes, path: Path) -> dict[str, torch.Tensor]:
    """Every scene under each corruption. The scenes take the severities in turn."""
    if not path.exists():
        pairs = [(image, 0) for image in test.images]
        made = {
            name: torch.stack(
                [Corrupted(pairs, name, SEVERITIES[row % 5])[row][0] for row in range(len(test))]
            )
            for name in CORRUPTIONS
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(made, path)
    return torch.load(path)


def run(data: Path, out: Path, name: str, seed: int) -> dict:
    train, test = (Scenes.read(data / split, CLASSES) for split in ("train", "test"))
    torch.manual_seed(seed)
    model = Segmenter(CLASSES).to(default_device(), memory_format=torch.channels_last)
    checkpoint = out / f"{list(METHODS).index(name)}_seed{seed}.pt"
    seconds = fit(model, METHODS[name](), train, SCHEDULE, seed=seed, checkpoint=checkpoint)

    def score(images: torch.Tensor) -> float:
        return mean_iou(model, zip(images.split(16), test.masks.split(16), strict=True))

    corrupted = corrupted_scenes(test, out / "corrupted.pt")
    scores = {corruption: score(images) for corruption, images in corrupted.items()}
    return {"seconds": round(seconds), "clean": score(test.images), "corrupted": scores}


def cells(runs: list[dict]) -> dict[str, str]:
    return {
        "clean": mean_and_deviation(run["clean"] for run in runs),
        "corrupted": mean_and_deviation(fmean(run["corrupted"].values()) for run in runs),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="train/ and test/, each with images/ and masks/")
    parser.add_argument("--out", type=Path, default=Path("runs/scenes"))
    args = parser.parse_args()
    for name in METHODS if args.data else ():
        RECORDS.complete(name, SEEDS, partial(run, args.data, args.out))
    print_runs("Mean IoU in %", "", {name: RECORDS.of(name) for name in METHODS}, cells)
