"""Markdown in which the user's names stay text."""

import re
from collections.abc import Mapping, Sequence


def as_text(name: object) -> str:
    return re.sub(r"[\\|<>\[\]*`&~$]|\b_|_\b", r"\\\g<0>", " ".join(str(name).split()))


def markdown_table(header: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    """The header and the rows' names are escaped; the cells are not."""
    lines = [[as_text(name) for name in header]]
    lines += [[as_text(name), *cells] for name, cells in rows.items()]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = (
        [line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=True)]
        for line in lines
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def with_notes(table: str, notes: Sequence[str]) -> str:
    return "\n\n".join([table, "\n".join(f"- {as_text(note)}" for note in notes)]).strip()
