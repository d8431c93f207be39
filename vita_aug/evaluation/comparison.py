"""Reports side by side."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from .intervals import Gap, gaps_from_first
from .report import Report
from .tables import markdown_table, with_notes


def _data(report: Report) -> dict:
    return report.record.get("data", {})


def _conflict(one: Report, other: Report) -> str | None:
    if one.metric != other.metric:
        return f"one measures {one.metric}, and the other {other.metric}"
    if one.severities != other.severities:
        return f"they have the severities {one.severities} and {other.severities}"
    ours, theirs = (_data(report).get("checksums", {}) for report in (one, other))
    if differing := [name for name in ours if theirs.get(name, ours[name]) != ours[name]]:
        sets = (f"{d['name']} ({d['images']:,} images)" for d in (_data(one), _data(other)))
        return (
            f"they are from different data, {' and '.join(sets)}; the images or labels differ "
            f"for {differing[0].rsplit(' of ', 1)[0]!r}"
        )
    if one.relative_to_alexnet != other.relative_to_alexnet:
        return "only one of them is relative to AlexNet"
    return None


def on_common_ground(reports: Mapping[str, Report]) -> dict[str, Report]:
    """The reports with only the corruptions that all have. Refuses those from different data."""
    if not isinstance(reports, Mapping) or not reports:
        raise ValueError("Expected one or more reports, as a dict from their names.")
    for (name, one), (other_name, other) in combinations(reports.items(), 2):
        if conflict := _conflict(one, other):
            raise ValueError(f"Cannot compare {name} with {other_name}: {conflict}.")
    shared = set.intersection(*(set(report.errors) for report in reports.values()))
    if not shared:
        raise ValueError(f"Cannot compare {', '.join(reports)}: no corruption is in them all.")
    common = {}
    for name, report in reports.items():
        common[name] = replace(
            report, errors={k: v for k, v in report.errors.items() if k in shared}
        )
        common[name].tallies = report.tallies
    return common


def paired_differences(baseline: Report, other: Report) -> dict[str, Gap]:
    """`other` less `baseline` for each corruption and summary row, as `(value, low, high)`.

    The 95% interval comes from resampling the images, the same way for both. `low` and `high` are
    None if a report lacks each image's result.
    """
    common = on_common_ground({"the baseline": baseline, "the other": other})
    return gaps_from_first(list(common.values()))[0]


def _cell(report: Report, gap: Gap | None) -> str:
    if gap is None:
        return ""
    value, low, high = (report.formatted(figure, "+") for figure in gap)
    return f"{value} ({low} to {high})" if low else value


def _verdict(name: str, first: str, report: Report, gap: Gap) -> str:
    if gap.low is None or gap.high is None:
        return f"{name} against {first} has no interval: a report lacks each image's result."
    row = f"The {report.mean_name} of {name}"
    if gap.low <= 0 <= gap.high:
        return f"{row} cannot be told from that of {first} on these images."
    return f"{row} is {'lower' if gap.value < 0 else 'higher'} than that of {first}, beyond noise."


def _cautions(reports: Mapping[str, Report]) -> list[str]:
    notes = []
    if len(reports) > 1 and (unknown := [name for name in reports if not reports[name].record]):
        notes.append(f"Not checked for the same data, as none is recorded: {', '.join(unknown)}.")
    records = {name: report.record for name, report in reports.items() if report.record}
    geometries = {name: each["preprocessing"]["geometry"] for name, each in records.items()}
    if len(set(geometries.values())) > 1:
        notes += [f"The input of {name}: {geometry}." for name, geometry in geometries.items()]
    if len({each["seed"] for each in records.values()}) > 1:
        notes.append("The seeds differ, so the same images had other random corruptions.")
    return notes


def compare(reports: Mapping[str, Report]) -> str:
    """A Markdown table of named runs, with each one's difference from the first.

    A difference has a paired 95% interval. Reports from different data are refused, and summary
    rows cover the corruptions that all have.
    """
    common = on_common_ground(reports)
    (first, baseline), *others = common.items()
    gaps = gaps_from_first(list(common.values()))
    columns = [reports[name].scores | report.summary() for name, report in common.items()]
    names = [name for report in reports.values() for name in report.scores]
    rows = {
        name: [baseline.formatted(column.get(name)) for column in columns]
        + [_cell(baseline, each.get(name)) for each in gaps]
        for name in (*names, *(name for column in columns for name in column))
    }
    titles = [f"{name} - {first}" if len(others) > 1 else "difference" for name, _ in others]
    header = ["corruption", *common, *titles]
    notes = [f"Metric: {baseline.unit}.", *baseline.limits(), *_cautions(common)]
    means = [each[baseline.mean_name] for each in gaps]
    if any(gap.low is not None for gap in means):
        notes.append("Brackets hold paired 95% intervals over the images, not over training runs.")
    notes += [
        _verdict(name, first, baseline, gap) for (name, _), gap in zip(others, means, strict=True)
    ]
    return with_notes(markdown_table(header, rows), notes)
