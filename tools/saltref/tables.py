"""Writes the tables of functions for the Salt release that this Python imports.

usage: PYTHON tools/saltref/tables.py [FOLDER]

FOLDER defaults to compiler/internal/catalog/tables, whose package describes the format. Modules are imported
but no __virtual__ is called, so the tables hold the functions of every platform, whatever this machine has.
"""

from __future__ import annotations

import ast
import importlib
import inspect
import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import salt.utils.templates
import salt.version
from salt.utils.decorators.jinja import JinjaFilter, JinjaGlobal, JinjaTest

FOLDERS = ("states", "modules", "runners", "wheel", "pillar")
UNREADABLE = "(?)"


@dataclass
class Module:
    """All that loads under one name, such as pkg."""

    files: list[str] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)
    signatures: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def top_level(body: list[ast.stmt]) -> list[ast.FunctionDef]:
    """Finds the functions of a module, also those within an if or a try."""
    found = []
    for node in body:
        if isinstance(node, ast.FunctionDef):
            found.append(node)
        elif isinstance(node, (ast.If, ast.Try)):
            found += top_level(node.body + node.orelse)
    return found


def load_names(module: ModuleType, stem: str, virtual: ast.FunctionDef | None) -> set[str]:
    """Returns the names that Salt's loader may give a module."""
    aliases = set(getattr(module, "__virtual_aliases__", ()))
    if virtual is None:
        return aliases | {stem}
    if hasattr(module, "__virtualname__"):
        return aliases | {module.__virtualname__}
    returned = [node.value for node in ast.walk(virtual) if isinstance(node, ast.Return) and node.value]
    firsts = [value.elts[0] if isinstance(value, ast.Tuple) else value for value in returned]
    choices = [side for v in firsts for side in ((v.body, v.orelse) if isinstance(v, ast.IfExp) else (v,))]
    choices = [side for v in choices for side in (v.values if isinstance(v, ast.BoolOp) else (v,))]
    constants = [v.value for v in choices if isinstance(v, ast.Constant)]
    names = {name for name in constants if isinstance(name, str) and name}
    return aliases | (names if names and True not in constants else names | {stem})


def signature_of(function: Any) -> str:
    if not inspect.isfunction(function):
        return UNREADABLE
    words = []
    for p in inspect.signature(function).parameters.values():
        stars = {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}
        words.append(stars[p.kind] if p.kind in stars else p.name + "=" * (p.default is not p.empty))
    return "(" + " ".join(words) + ")"


def read_file(folder: str, path: Path, table: dict[str, Module]) -> None:
    text = path.read_text(encoding="utf-8")
    defined = {node.name: node for node in top_level(ast.parse(text).body)}
    try:
        module = importlib.import_module(f"salt.{folder}.{path.stem}")
    except ImportError as error:
        print(f"{folder}/{path.name}: its signatures are left unread: {error}", file=sys.stderr)
        module = ModuleType(path.stem)
        module.__dict__.update(constants_of(text))
    # A function of another module counts, since __virtual__ may adopt it, as win_file does with those of file.
    adopted = [
        n for n, f in vars(module).items() if inspect.isfunction(f) and f.__module__.startswith(f"salt.{folder}.")
    ]
    aliases = getattr(module, "__func_alias__", {})
    for name in load_names(module, path.stem, defined.get("__virtual__")):
        entry = table[name]
        entry.files.append(path.stem)
        if "setattr(sys.modules" in "".join(text.split()) or "globals().update" in text:
            entry.marks.add("+open")
        if hasattr(module, "__deprecated__"):
            entry.marks.add(f"+leaves={module.__deprecated__[0]}")
        for function in {*defined, *adopted}:
            if not function.startswith("_"):
                entry.signatures[aliases.get(function, function)].add(signature_of(getattr(module, function, None)))


def constants_of(text: str) -> dict[str, Any]:
    """Reads what the loader needs from a module that cannot be imported here."""
    wanted = ("__virtualname__", "__virtual_aliases__", "__func_alias__", "__deprecated__")
    assignments = [node for node in ast.parse(text).body if isinstance(node, ast.Assign)]
    return {
        target.id: ast.literal_eval(node.value)
        for node in assignments
        for target in node.targets
        if isinstance(target, ast.Name) and target.id in wanted
    }


def lines_of(folder: str) -> list[str]:
    table: dict[str, Module] = defaultdict(Module)
    for path in sorted(Path(salt.__file__).with_name(folder).glob("[a-z]*.py")):
        read_file(folder, path, table)
    lines = []
    for name, module in sorted(table.items()):
        if module.signatures:
            lines.append(" ".join([name, *module.files, *sorted(module.marks)]))
            lines += ["\t" + function + "".join(sorted(forms)) for function, forms in sorted(module.signatures.items())]
    return lines


def jinja_lines() -> list[str]:
    """Lists what Salt adds to Jinja. Each helper registers its filters when it is imported."""
    for path in sorted(Path(salt.__file__).with_name("utils").glob("*.py")):
        if "@jinja_" in path.read_text(encoding="utf-8"):
            importlib.import_module(f"salt.utils.{path.stem}")
    serializers = salt.utils.jinja.SerializerExtension(salt.utils.templates.jinja2.Environment()).environment.filters
    own = {name for name, function in serializers.items() if function.__module__.startswith("salt.")}
    kinds = {
        "filters": own | set(JinjaFilter.salt_jinja_filters),
        "globals": JinjaGlobal.salt_jinja_globals,
        "tests": JinjaTest.salt_jinja_tests,
    }
    return [line for kind, names in kinds.items() for line in [kind, *("\t" + n + UNREADABLE for n in sorted(names))]]


def main() -> None:
    warnings.simplefilter("ignore")
    default = Path(__file__).resolve().parents[2] / "compiler/internal/catalog/tables"
    out = Path(sys.argv[1]) if len(sys.argv) > 1 else default
    release = salt.version.__saltstack_version__
    for kind, lines in {"jinja": jinja_lines(), **{folder: lines_of(folder) for folder in FOLDERS}}.items():
        header = f"# Code generated by tools/saltref/tables.py from Salt {release}. DO NOT EDIT."
        (out / f"{release.major}-{kind}.txt").write_text("\n".join([header, *lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
