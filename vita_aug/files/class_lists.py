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


def _from_json(content: Any) -> list[str] | dict[str, int]:
    if isinstance(content, list):
        return content
    if all(isinstance(value, int) for value in content.values()):
        return content
    # By number: transformers' id2label, or Keras' {"0": ["n01440764", "tench"]}.
    return _unique((v[0] if isinstance(v, list) else v, int(k)) for k, v in content.items())


def _unique(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    outputs: dict[str, int] = {}
    for name, output in pairs:
        if outputs.setdefault(name, output) != output:
            raise ValueError(f"{name!r} has the outputs {outputs[name]} and {output}")
    return outputs


def _cells(line: str) -> list[str]:
    if match := re.fullmatch(rf"({_SYNSET}) +(\d+)", line):
        return list(match.groups())
    delimiter = next((each for each in "\t;" if each in line), ",")
    (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells if cell.strip()]


def _from_lines(text: str) -> list[str] | dict[str, int]:
    lines = [line for line in map(str.strip, text.splitlines()) if _cells(line)]
    rows = [_cells(line) for line in lines]
    if not any(len(row) > 1 and any(map(str.isdecimal, row)) for row in rows):
        # ImageNet's own list follows each folder name with a description.
        names = (row[0] if len(row) == 1 else line for row, line in zip(rows, lines, strict=True))
        return [re.sub(rf"^({_SYNSET})[\s,;].*", r"\1", name) for name in names]
    if not any(map(str.isdecimal, rows[0])):
        del rows[0]  # a header
    place = 1 if all(row[-1].isdecimal() for row in rows) else 0
    for row in rows:
        if len(row) != 2 or not row[place].isdecimal():
            raise ValueError(f"expected a name and the number of its output, got {row}")
    return _unique((row[1 - place], int(row[place])) for row in rows)


def read_class_list(path: str | Path) -> list[str] | dict[str, int]:
    """A name a line in the order of the outputs, `name,output` lines, or either as JSON."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"The class list {path} is not a file, 'imagenet' or 'numbers'.")
    try:
        text = path.read_text("utf-8-sig")
        classes = _from_json(json.loads(text)) if path.suffix == ".json" else _from_lines(text)
    except (ValueError, AttributeError, csv.Error) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise ValueError(f"Cannot read the class list {path}: {cause}.") from error
    if not classes:
        raise ValueError(f"The class list {path} is empty.")
    return classes
