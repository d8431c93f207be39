"""Making sure that what a command writes is none of what it reads."""

import os
from collections.abc import Iterable
from pathlib import Path

from .images import IMAGE_SUFFIXES, visible_files

# What is read from a folder: images, a corruption set's arrays, a model's weights and config.
_READ_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".safetensors", ".bin"}
_READ_NAMES = ("config.json", "preprocessor_config.json")


def is_same_file(one: str | Path, other: str | Path) -> bool:
    """Also through a symbolic or hard link, and for files that are yet to be written."""
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def _find_in(folder: Path, path: Path) -> Path | None:
    if not path.exists():
        return None
    inode = path.stat().st_ino
    for entry in visible_files(folder):
        # A listing already tells both, so a folder of millions needs no call for each file.
        if (entry.is_symlink() or entry.inode() == inode) and is_same_file(entry.path, path):
            file = Path(entry.path)
            if file.suffix.lower() in _READ_SUFFIXES or file.name in _READ_NAMES:
                return file
    return None


def check_output(path: str | Path, inputs: Iterable[str | Path | None]) -> None:
    """Refuses a `path` that is one of `inputs`, or is an image or other data in a folder of them.

    A None among `inputs` is skipped.
    """
    for given in map(Path, filter(None, inputs)):
        lost = given if is_same_file(path, given) else None
        if not lost and given.is_dir():
            lost = _find_in(given, Path(path))
        if lost:
            raise ValueError(
                f"Writing {path} would overwrite the input {lost}. Choose another output path."
            )
