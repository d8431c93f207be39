"""How much of the difference between two reports could be the luck of the images."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from .metrics import figure_of
from .report import CLEAN, Report

RESAMPLES, AT_A_TIME = 2000, 50


class Gap(NamedTuple):
    """One report's figure less another's, with its 95% interval if that can be known."""

    value: float
    low: float | None = None
    high: float | None = None


def _rows(report: Report) -> dict[str, float]:
    return report.scores | report.summary()


def _figures(report: Report) -> dict[str, list[float]]:
    return report.errors if report.clean is None else {**report.errors, CLEAN: [report.clean]}


def _backed_tallies(report: Report) -> dict[str, torch.Tensor]:
    """Those that give the report's figures, which the user may have replaced since."""
    backed = {}
    for name, figures in _figures(report).items():
        if name in report.tallies:
            tallies = torch.from_numpy(report.tallies[name]).double()
            found = figure_of(tallies.sum(1))
            if len(found) == len(figures) and np.allclose(found.numpy(), figures, atol=1e-6):
                backed[name] = tallies
    return backed


def _resampled(report: Report, tallies: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    """Each row's figure on every resample of the images.

    The draws depend on the number of images alone. So an image comes with all its corruptions,
    and as often for one model as for the other.
    """
    parts: dict[str, list[torch.Tensor]] = {name: [] for name in tallies}
    for count in {each.shape[1] for each in tallies.values()}:
        generator = np.random.default_rng(count)
        for _ in range(RESAMPLES // AT_A_TIME):
            picks = generator.integers(count, size=(AT_A_TIME, count))
            weights = torch.from_numpy(np.stack([np.bincount(p, minlength=count) for p in picks]))
            weights = weights.double()
            for name, each in tallies.items():
                if each.shape[1] == count:
                    parts[name].append(figure_of(torch.einsum("rn,snap->rsap", weights, each)))
    figures = {name: torch.cat(each).tolist() for name, each in parts.items()}
    rows = []
    for draw in range(RESAMPLES):
        errors = {name: figures[name][draw] for name in report.errors}
        clean = figures[CLEAN][draw][0] if CLEAN in figures else None
        rows.append(_rows(replace(report, errors=errors, clean=clean)))
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def gaps_from_first(reports: list[Report]) -> list[dict[str, Gap]]:
    """For each report after the first. All must have the same corruptions and images."""
    if len(reports) < 2:
        return []
    draws = []
    for report in reports:
        tallies = _backed_tallies(report)
        draws.append(_resampled(report, tallies) if {*report.errors} <= {*tallies} else {})

    def gap(name: str, value: float, own: dict[str, np.ndarray]) -> Gap:
        if name not in own or name not in draws[0]:
            return Gap(value)
        return Gap(value, *np.nanquantile(own[name] - draws[0][name], [0.025, 0.975]).tolist())

    first = _rows(reports[0])
    return [
        {
            name: gap(name, v - first[name], own)
            for name, v in _rows(report).items()
            if name in first
        }
        for report, own in zip(reports[1:], draws[1:], strict=True)
    ]
