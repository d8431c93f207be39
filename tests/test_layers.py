"""Imports point one way."""

import ast
import graphlib
from importlib.util import resolve_name

from helpers import ROOT

PACKAGE = ROOT / "vita_aug"
# From the bottom. A module imports from its own layer or below.
LAYERS = [
    ("edge", "files", "randomness", "precision"),
    ("operations", "attacks", "translators"),
    ("sources",),
    ("recipes", "objectives", "curriculum"),
    ("views",),
    ("augmenter", "transforms", "batch", "policies"),
    ("",),
    ("cli", "evaluation", "translators.training"),
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports_of(name):
    path, found = MODULES[name], set()
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            inner = (f"{base}.{alias.name}" for alias in node.names)
            found |= {each if each in MODULES else base for each in inner}
    return found & set(MODULES)


def layer_of(name):
    parts = name.split(".")[1:]
    for folder in (".".join(parts[:2]), ".".join(parts[:1])):
        for number, layer in enumerate(LAYERS):
            if folder in layer:
                return number
    raise AssertionError(f"{name} is in no layer")


def test_no_module_imports_from_above():
    pairs = [(name, other) for name in MODULES for other in imports_of(name)]
    assert len(pairs) > 100
    assert [(name, other) for name, other in pairs if layer_of(other) > layer_of(name)] == []


def test_there_is_no_circle():
    order = graphlib.TopologicalSorter({name: imports_of(name) for name in MODULES}).static_order()
    assert set(order) == set(MODULES)


def test_at_most_ten_modules_at_the_top():
    assert len(list(PACKAGE.glob("*.py"))) <= 10
