"""The main benchmark: trains on Imagenette with each method, and scores corrupted photos.

Results collect in results/photos.jsonl. Without --data, it only prints those.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import numpy as np
import torch

import train
from image_sets import load_splits
from records import FOLDER, Records, cells_beside, print_runs
from vita_aug.evaluation import TEST_CORRUPTIONS, VALIDATION_CORRUPTIONS
from vita_aug.evaluation.corruptions import SEVERITIES
from vita_aug.evaluation.sets import Corrupted

RECORDS = Records(FOLDER / "photos.jsonl")
PHOTOS_OF_A_CLASS = 10
PILOT = " --size 128 --model photo-pilot --schedule photo-pilot"
FINE_TUNING = " --model resnet-18-imagenette --schedule fine-tune"
OURS = ("vita-transform", "vita")
RIVALS = ("flip-crop", "trivialaugment", "prime", "augmix", "prime-jsd")
SOURCES = ("weak", "adversarial", "translator", "bands")
ONE_VIEW_CHANGES = (*(f"--ablate no-{name}" for name in (*SOURCES, "spectrum")), "--live")
THREE_VIEW_SOURCES = (*SOURCES, "colours", "layout", "shapes", "waves")

# What follows --method in examples/train.py, the options that those share, and their seeds.
EXPERIMENTS = {
    "rivals": ((*RIVALS, *OURS, "vita --recipe strong"), PILOT, 2),
    "fine-tuning": (("flip-crop", "augmix", *OURS), " --size 128" + FINE_TUNING, 2),
    "ablations": ([f"vita-transform {change}" for change in ONE_VIEW_CHANGES], PILOT, 2),
    "three-view-ablations": (
        [f"vita --ablate no-{name}" for name in THREE_VIEW_SOURCES],
        PILOT.replace("128", "64"),  # a quarter of the cost
        1,
    ),
    "48-pixels": (("augmix", *OURS), PILOT.replace("128", "48"), 1),
    "64-pixels": (("augmix", *OURS), PILOT.replace("128", "64"), 1),
    "224-pixels": (("augmix", *OURS), " --size 224" + FINE_TUNING, 1),
    "prime-strength": (
        [f"prime --strength {strength}" for strength in (0.5, 1.0, 2.0)],
        " --hold-out --validation" + PILOT.replace("128", "72"),  # a third of the cost
        1,
    ),
}


def write_corrupted(data: str, size: int, hold_out: bool, folder: Path) -> None:
    """CIFAR-10-C's layout. Each corruption and severity has its own draw of photos."""
    test = load_splits(data, size, hold_out=hold_out).test
    photos, labels = test[list(range(len(test)))]
    generator = torch.Generator().manual_seed(0)
    classes = [(labels == label).nonzero()[:, 0] for label in labels.unique()]
    folder.mkdir(parents=True, exist_ok=True)
    for name in VALIDATION_CORRUPTIONS if hold_out else TEST_CORRUPTIONS:
        corrupted = []
        for severity in SEVERITIES:
            shuffled = (rows[torch.randperm(len(rows), generator=generator)] for rows in classes)
            rows = torch.cat([each[:PHOTOS_OF_A_CLASS] for each in shuffled])
            block = Corrupted(list(zip(photos[rows], labels[rows], strict=True)), name, severity)
            corrupted += [image for image, _ in block]
        np.save(folder / f"{name}.npy", torch.stack(corrupted).permute(0, 2, 3, 1).contiguous())
    np.save(folder / "labels.npy", labels[rows].repeat(len(SEVERITIES)))


def run(data: str, out: Path, options: str, seed: int) -> dict:
    words = [*options.split(), f"--seed={seed}", "--shifts", f"--data={data}", f"--out={out}"]
    args = train.parse_arguments(words)
    corrupted = out / f"{'held-out' if args.hold_out else 'test'}-corrupted-{args.size}px"
    if not (corrupted / "labels.npy").exists():  # it is written last
        write_corrupted(data, args.size, args.hold_out, corrupted)
    return train.main([*words, f"--corrupted={corrupted}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="Imagenette, with train/ and test/")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--out", type=Path, default=Path("runs"))
    args = parser.parse_args()
    for title in args.only:
        methods, shared, seeds = EXPERIMENTS[title]
        options = {f"`{method}`": f"--method {method}{shared}" for method in methods}
        for each in options.values() if args.data else ():
            RECORDS.complete(each, seeds, partial(run, args.data, args.out))
        cells = partial(cells_beside, RECORDS.of(f"--method augmix{shared}"))
        runs = {name: RECORDS.of(each) for name, each in options.items()}
        print_runs(f"{title}, error in %", "--method", runs, cells)


if __name__ == "__main__":
    main()
