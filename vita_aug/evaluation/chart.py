"""A chart of one or more reports."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from .comparison import on_common_ground
from .intervals import Gap, gaps_from_first
from .metrics import PERCENTAGES
from .report import CLEAN, Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def blank_figure(path: str | Path) -> Figure:
    """Fails at once if no chart can be saved at `path`."""
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            "Charts need the 'charts' extra of vita_aug: pip install matplotlib"
        ) from error
    figure = Figure(layout="constrained")
    if Path(path).suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"The chart {path} needs the suffix of a format, such as .png or .svg.")
    return figure


def _places(count: int, run: int, runs: int) -> list[float]:
    return [place - 0.4 + (run + 0.5) * 0.8 / runs for place in range(count)]


def _name_ticks(axes: Axes, names: list[str]) -> None:
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right", parse_math=False)


def _draw_scores(axes: Axes, reports: Mapping[str, Report]) -> None:
    names = list(next(iter(reports.values())).errors)
    for run, report in enumerate(reports.values()):
        heights = [report.scores[name] for name in names]
        axes.bar(_places(len(names), run, len(reports)), heights, 0.8 / len(reports))
    _name_ticks(axes, names)


def _draw_severities(axes: Axes, reports: Mapping[str, Report]) -> None:
    for report in reports.values():
        if graded := [each for name, each in report.errors.items() if name not in report.ungraded]:
            axes.plot(report.severities, [*map(fmean, zip(*graded, strict=True))], marker="o")
        axes.set(xlabel="severity", xticks=report.severities)
    axes.update_datalim([(0, 0)], updatex=False)
    axes.autoscale_view()


def _draw_gaps(axes: Axes, baseline: Report, gaps: list[dict[str, Gap]]) -> None:
    names = [*baseline.errors, CLEAN, baseline.mean_name]
    names = [name for name in names if all(name in each for each in gaps)]
    axes.axhline(0, color="C0")
    for run, each in enumerate(gaps):
        for place, name in zip(_places(len(names), run, len(gaps)), names, strict=True):
            value, low, high = each[name]
            axes.plot(place, value, "o", color=f"C{run + 1}")
            if low is not None and high is not None:
                axes.vlines(place, low, high, color=f"C{run + 1}")
    _name_ticks(axes, names)
    axes.set_ylabel("less the first, with 95% interval")


def save_chart(reports: Mapping[str, Report], path: str | Path) -> None:
    """Draws named runs by corruption and by severity, and their differences from the first.

    It takes what `compare` takes, and needs the `charts` extra.
    """
    figure, reports = blank_figure(path), on_common_ground(reports)
    baseline, gaps = next(iter(reports.values())), gaps_from_first(list(reports.values()))
    has_intervals = any(each[baseline.mean_name].low is not None for each in gaps)
    layout = "SL;GG" if has_intervals else "SL"
    figure.set_size_inches(12, 9 if has_intervals else 5)
    panels = figure.subplot_mosaic(layout, width_ratios=(4, 1))
    _draw_scores(panels["S"], reports)
    labels = [f"{name} ({r.mean_name} {r.formatted(r.mce)})" for name, r in reports.items()]
    swatches = [bars[0] for bars in panels["S"].containers]
    legend = figure.legend(swatches, labels, loc="outside lower center", ncols=2)
    for label in legend.get_texts():
        label.set_parse_math(False)
    _draw_severities(panels["L"], reports)
    if has_intervals:
        _draw_gaps(panels["G"], baseline, gaps)
    plain = baseline.metric + " (%)" * (baseline.metric in PERCENTAGES)
    panels["S"].set_ylabel(
        baseline.unit if baseline.relative_to_alexnet else plain, parse_math=False
    )
    panels["L"].set_ylabel(plain, parse_math=False)
    if limits := baseline.limits():
        figure.suptitle(textwrap.fill(" ".join(limits), 150), size="medium", parse_math=False)
    figure.savefig(path)
