"""Ends a stage before a script empties a file that it then fills with results.

`open(path, "w")` comes before `json.dump(results, file)`. If the stage ended between the two, the user
would be asked to empty the file, and a skipped result would leave it so.
"""

import ast
import sys
from collections.abc import Generator
from typing import Any, cast

from .. import _errors
from .._script.outline import called_name
from . import placeholders, search

# Whether this run has emptied a file that may be meant for a skipped result.
is_at_risk = False


def find(tree: ast.Module) -> dict[ast.Call, tuple[str, ...]]:
    """Each `open` that empties a file, with the variables that the script reads as it fills that file."""
    found: dict[ast.Call, tuple[str, ...]] = {}
    for block in _blocks_in(tree):
        for at, statement in enumerate(block):
            for call in filter(_empties_file, _own_calls(statement)):
                files = _names_in([statement], ast.Store) if isinstance(statement, ast.Assign) else set[str]()
                later = [each for each in block[at + 1 :] if files & _names_in([each], ast.Load)]
                filling = [statement, *later]
                found[call] = tuple(sorted(_names_in(filling, ast.Load) - _names_in(filling, ast.Store)))
    return found


def before_emptying(function: Any, names: tuple[str, ...]) -> Any:
    global is_at_risk
    frame = sys._getframe(1)
    for name in names:
        value = frame.f_locals.get(name, frame.f_globals.get(name))
        if search.real_except(placeholders.is_skipped, value)[1]:
            is_at_risk = True
    return function


def on_failure(error: BaseException) -> None:
    """Keeps the old content of a file that was emptied and then could not be filled."""
    if is_at_risk and getattr(error, "is_skipped_use", False):
        _errors.ask("run.drop_files", {})


def _blocks_in(tree: ast.Module) -> Generator[list[ast.stmt]]:
    for node in ast.walk(tree):
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list):
                yield cast("list[ast.stmt]", block)


def _own_calls(statement: ast.stmt) -> list[ast.Call]:
    """Those of the statement itself, and not of the blocks under it."""
    parts = (part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr | ast.withitem))
    return [node for part in parts for node in ast.walk(part) if isinstance(node, ast.Call)]


def _empties_file(call: ast.Call) -> bool:
    given = [*call.args[:2], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    modes = (each.value for each in given if isinstance(each, ast.Constant))
    return called_name(call) == "open" and any(mode in ("w", "wb", "wt", "w+") for mode in modes)


def _names_in(statements: list[ast.stmt], context: type[ast.expr_context]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, context)}
