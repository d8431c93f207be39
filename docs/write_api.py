"""Writes docs/api.md from the docstrings."""

import ast
import inspect
import textwrap
from pathlib import Path

import vita_aug.attacks
import vita_aug.evaluation

PAGE = Path(__file__).with_name("api.md")
INTERNAL = {
    *("descend", "differences", "for_lone_image", "restore", "sample"),
    *("state", "step", "unclamped"),
}


def definition(target: object) -> ast.stmt:
    return ast.parse(textwrap.dedent(inspect.getsource(target))).body[0]


def is_documented(node: ast.FunctionDef) -> bool:
    return node.name[0] != "_" and node.name not in INTERNAL and bool(ast.get_docstring(node))


def describe_function(name: str, node: ast.FunctionDef) -> str:
    node.args.args = [
        argument for argument in node.args.args if argument.arg not in ("self", "cls")
    ]
    is_property = any(ast.unparse(each) == "property" for each in node.decorator_list)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    signature = name if is_property else f"{name}({ast.unparse(node.args)})"
    text = (ast.get_docstring(node) or "").replace("Args:\n", "").replace("\n    ", "\n- ")
    return f"`{signature}`\n\n{text.replace('    ', '- ', 1)}".strip()


def describe_class(name: str, kind: type) -> list[str]:
    body, parts, fields = definition(kind).body, [inspect.getdoc(kind)], []
    if kind.__init__.__doc__ and getattr(kind.__init__, "__module__", "").startswith("vita_aug"):
        parts.append(describe_function(name, definition(kind.__init__)))
    for node, after in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.AnnAssign | ast.Assign) and "repr=False" not in ast.unparse(node):
            note = after.value.value if isinstance(after, ast.Expr) else ""
            fields.append(f"- `{ast.unparse(node).removesuffix(' = enum.auto()')}` {note}".strip())
    parts.append("\n".join(fields))
    for node in body:
        if isinstance(node, ast.FunctionDef) and is_documented(node):
            parts.append(describe_function(f"{name}.{node.name}", node))
    return [part for part in parts if part]


def page() -> str:
    parts = ["# API reference", "`docs/write_api.py` writes this page from the docstrings."]
    for module in (vita_aug, vita_aug.attacks, vita_aug.policies, vita_aug.evaluation):
        parts += [f"## `{module.__name__}`", inspect.getdoc(module)]
        for name in module.__all__:
            target = getattr(module, name)
            if inspect.isclass(target):
                parts += [f"### `{name}`", *describe_class(name, target)]
            elif inspect.isfunction(target):
                parts += [f"### `{name}`", describe_function(name, definition(target))]
            elif isinstance(target, dict | tuple):
                parts += [f"### `{name}`", ", ".join(f"`{key}`" for key in target)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
