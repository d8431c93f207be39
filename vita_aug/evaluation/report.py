"""The result of an evaluation, as numbers, a table and JSON."""

import base64
import io
import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from .corruptions import ALEXNET_ERRORS, GROUPS, SEVERITIES, TEST_CORRUPTIONS
from .metrics import ERROR, PERCENTAGES
from .tables import markdown_table, with_notes

CLEAN = "clean"
_SUMMARY_ROWS = (CLEAN, *GROUPS, "mCE", "mean", "mean error", "spread")


def check_names(names: Sequence[str]) -> None:
    is_list = not isinstance(names, str) and all(isinstance(name, str) for name in names)
    if not is_list or not names or len(set(names)) < len(names):
        raise ValueError(f"corruptions must list one or more names, once each; got {names!r}.")
    if taken := [name for name in names if name in _SUMMARY_ROWS]:
        raise ValueError(f"{taken[0]!r} is a row of the summary, so no corruption has that name.")


def _packed(array: np.ndarray) -> str:
    np.save(content := io.BytesIO(), array)
    return base64.b64encode(zlib.compress(content.getvalue())).decode()


def _unpacked(text: str) -> np.ndarray:
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(text))), allow_pickle=False)


@dataclass
class Report:
    """Figures are in %, unless the metric is your own. `print(report)` gives a table."""

    errors: dict[str, list[float]]
    """For each corruption, the error (or other metric) at each of `severities`."""
    clean: float | None = None
    relative_to_alexnet: bool = False
    """Whether a corruption's score is divided by AlexNet's, as is usual on ImageNet-C."""
    severities: list[int] = field(default_factory=lambda: list(SEVERITIES))
    ungraded: list[str] = field(default_factory=list)
    """The user's corruptions that have no severities, and so a single figure."""
    metric: str = ERROR
    record: dict[str, Any] = field(default_factory=dict)
    """The model, weights, data, preprocessing, seed and version."""

    def __post_init__(self) -> None:
        # Each image's result, `(severities, images, 2, parts)`. Not a field: `asdict` stays small.
        self.tallies: dict[str, np.ndarray] = {}

    @property
    def scores(self) -> dict[str, float]:
        """Each corruption's error over all severities: its CE."""
        return {
            name: fmean(errors) * (100 / ALEXNET_ERRORS[name] if self.relative_to_alexnet else 1)
            for name, errors in self.errors.items()
        }

    @property
    def _counted(self) -> list[str]:
        return [name for name in TEST_CORRUPTIONS if name in self.errors] or list(self.errors)

    @property
    def mce(self) -> float:
        """The mean score. Other corruptions count only if there is no test corruption.

        Tables call it mCE only for the error on all 15 corruptions at all five severities.
        """
        return fmean(map(self.scores.__getitem__, self._counted))

    @property
    def mean_error(self) -> float:
        """The same mean, never divided by AlexNet's errors."""
        return fmean(fmean(self.errors[name]) for name in self._counted)

    @property
    def mean_name(self) -> str:
        is_whole = len(self.severities) == len(SEVERITIES) and {*TEST_CORRUPTIONS} <= {*self.errors}
        return "mCE" if is_whole and self.metric == ERROR else "mean"

    @property
    def spread(self) -> float:
        """The worst corruption's score less the best one's."""
        scores = list(map(self.scores.__getitem__, self._counted))
        return max(scores) - min(scores)

    def summary(self) -> dict[str, float]:
        """Clean error if it is known, each complete group's mean score, the mean and spread."""
        scores = self.scores
        figures = {} if self.clean is None else {CLEAN: self.clean}
        for group, names in GROUPS.items():
            if set(names) <= set(scores):
                figures[group] = fmean(scores[name] for name in names)
        figures[self.mean_name] = self.mce
        if self.relative_to_alexnet:
            figures["mean error"] = self.mean_error
        return {**figures, "spread": self.spread}

    @property
    def unit(self) -> str:
        return "CE (AlexNet = 100)" if self.relative_to_alexnet else self.metric

    def formatted(self, figure: float | None, sign: str = "") -> str:
        digits = ".1f" if self.metric in PERCENTAGES else ".4g"
        return "" if figure is None else format(figure, sign + digits)

    def limits(self) -> list[str]:
        """What was left out, in sentences."""
        data, notes = self.record.get("data", {}), []
        if data.get("images") != data.get("out_of"):
            notes.append(
                f"A sample of {data['images']:,} of the {data['out_of']:,} images, "
                f"drawn with seed {self.record['seed']}."
            )
        if len(self.severities) < len(SEVERITIES):
            notes.append(f"Only severity {', '.join(map(str, self.severities))}.")
        if self.record and len(self._counted) != len(TEST_CORRUPTIONS):
            notes.append(f"The mean is over {', '.join(self._counted)}, not the 15 corruptions.")
        elif self.record and len(self.errors) > len(self._counted):
            notes.append("Only the 15 test corruptions count in the mean and spread.")
        return notes

    def __str__(self) -> str:
        blank: list[float | None] = [None] * len(self.severities)
        rows = {
            name: [*(blank if name in self.ungraded else self.errors[name]), score]
            for name, score in self.scores.items()
        }
        rows |= {name: [*blank, figure] for name, figure in self.summary().items()}
        cells = {name: [self.formatted(figure) for figure in row] for name, row in rows.items()}
        header = ["corruption", *map(str, self.severities), self.unit]
        return with_notes(markdown_table(header, cells), self.limits())

    def save(self, path: str | Path) -> None:
        """Writes JSON, which `Report.load` reads. It has each image's result, but no image."""
        tallies = {name: _packed(array) for name, array in self.tallies.items()}
        saved = {**asdict(self), "summary": self.summary(), "tallies": tallies}
        Path(path).write_text(json.dumps(saved, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Report:
        try:
            saved = json.loads(Path(path).read_bytes())
            report = cls(
                **{each.name: saved[each.name] for each in fields(cls) if each.name in saved}
            )
            report.tallies = {name: _unpacked(v) for name, v in saved.get("tallies", {}).items()}
            str(report)
        except (ValueError, KeyError, TypeError, AttributeError, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is not a report that Report.save wrote: {error!r}") from error
        return report
