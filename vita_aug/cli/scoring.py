"""What `vita-aug evaluate` and `vita-aug compare` do."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from torch import nn

from .. import evaluation
from ..evaluation.chart import blank_figure
from ..files.classifier import Classifier
from ..files.functions import file_of_function, load_function, names_a_function
from ..files.models import load_classifier, source_file
from ..files.outputs import check_output, is_same_file
from ..precision import default_device


def _load(args: Namespace, name: str, weights: Path | None, size: int | None) -> Classifier:
    if (args.mean is None) != (args.std is None):
        raise ValueError("Give both --mean and --std, or neither.")
    found = load_classifier(name, weights, ema=args.ema, prefix=args.prefix, size=size)
    if args.mean:
        found = replace(found, mean=args.mean, std=args.std)
    found.model.to(default_device())
    print(f"Weights of {found.name}: {found.weights}")
    print(f"{found.name} gets mean={found.mean}, std={found.std}")
    return found


def chosen_classifier(args: Namespace) -> tuple[nn.Module, dict[str, Any]]:
    found = _load(args, args.model, args.weights, None)
    return found.model, {"mean": found.mean, "std": found.std}


def _runs(args: Namespace) -> dict[str, tuple[str, Path | None]]:
    """The model and weights of each run, by a name that tells it from the others."""
    models, weights = args.model, args.weights
    if not models:  # a checkpoint may name its own architecture
        models, weights = [str(path) for path in weights], []
    if not models:
        raise ValueError("Name a classifier with --model.")
    models = models * max(len(weights), 1) if len(models) == 1 else models
    if len(weights) not in (0, len(models)):
        raise ValueError("Give one --model for all the --weights, or one for each.")
    pairs = zip(models, weights or [None] * len(models), strict=True)
    runs = {str(path or model): (model, path) for model, path in pairs}
    if len(runs) < len(models):
        raise ValueError("The same model or weights are given twice.")
    if len(args.json) not in (0, len(runs)):
        raise ValueError(f"Give --json once for each of the {len(runs)} model(s).")
    return runs


def _prepare_outputs(
    reports: list[Path], chart: Path | None, inputs: Sequence[Path | None]
) -> None:
    """Before the work, so that none is lost to a bad path."""
    outputs = [*reports, *filter(None, [chart])]
    for one, other in combinations(outputs, 2):
        if is_same_file(one, other):
            raise ValueError(f"Two outputs would both be written to {one}.")
    for path in outputs:
        check_output(path, inputs)
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file to write.")
    if chart:
        blank_figure(chart)
    for path in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)


def _inputs(args: Namespace) -> list[Path | None]:
    sources = [*(source for _, source in args.own), *filter(None, [args.metric, args.classes])]
    paths = [file_of_function(each) if names_a_function(each) else Path(each) for each in sources]
    given = [args.folder, *args.weights, *map(source_file, args.model), *paths]
    return [path and path.expanduser() for path in given]


def _options(args: Namespace) -> dict[str, Any]:
    shared = ("severities", "sample", "classes", "size", "seed", "batch_size", "workers")
    options = {name: getattr(args, name) for name in shared}
    if args.corruptions is not None:
        options["corruptions"] = args.corruptions
    if args.metric:
        options["metric"] = load_function(args.metric)
    if not args.corrupt:
        if args.own or args.cache:
            raise ValueError("--own and --cache need --corrupt, and a folder of clean images.")
        return options
    own = {name: load_function(v) if names_a_function(v) else v for name, v in args.own}
    if len(own) < len(args.own):
        raise ValueError("Two of --own have the same name.")
    return {**options, "own": own, "cache": args.cache}


def evaluate(args: Namespace) -> None:
    runs = _runs(args)
    _prepare_outputs(args.json, args.chart, _inputs(args))
    options = _options(args)
    models = {name: _load(args, *run, args.size) for name, run in runs.items()}
    score = evaluation.corrupt_and_evaluate if args.corrupt else evaluation.evaluate
    reports = score(models, args.folder, **options)
    for path, report in zip(args.json, reports.values(), strict=False):
        report.save(path)
    for name, report in reports.items():
        print(f"The input of {name}: {report.record['preprocessing']['geometry']}")
    print(f"\n{evaluation.compare(reports) if len(reports) > 1 else next(iter(reports.values()))}")
    if args.chart:
        evaluation.save_chart(reports, args.chart)


def compare(args: Namespace) -> None:
    _prepare_outputs([], args.chart, args.reports)
    reports = {str(path): evaluation.Report.load(path) for path in args.reports}
    print(evaluation.compare(reports))
    if args.chart:
        evaluation.save_chart(reports, args.chart)
