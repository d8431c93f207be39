"""The result of an evaluation, as numbers, a table and JSON."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

from .corruptions import ALEXNET_ERRORS, GROUPS, SEVERITIES, TEST_CORRUPTIONS


@dataclass
class Report:
    """All figures are in %. `print(report)` gives a table."""

    errors: dict[str, list[float]]
    """For each corruption, the error at severities 1 to 5."""
    clean: float | None = None
    relative_to_alexnet: bool = False
    """Whether a corruption's score is divided by AlexNet's, as is usual on ImageNet-C."""

    @property
    def scores(self) -> dict[str, float]:
        """Each corruption's error over all severities: its CE."""
        return {
            name: fmean(errors) * (100 / ALEXNET_ERRORS[name] if self.relative_to_alexnet else 1)
            for name, errors in self.errors.items()
        }

    @property
    def mce(self) -> float:
        """The mean score. Validation corruptions count only if there is no test corruption."""
        return fmean(self._counted_scores())

    @property
    def spread(self) -> float:
        """The worst corruption's score less the best one's."""
        return max(self._counted_scores()) - min(self._counted_scores())

    def _counted_scores(self) -> list[float]:
        scores = self.scores
        return [scores[name] for name in TEST_CORRUPTIONS if name in scores] or [*scores.values()]

    def summary(self) -> dict[str, float]:
        """Clean error if it is known, each complete group's mean score, mCE and spread."""
        scores = self.scores
        figures = {} if self.clean is None else {"clean": self.clean}
        for group, names in GROUPS.items():
            if set(names) <= set(scores):
                figures[group] = fmean(scores[name] for name in names)
        mean = "mCE" if set(TEST_CORRUPTIONS) <= set(scores) else "mean"
        return {**figures, mean: self.mce, "spread": self.spread}

    def __str__(self) -> str:
        last = "CE (AlexNet = 100)" if self.relative_to_alexnet else "error"
        rows: dict[str, list[float | None]] = {
            name: [*self.errors[name], score] for name, score in self.scores.items()
        }
        rows |= {name: [*[None] * 5, figure] for name, figure in self.summary().items()}
        return markdown_table(["corruption", *map(str, SEVERITIES), last], rows)

    def save(self, path: str | Path) -> None:
        """Writes JSON, which `Report.load` reads."""
        content = json.dumps({**asdict(self), "summary": self.summary()}, indent=1)
        Path(path).write_text(content + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Report:
        try:
            saved = json.loads(Path(path).read_bytes())
            report = cls(saved["errors"], saved["clean"], saved["relative_to_alexnet"])
            report.summary()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is not a report that Report.save wrote: {error!r}") from error
        return report


def markdown_table(header: list[str], rows: Mapping[str, list[float | None]]) -> str:
    def text(name: str) -> str:
        return re.sub(r"[\\|<>\[\]*`&~]|\b_|_\b", r"\\\g<0>", " ".join(name.split()))

    lines = [[text(name) for name in header]]
    lines += [[text(name), *("" if v is None else f"{v:.1f}" for v in rows[name])] for name in rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = (
        [line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=True)]
        for line in lines
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def check_comparable(reports: Mapping[str, Report]) -> None:
    if len({report.relative_to_alexnet for report in reports.values()}) != 1:
        raise ValueError("Expected one or more reports, all relative to AlexNet or none.")


def compare(reports: Mapping[str, Report]) -> str:
    """A Markdown table of named runs, side by side."""
    check_comparable(reports)
    columns = [report.scores | report.summary() for report in reports.values()]
    names = [name for report in reports.values() for name in report.scores]
    names += [name for column in columns for name in column]
    rows = {name: [column.get(name) for column in columns] for name in names}
    return markdown_table(["corruption", *reports], rows)
