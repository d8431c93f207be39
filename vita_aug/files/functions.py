"""The user's own code, named as `module:function` or `file.py:function`."""

import importlib
import importlib.util
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def names_a_function(text: str) -> bool:
    return bool(re.fullmatch(r"(.+\.py|[\w.]+):\w+", text)) and not Path(text).exists()


def _importable(name: str) -> str:
    """The module's name, now found as `python file.py` or `python -m module` would find it."""
    module = name.rpartition(":")[0]
    file = Path(module).expanduser() if module.endswith(".py") else None
    if file and not file.is_file():
        raise FileNotFoundError(f"{file} is not a file.")
    # It stays on the path, as the function may import its neighbours when it is called.
    if (folder := str(file.resolve().parent if file else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    return file.stem if file else module


def file_of_function(name: str) -> Path | None:
    spec = importlib.util.find_spec(_importable(name))
    return Path(spec.origin) if spec and spec.origin else None


def load_function(name: str) -> Callable[..., Any]:
    if not names_a_function(name):
        raise ValueError(f"Expected module:function or file.py:function, got {name!r}.")
    source, _, attribute = name.rpartition(":")
    found = importlib.import_module(module := _importable(name))
    if source.endswith(".py") and not Path(source).expanduser().samefile(found.__file__ or "."):
        raise ValueError(f"Another module named {module!r} is in use. Rename {source}.")
    if not callable(function := getattr(found, attribute, None)):
        raise ValueError(f"{source} has no function named {attribute!r}.")
    return function
