"""Writes docs/api.md from the docstrings."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable
from enum import Enum
from pathlib import Path

import vita_aug.attacks
import vita_aug.evaluation
from vita_aug.translators.generator import Generator

PAGE = Path(__file__).with_name("api.md")
INTERNAL = {
    "add_to_",
    "for_lone_image",
    "restore",
    "sample",
    "state",
    "step",
    "suited_to",
    "unclamped",
}
MODULES = (vita_aug, vita_aug.sources, vita_aug.attacks, vita_aug.policies, vita_aug.evaluation)


def definition(target: object) -> ast.stmt:
    return ast.parse(textwrap.dedent(inspect.getsource(target))).body[0]


def is_documented(node: ast.FunctionDef) -> bool:
    return node.name[0] != "_" and node.name not in INTERNAL and bool(ast.get_docstring(node))


def spelled_out(default: ast.expr | None, names: dict) -> ast.expr | None:
    """A reader cannot look up a private constant, so a short one's value stands in its place."""
    text = default and repr(eval(ast.unparse(default), names))
    return (
        ast.parse(text, mode="eval").body
        if text and len(text) < 60 and "<" not in text
        else default
    )


def describe_function(name: str, function: Callable) -> str:
    node = definition(function)
    for defaults in (node.args.defaults, node.args.kw_defaults):
        defaults[:] = [spelled_out(each, inspect.unwrap(function).__globals__) for each in defaults]
    node.args.args = [
        argument for argument in node.args.args if argument.arg not in ("self", "cls")
    ]
    is_property = any(ast.unparse(each) == "property" for each in node.decorator_list)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    signature = name if is_property else f"{name}({ast.unparse(node.args)})"
    text, _, arguments = (ast.get_docstring(node) or "").partition("Args:\n")
    items = re.sub(r"^(\w+):", r"- `\1`:", textwrap.dedent(arguments), flags=re.M)
    return "\n\n".join(
        filter(None, (f"`{signature}`", text.strip(), items.replace("\n    ", "\n  ")))
    )


def describe_class(name: str, kind: type) -> list[str]:
    body, parts, fields = definition(kind).body, [inspect.getdoc(kind)], []
    if kind.__init__.__doc__ and getattr(kind.__init__, "__module__", "").startswith("vita_aug"):
        parts.append(describe_function(name, kind.__init__))
    for node, after in zip(body, [*body[1:], None], strict=True):
        is_field = isinstance(node, ast.Assign if issubclass(kind, Enum) else ast.AnnAssign)
        if is_field and "repr=False" not in ast.unparse(node):
            note = after.value.value if isinstance(after, ast.Expr) else ""
            text = ast.unparse(node).removesuffix(" = enum.auto()")
            fields.append(f"- `{text}` {' '.join(note.split())}".strip())
    parts.append("\n".join(fields))
    inherited = definition(Generator).body if issubclass(kind, Generator) else []
    for node in [*inherited, *body]:
        if isinstance(node, ast.FunctionDef) and is_documented(node):
            member = getattr(kind, node.name)
            function = getattr(member, "fget", getattr(member, "func", member))
            parts.append(describe_function(f"{name}.{node.name}", function))
    return [part for part in parts if part]


def page() -> str:
    parts = ["# API reference", "`docs/write_api.py` writes this page from the docstrings."]
    for module in MODULES:
        parts += [f"## `{module.__name__}`", inspect.getdoc(module)]
        for name in module.__all__:
            target = getattr(module, name)
            if inspect.isclass(target):
                parts += [f"### `{name}`", *describe_class(name, target)]
            elif inspect.isfunction(target):
                parts += [f"### `{name}`", describe_function(name, target)]
            elif isinstance(target, dict | tuple):
                parts += [f"### `{name}`", ", ".join(f"`{key}`" for key in target)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
