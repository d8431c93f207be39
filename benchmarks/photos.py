"""The main benchmark: trains on Imagenette with each method, and scores corrupted photos.

Results collect in results/photos.jsonl. Without --data, it only prints those.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import numpy as np
import torch

import train
from image_sets import load_splits
from records import FOLDER, Records
from vita_aug.evaluation import TEST_CORRUPTIONS, VALIDATION_CORRUPTIONS
from vita_aug.evaluation.corruptions import SEVERITIES
from vita_aug.evaluation.sets import Corrupted

RECORDS = Records(FOLDER / "photos.jsonl")
SIZE, PHOTOS_OF_A_CLASS = 128, 10
PILOT = " --model photo-pilot --schedule photo-pilot"
FINE_TUNING = " --model resnet-18-imagenette --schedule fine-tune"
TUNING = PILOT + " --hold-out --validation"


def write_corrupted(data: str, hold_out: bool, folder: Path) -> None:
    """CIFAR-10-C's layout. Each corruption and severity has its own draw of photos."""
    test = load_splits(data, SIZE, hold_out=hold_out).test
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
    hold_out = "--hold-out" in options
    corrupted = out / ("held-out-corrupted" if hold_out else "corrupted")
    if not (corrupted / "labels.npy").exists():  # it is written last
        write_corrupted(data, hold_out, corrupted)
    folders = ["--data", data, "--out", str(out), "--corrupted", str(corrupted)]
    return train.main([*options.split(), f"--seed={seed}", f"--size={SIZE}", "--shifts", *folders])
