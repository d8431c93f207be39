"""Collecting one model's tallies into a report."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from .. import __version__
from ..edge.normalization import Statistic
from .corruptions import SEVERITIES
from .metrics import Measure, total_figure
from .report import CLEAN, Report
from .subject import Model, Subject

type Models = Model | Mapping[str, Model]


@dataclass(frozen=True)
class Selection:
    """Which severities and images are scored."""

    severities: list[int]
    sample: int | None
    seed: int

    @classmethod
    def of(cls, severities: int | Sequence[int], sample: int | None, seed: int) -> Selection:
        levels = [severities] if isinstance(severities, int) else sorted(set(severities))
        if not levels or not set(levels) <= set(SEVERITIES):
            raise ValueError(f"severities must be some of {SEVERITIES}, got {severities!r}.")
        if sample is not None and not (isinstance(sample, int) and sample > 0):
            raise ValueError(f"sample is a number of images, 1 or more; got {sample!r}.")
        if not 0 <= seed < 2**32:
            raise ValueError(f"seed must be from 0 to 2**32 - 1, got {seed}.")
        return cls([int(level) for level in levels], sample, seed)

    def rows(self, count: int) -> Sequence[int]:
        if self.sample is None or self.sample >= count:
            return range(count)
        return sorted(np.random.default_rng(self.seed).permutation(count)[: self.sample].tolist())

    def record(self, name: str, count: int) -> dict[str, Any]:
        return {"name": name, "images": len(self.rows(count)), "out_of": count}


@dataclass
class Column:
    """The tallies of one corruption at one severity, filled in as the images come."""

    images: int
    tallies: torch.Tensor | None = None
    sums: torch.Tensor | None = None
    filled: int = 0

    def add(self, tallies: torch.Tensor) -> None:
        if self.tallies is None or self.sums is None:
            self.tallies = torch.empty(self.images, *tallies.shape[1:], dtype=torch.float32)
            self.sums = torch.zeros_like(tallies[0])
        self.tallies[self.filled : self.filled + len(tallies)] = tallies
        self.sums += tallies.sum(0)
        self.filled += len(tallies)


@dataclass
class Ledger:
    subject: Subject
    columns: dict[str, dict[int | None, Column]] = field(default_factory=dict)

    def add(self, name: str, severity: int | None, images: int, tallies: torch.Tensor) -> None:
        """`images` is how many the column will have. Some corruptions have no `severity`."""
        self.columns.setdefault(name, {}).setdefault(severity, Column(images)).add(tallies)

    def report(self, selection: Selection, record: dict[str, Any]) -> Report:
        errors = {
            name: [total_figure(column.sums) for column in columns.values()]
            for name, columns in self.columns.items()
        }
        clean = errors.pop(CLEAN, [None])[0]
        report = Report(
            errors,
            clean,
            severities=selection.severities,
            ungraded=[name for name in errors if None in self.columns[name]],
            metric=self.subject.measure.name,
            record={**record, "seed": selection.seed, "version": __version__},
        )
        for name, columns in self.columns.items():
            report.tallies[name] = np.stack([np.asarray(c.tallies) for c in columns.values()])
        return report


def open_ledgers(
    models: Models, mean: Statistic, std: Statistic, measure: Measure, stack: ExitStack
) -> list[Ledger]:
    """The models stay borrowed until `stack` closes."""
    given = list(models.values()) if isinstance(models, Mapping) else [models]
    if not given:
        raise ValueError("There is no model to score.")
    subjects = [Subject(model, mean, std, measure) for model in given]
    for subject in subjects:
        stack.enter_context(subject.borrowed())
    return [Ledger(subject) for subject in subjects]


def like_models(models: Models, reports: list[Report]) -> Any:
    """One report for one model, and a dict for a dict."""
    return dict(zip(models, reports, strict=True)) if isinstance(models, Mapping) else reports[0]


def check_counts(batch_size: int, workers: int | None) -> None:
    if batch_size < 1 or (workers or 0) < 0:
        raise ValueError(
            f"batch_size must be 1 or more, and workers 0 or more; got {batch_size} and {workers}."
        )
