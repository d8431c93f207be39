"""A chart of one or more reports."""

import math
from collections.abc import Mapping
from pathlib import Path

from .report import Report, check_comparable


def save_chart(reports: Mapping[str, Report], path: str | Path) -> None:
    """Draws named runs by corruption and by severity. Needs the `charts` extra."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            "Charts need the 'charts' extra of vita_aug: pip install matplotlib"
        ) from error

    check_comparable(reports)
    names = list({name: None for report in reports.values() for name in report.errors})
    figure = Figure((12, 4.5), layout="constrained")
    bars, lines = figure.subplots(1, 2, width_ratios=(4, 1))
    width = 0.8 / len(reports)
    for number, report in enumerate(reports.values()):
        heights = [report.scores.get(name, math.nan) for name in names]
        places = [place - 0.4 + number * width for place in range(len(names))]
        bars.bar(places, heights, width, align="edge")
        by_severity = [sum(each) / len(each) for each in zip(*report.errors.values(), strict=True)]
        lines.plot(range(1, 6), by_severity, marker="o")
    bars.set_xticks(range(len(names)), names, rotation=40, ha="right")
    bars.set_ylabel("CE (AlexNet = 100)" if report.relative_to_alexnet else "error (%)")
    lines.set(xlabel="severity", ylabel="error (%)", xticks=range(1, 6), ylim=(0, None))
    labels = [f"{name} (mean {report.mce:.1f})" for name, report in reports.items()]
    for label in bars.legend(bars.containers, labels).get_texts():
        label.set_parse_math(False)
    figure.savefig(path)
