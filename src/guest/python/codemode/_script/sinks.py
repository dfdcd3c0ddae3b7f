"""Which of a script's calls are to asyncio functions that take awaitables."""

import ast
import asyncio
import re
from typing import Any

from .outline import Outline, called_name

TAKE_AWAITABLES = frozenset(
    {"gather", "create_task", "ensure_future", "wait_for", "shield", "run", "run_until_complete"}
)
TAKE_COLLECTIONS = frozenset({"wait", "as_completed"})
NAMES = TAKE_AWAITABLES | TAKE_COLLECTIONS

# What scripts call a loop, a task group or a runner.
_SCHEDULER = re.compile(r"(loop|^tg|group|runner)$", re.IGNORECASE)


def asyncio_calls(outline: Outline, namespace: dict[str, Any]) -> list[ast.Call]:
    """The name alone does not tell: tools are called `create_task`, `run` and `wait_for` too."""

    def is_asyncio(name: str, expected: object) -> bool:
        bindings = outline.bindings.get(name)
        if not bindings:
            return namespace.get(name) is expected
        return any(_imports_asyncio(binding, outline.parents[binding]) for binding in bindings)

    def is_sink(call: ast.Call) -> bool:
        match call.func:
            case ast.Name(id=name):
                return is_asyncio(name, getattr(asyncio, name, asyncio))
            case ast.Attribute(value=ast.Name(id=name)):
                return is_asyncio(name, asyncio) or _schedules(call, name)
            case ast.Attribute(value=ast.Call() as getter):
                return _schedules(call, called_name(getter))
            case _:
                return False

    return [call for call in outline.all(ast.Call) if called_name(call) in NAMES and is_sink(call)]


def _schedules(call: ast.Call, owner: str) -> bool:
    return bool(call.args and _SCHEDULER.search(owner))


def _imports_asyncio(binding: ast.AST, statement: ast.AST) -> bool:
    return isinstance(binding, ast.alias) and getattr(statement, "module", binding.name) == "asyncio"
