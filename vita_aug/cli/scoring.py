"""What `vita-aug evaluate` and `vita-aug compare` do."""

from argparse import Namespace
from typing import Any

from torch import nn

from .. import evaluation
from ..files.models import load_classifier
from ..precision import default_device


def chosen_classifier(args: Namespace) -> tuple[nn.Module, dict[str, Any]]:
    if (args.mean is None) != (args.std is None):
        raise ValueError("Give both --mean and --std, or neither.")
    model, statistics = load_classifier(args.model, args.weights)
    if args.mean:
        statistics = {"mean": args.mean, "std": args.std}
    print(f"{args.model} gets mean={statistics['mean']}, std={statistics['std']}")
    return model.to(default_device()), statistics


def evaluate(args: Namespace) -> None:
    for path in filter(None, (args.json, args.chart)):
        path.parent.mkdir(parents=True, exist_ok=True)
    model, statistics = chosen_classifier(args)
    options = {**statistics, "batch_size": args.batch_size, "workers": args.workers}
    if args.corruptions:
        options["corruptions"] = args.corruptions
    if args.corrupt:
        report = evaluation.corrupt_and_evaluate(model, args.folder, size=args.size, **options)
    else:
        report = evaluation.evaluate(model, args.folder, **options)
    print(report)
    if args.json:
        report.save(args.json)
    if args.chart:
        evaluation.save_chart({args.model: report}, args.chart)


def compare(args: Namespace) -> None:
    print(evaluation.compare({str(path): evaluation.Report.load(path) for path in args.reports}))
