"""Which output of a model each class name stands for."""

import csv
import json
import operator
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

type Classes = Sequence[str] | Mapping[Any, int] | str | Path

_SYNSET = r"n\d{8}"


def _plain(name: object) -> str:
    return unicodedata.normalize("NFC", str(name))  # macOS stores an accent apart from its letter


@dataclass(frozen=True)
class ClassList:
    places: dict[str, list[int]] | None
    """The outputs that have each name. None if a name is the number of its output."""
    length: int | None = None
    """How many classes the model must have, if every one is listed."""

    @classmethod
    def of(cls, classes: Classes) -> ClassList:
        if classes == "numbers":
            return cls(None)
        if isinstance(classes, str | Path):
            classes = _imagenet() if classes == "imagenet" else read_class_list(classes)
        if isinstance(classes, Mapping):
            return cls({_plain(name): [_output(name, classes[name])] for name in classes})
        places: dict[str, list[int]] = {}
        for output, name in enumerate(classes):
            places.setdefault(_plain(name), []).append(output)
        return cls(places, len(classes))

    def has_all(self, names: Iterable[str]) -> bool:
        return all(len(self._outputs(name)) == 1 for name in names)

    def _outputs(self, name: str) -> list[int]:
        if self.places is None:
            return [int(name)] if name.isdecimal() else []
        return self.places.get(_plain(name), [])

    def output_of(self, name: str) -> int:
        if len(outputs := self._outputs(name)) != 1:
            fault = f"names at the places {outputs}" if outputs else "lacks"
            raise ValueError(f"The images have the class {name!r}, which the class list {fault}.")
        return outputs[0]


def _output(name: object, number: Any) -> int:
    if not hasattr(number, "__index__") or number < 0:
        raise ValueError(f"The class {name!r} must map to the number of an output, got {number!r}.")
    return operator.index(number)


def _imagenet() -> list[str]:
    try:
        from timm.data import ImageNetInfo
    except ImportError as error:
        raise ImportError("ImageNet's class list comes from timm: pip install timm") from error
    return ImageNetInfo().label_names()


def _whole(value: object) -> int | None:
    """Spreadsheets may write 7 as 7.0 or 7E+00."""
    is_number = re.fullmatch(r"\d+(\.\d*)?([eE]\+?\d\d?)?", str(value))
    return int(float(str(value))) if is_number and float(str(value)).is_integer() else None


def _from_rows(rows: Sequence[Sequence[Any]]) -> dict[str, int]:
    """Names and outputs, in either order. If both are numbers, the name comes first."""
    lasts, firsts = (sum(_whole(row[at]) is not None for row in rows) for at in (-1, 0))
    outputs: dict[str, int] = {}
    for row in rows:
        name, *rest = row if lasts >= firsts else row[::-1]
        if len(rest) != 1 or (output := _whole(rest[0])) is None:
            raise ValueError(f"expected a name and the number of its output, got {list(row)}")
        if outputs.setdefault(name, output) != output:
            raise ValueError(f"{name!r} has the outputs {outputs[name]} and {output}")
    return outputs


def _from_json(content: Any) -> list[str] | dict[str, int]:
    if isinstance(content, list):
        return content
    # transformers' id2label and Keras' {"0": ["n01440764", "tench"]} go from outputs to names.
    if all(key.isdecimal() and isinstance(v, str | list) for key, v in content.items()):
        return _from_rows([(v if isinstance(v, str) else v[0], k) for k, v in content.items()])
    return _from_rows(list(content.items()))


def _cells(line: str) -> list[str]:
    if match := re.fullmatch(rf"({_SYNSET}) +(\d+)", line):
        return list(match.groups())
    delimiter = next((each for each in "\t;" if each in line), ",")
    (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells if cell.strip()]


def _has_number(row: list[str]) -> bool:
    return any(_whole(cell) is not None for cell in row)


def _from_lines(text: str) -> list[str] | dict[str, int]:
    lines = [line for line in map(str.strip, text.splitlines()) if _cells(line)]
    rows = [_cells(line) for line in lines]
    if not any(len(row) > 1 and _has_number(row) for row in rows):
        # ImageNet's own list follows each folder name with a description.
        names = (row[0] if len(row) == 1 else line for row, line in zip(rows, lines, strict=True))
        return [re.sub(rf"^({_SYNSET})[\s,;].*", r"\1", name) for name in names]
    return _from_rows(rows if _has_number(rows[0]) else rows[1:])  # or it is a header


def read_class_list(path: str | Path) -> list[str] | dict[str, int]:
    """A name a line in the order of the outputs, `name,output` lines, or either as JSON."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"The class list {path} is not a file, 'imagenet' or 'numbers'.")
    try:
        text = path.read_text("utf-8-sig")
        classes = (
            _from_json(json.loads(text)) if path.suffix.lower() == ".json" else _from_lines(text)
        )
    except (ValueError, AttributeError, IndexError, csv.Error) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise ValueError(f"Cannot read the class list {path}: {cause}.") from error
    if not classes:
        raise ValueError(f"The class list {path} is empty.")
    return classes
