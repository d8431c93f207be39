"""Trains the pilot classifier in each experiment, and prints their tables.

Results collect in results/pilot.jsonl. Without --data, it only prints those.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import build_cifar10_translator
import train
from records import FOLDER, Records, cells_beside, mean_and_deviation, mean_report, print_runs
from vita_aug.evaluation import Report, save_chart

RECORDS = Records(FOLDER / "pilot.jsonl")
TRANSLATORS = [name for name in build_cifar10_translator.VARIANTS if name != "pix2pix"]

# What follows --method in examples/train.py, and how many seeds each gets.
CORRUPTIONS = {
    "flip-crop": 1,
    "trivialaugment": 1,
    "augmix": 3,
    "vita": 3,
    "vita --live": 1,
    "vita --recipe paper": 1,
    "vita-transform": 2,
}
VARIANTS = {
    "vita-transform": 1,
    "vita-transform --curriculum rise-and-fall": 1,
    **{f"vita-transform --translator {name}": 1 for name in TRANSLATORS},
}
POLICIES = {
    "flip-crop": 1,
    "random-policy": 1,
    "hardest-of-4": 1,
    "learned-policy": 1,
    "hardest-of-4 --curriculum rise-and-fall": 1,
    "random-policy --curriculum rise-and-fall": 1,
}
ADVERSARIAL = {
    "vita --recipe adversarial --ablate no-samples": 1,
    "vita --recipe adversarial": 1,
}
CHARTED = ("flip-crop", "augmix", "vita-transform", "vita")


def corruption_cells(runs: list[dict]) -> dict[str, str]:
    return cells_beside(RECORDS.of("--method augmix"), runs)


def clean_cells(runs: list[dict]) -> dict[str, str]:
    return {"clean": mean_and_deviation(run["clean"] for run in runs)}


def validation_cells(runs: list[dict]) -> dict[str, str]:
    errors = (Report(run["errors"]).mce for run in runs)
    return {**clean_cells(runs), "validation": mean_and_deviation(errors)}


def accuracy_cells(runs: list[dict]) -> dict[str, str]:
    names = runs[0]["accuracy"]
    return {name: mean_and_deviation(run["accuracy"][name] for run in runs) for name in names}


ATTACKED = " --epochs 10 --attacks fgsm pgd-20 pgd-100 cw autoattack --attacked 500"
# The runs, the options that they share, and what their table shows.
EXPERIMENTS = {
    "corruptions": (CORRUPTIONS, "", corruption_cells),
    "variants": (VARIANTS, " --validation", validation_cells),
    "policies": (POLICIES, "", clean_cells),
    "adversarial": (ADVERSARIAL, ATTACKED, accuracy_cells),
}


def run(args: argparse.Namespace, scores_corruptions: bool, options: str, seed: int) -> dict:
    words = [*options.split(), "--seed", str(seed), "--data", args.data, "--out", str(args.out)]
    if "--translator" in words:
        at, work = words.index("--translator") + 1, args.out / "translator"
        variant, words[at] = words[at], str(args.out / "translators" / words[at])
        if not Path(words[at]).exists():
            folders = ["--data", args.data, "--work", str(work), "--out", words[at]]
            build_cifar10_translator.main(["--variant", variant, *folders])
    return train.main(words + ["--corrupted", args.corrupted] * scores_corruptions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="CIFAR-10 as an image folder, or cifar10 to download it")
    parser.add_argument("--corrupted", help="the folder of CIFAR-10-C")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--out", type=Path, default=Path("runs"))
    parser.add_argument("--chart", type=Path, help="where to save a chart by corruption")
    args = parser.parse_args()
    if bool(args.data) != bool(args.corrupted):
        parser.error("give both --data and --corrupted, or neither")
    for title in args.only:
        methods, shared, cells_of = EXPERIMENTS[title]
        options = {method: f"--method {method}{shared}" for method in methods}
        for method, seeds in methods.items() if args.data else ():
            scores_corruptions = title in ("corruptions", "variants")
            RECORDS.complete(options[method], seeds, partial(run, args, scores_corruptions))
        runs = {f"`{method}`": RECORDS.of(options[method]) for method in methods}
        print_runs(f"{title}, in %", "--method", runs, cells_of)
    if args.chart:
        save_chart(
            {name: mean_report(RECORDS.of(f"--method {name}")) for name in CHARTED}, args.chart
        )


if __name__ == "__main__":
    main()
