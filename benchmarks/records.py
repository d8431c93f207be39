"""Training results, kept as JSON lines so that a benchmark skips what it has already run."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

from timing import print_table
from vita_aug.evaluation import Report

FOLDER = Path(__file__).parent / "results"


@dataclass
class Records:
    path: Path

    def of(self, options: str) -> list[dict]:
        """One result for each seed that has been run with `options`."""
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return [run for run in map(json.loads, lines) if run["options"] == options]

    def add(self, options: str, seed: int, result: dict) -> None:
        # A report's record names folders of the machine that it ran on.
        result = {key: value for key, value in result.items() if key != "record"}
        with self.path.open("a") as lines:
            print(json.dumps({"options": options, "seed": seed, **result}), file=lines)

    def complete(self, options: str, seeds: int, run: Callable[[str, int], dict]) -> None:
        """Adds `run(options, seed)` for each seed that is missing."""
        for seed in range(seeds):
            if not any(done["seed"] == seed for done in self.of(options)):
                self.add(options, seed, run(options, seed))


def mean_and_deviation(figures: Iterable[float]) -> str:
    figures = list(figures)
    return f"{fmean(figures):.1f}" + (f" ± {stdev(figures):.1f}" if len(figures) > 1 else "")


def mean_report(runs: list[dict]) -> Report:
    errors = {
        name: [fmean(each) for each in zip(*(run["errors"][name] for run in runs), strict=True)]
        for name in runs[0]["errors"]
    }
    return Report(errors, fmean(run["clean"] for run in runs))


def error_cells(runs: list[dict]) -> dict[str, str]:
    """Clean error, each group's and mCE, over the seeds."""
    report = mean_report(runs)
    cells = {name: f"{figure:.1f}" for name, figure in report.summary().items()}
    cells["clean"] = mean_and_deviation(run["clean"] for run in runs)
    cells[report.mean_name] = mean_and_deviation(Report(run["errors"]).mce for run in runs)
    return cells


def cells_beside(rival: list[dict], runs: list[dict]) -> dict[str, str]:
    """With the ratio to the runs of AugMix, and the mean over the shifts if those were scored."""
    cells = error_cells(runs)
    if rival:
        cells["over AugMix's"] = f"{mean_report(runs).mce / mean_report(rival).mce:.2f}"
    if "shifts" in runs[0]:
        cells["shifts"] = mean_and_deviation(fmean(run["shifts"].values()) for run in runs)
    return cells


def print_runs(
    title: str,
    heading: str,
    runs_by_name: dict[str, list[dict]],
    cells_of: Callable[[list[dict]], dict[str, str]],
) -> None:
    """A row for each name that has been run: its seeds and its cells."""
    rows = [
        {heading: name, "seeds": str(len(runs)), **cells_of(runs)}
        for name, runs in runs_by_name.items()
        if runs
    ]
    if rows:
        print_table(title, list(rows[0]), [list(row.values()) for row in rows])
