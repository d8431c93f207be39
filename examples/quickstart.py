"""Trains a small classifier with VITA and with its rivals, and prints their errors."""

import argparse
import sys
from dataclasses import replace

import torch

import vita_aug
from baselines import BASELINES
from classifiers import build_classifier
from image_sets import in_batches, load_splits
from loop import fit
from schedules import SCHEDULES
from vita_aug.evaluation import compare, corrupt_and_evaluate, error_rate
from vita_aug.precision import default_device
from vita_method import Vita


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", default="digits", help="a folder of <class>/<image>, or train/ and test/ of such")
    add("--size", type=int, default=32, help="the side of a training image, 32 or more")
    add("--epochs", type=int, default=10)
    add("--corrupt", type=int, default=100, help="how many test images get all 75 corruptions")
    args = parser.parse_args(argv)
    if args.size < 32 or min(args.epochs, args.corrupt) < 1:
        parser.error("--size must be 32 or more, and --epochs and --corrupt 1 or more")

    splits = load_splits(args.data, args.size)
    rows = torch.randperm(len(splits.test), generator=torch.Generator().manual_seed(0))
    sample = list(zip(*splits.test[rows[: args.corrupt].tolist()], strict=True))
    schedule = replace(SCHEDULES["pilot"], epochs=args.epochs, batch_size=32, peak_rate=0.05)

    reports = {}
    methods = {
        "none": BASELINES["flip-crop"](splits.classes),
        "TrivialAugment": BASELINES["trivialaugment"](splits.classes),
        "AugMix": BASELINES["augmix"](splits.classes),
        "VITA": Vita(vita_aug.MultiSourceBatch()),
    }
    for name, method in methods.items():
        torch.manual_seed(0)
        model = build_classifier("pilot", splits.classes).to(default_device())
        fit(model, method, splits.train, schedule, title=name)
        reports[name] = corrupt_and_evaluate(model, sample)
        reports[name].clean = error_rate(model, in_batches(splits.test))

    print(f"\nError in %\n{compare(reports)}\n")
    for name, report in reports.items():
        print(f"{name:>14}: clean error {report.clean:.1f}%, corrupted error {report.mce:.1f}%")


if __name__ == "__main__":
    try:
        main()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
