"""Telling an agent's or a client's adapter from its source, before it is imported.

It must be imported with no real key in sight, while any other keeps the user's environment.
"""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from pytest_flowbudget._harness.importing import Origin

OTHER_KINDS_MEMBERS = ("run_flow", "create_guard", "create_budget")
_FUNCTIONS = ("connect", "run_agent")
_MOST_FILES = 20


def are_our_parameters(names: Sequence[str]) -> bool:
    words = [name.strip("_") for name in names if name != "self"]
    return words[:1] == ["limit"] and len(words) > 1 or words[1:2] == ["provider"]


def defines_a_call_kind(origin: Origin) -> bool:
    bound = set[str]()
    for node in _nodes(origin):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name in _FUNCTIONS:
            parameters = [*node.args.posonlyargs, *node.args.args]
            if are_our_parameters([parameter.arg for parameter in parameters]):
                return True
        # It may have been made by a factory, whose parameters cannot be seen.
        if isinstance(node, ast.Name) and _name_bound_by(node) in _FUNCTIONS:
            return True
        bound.add(_name_bound_by(node))
    if "agent_command" in bound:
        return True
    return not bound.isdisjoint(_FUNCTIONS) and bound.isdisjoint(OTHER_KINDS_MEMBERS)


def _name_bound_by(node: ast.AST) -> str:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.Name(ctx=ast.Store()):
            return node.id
        case ast.alias():
            return node.asname or node.name
        case ast.keyword():
            return node.arg or ""
    return ""


def _nodes(origin: Origin) -> Iterator[ast.AST]:
    """Of the adapter's file, and of those from which it may take its members."""
    folders = [os.getcwd(), *sys.path]
    first = Path(origin.place) if origin.is_file else _find(origin.place, folders)
    if origin.is_file:
        folders.insert(0, os.path.dirname(origin.place))
    files = [first] if first else []
    wanted = {"*", *_FUNCTIONS, (origin.attribute or "").partition(".")[0]}
    for file in files:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
        except (OSError, SyntaxError, ValueError, RecursionError):  # The import will say so.
            continue
        yield from nodes
        while bases := _bases(nodes, wanted) - wanted:
            wanted |= bases
        for module, level in _modules_that_give(nodes, wanted):
            found = _find(module, [str(file.resolve().parents[level - 1])] if level else folders)
            if found and found not in files and len(files) < _MOST_FILES:
                files.append(found)


def _bases(nodes: list[ast.AST], names: set[str]) -> set[str]:
    classes = (node for node in nodes if isinstance(node, ast.ClassDef) and node.name in names)
    return {
        part for each in classes for base in each.bases for part in ast.unparse(base).split(".")
    }


def _modules_that_give(nodes: list[ast.AST], names: set[str]) -> Iterator[tuple[str, int]]:
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in (alias for alias in node.names if _name_bound_by(alias) in names):
                if isinstance(node, ast.Import):
                    yield alias.name, 0
                else:
                    yield node.module or alias.name, node.level


def _find(module: str, folders: Sequence[str]) -> Path | None:
    """Unlike `importlib.util.find_spec`, this imports no parent package."""
    *packages, name = module.split(".")
    spec = PathFinder.find_spec(name, [os.path.join(folder, *packages) for folder in folders])
    return Path(spec.origin) if spec and spec.origin else None
