"""Trains the pilot classifier with each method, and prints the table of corruption errors.

Results collect in results/pilot.jsonl. Without --data, it only prints those.
"""

import argparse
import json
import sys
from pathlib import Path
from statistics import fmean, stdev

sys.path.insert(0, str(Path(__file__).parent.parent / "examples"))

import train
from timing import print_table
from vita_aug.evaluation import Report, save_chart

RESULTS = Path(__file__).parent / "results" / "pilot.jsonl"
# The options of examples/train.py, and how many seeds each gets.
RUNS = {
    "--method flip-crop": 1,
    "--method trivialaugment": 1,
    "--method augmix": 3,
    "--method vita": 3,
    "--method vita-transform": 3,
    "--method vita --recipe paper": 1,
    "--method vita-transform --live": 1,
    "--method vita-transform --ablate no-transfer": 1,
    "--method vita-transform --ablate no-translator": 1,
    "--method vita-transform --ablate only-weak": 1,
    "--method vita-transform --ablate only-adversarial": 1,
}
CHARTED = ("--method flip-crop", "--method augmix", "--method vita-transform", "--method vita")


def results() -> list[dict]:
    return [json.loads(line) for line in RESULTS.read_text().splitlines()]


def run(options: str, seed: int, folders: list[str]) -> None:
    if not any((done["options"], done["seed"]) == (options, seed) for done in results()):
        result = train.main([*options.split(), "--seed", str(seed), *folders])
        with RESULTS.open("a") as lines:
            print(json.dumps({"options": options, **result}), file=lines)


def mean_report(runs: list[dict]) -> Report:
    errors = {
        name: [fmean(each) for each in zip(*(run["errors"][name] for run in runs), strict=True)]
        for name in runs[0]["errors"]
    }
    return Report(errors, fmean(run["clean"] for run in runs))


def show(chart: Path | None) -> None:
    runs = {options: [done for done in results() if done["options"] == options] for options in RUNS}
    reports = {options: mean_report(seeds) for options, seeds in runs.items() if seeds}
    rows = []
    for options, report in reports.items():
        cells = {name: f"{figure:.1f}" for name, figure in report.summary().items()}
        if len(runs[options]) > 1:
            cells["clean"] += f" ± {stdev(run['clean'] for run in runs[options]):.1f}"
            cells["mCE"] += f" ± {stdev(Report(run['errors']).mce for run in runs[options]):.1f}"
        ratio = report.mce / reports["--method augmix"].mce
        seconds = str(min(run["seconds"] for run in runs[options]))
        name = options.removeprefix("--method ")
        rows.append(
            [f"`{name}`", str(len(runs[options])), *cells.values(), f"{ratio:.2f}", seconds]
        )
    header = ["--method", "seeds", *cells, "mCE / AugMix's", "seconds"]
    print_table("Error in %: the mean, and the standard deviation over seeds", header, rows)
    if chart:
        save_chart({name.removeprefix("--method "): reports[name] for name in CHARTED}, chart)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="CIFAR-10 as an image folder, or cifar10 to download it")
    parser.add_argument("--corrupted", help="the folder of CIFAR-10-C")
    parser.add_argument("--out", default="runs")
    parser.add_argument("--chart", type=Path, help="where to save a chart by corruption")
    args = parser.parse_args()
    if bool(args.data) != bool(args.corrupted):
        parser.error("give both --data and --corrupted, or neither")
    for options, seeds in RUNS.items() if args.data else ():
        for seed in range(seeds):
            run(
                options,
                seed,
                ["--data", args.data, "--corrupted", args.corrupted, "--out", args.out],
            )
    show(args.chart)
