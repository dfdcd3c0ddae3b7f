"""Tells whether a script that stumbled over a skipped result had only its summary left to make.

Such a run has done its job, and a failure would have the model try it again. Anything that is not known to be
harmless counts as work, so a doubt leaves the failure as it is.
"""

import ast
import builtins
import collections
import linecache
import traceback
from types import FrameType, ModuleType
from typing import Any, cast

from .._script import source
from . import places
from .placeholders import Placeholder

_DATA = (str, bytes, int, float, type(None), list, tuple, set, dict, Placeholder)
_MODULES = ("json", "math", "statistics", "textwrap", "collections", "pprint")
_FUNCTIONS = (
    *(print, repr, format, str, int, float, bool, list, tuple, set, dict, type, isinstance),
    *(len, sum, min, max, abs, round, any, all, sorted, reversed, enumerate, zip, range, map, filter, next),
)
_METHODS = frozenset(name for kind in (str, list, set, collections.Counter) for name in dir(kind))
_STATEMENTS = (ast.Expr, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return, ast.If, ast.For, ast.Continue)
_LOOPS = (ast.For, ast.comprehension)
_UNBOUND: Any = object()


def note_on(error: BaseException) -> str | None:
    """Gives nothing if the run must fail with this error."""
    if not getattr(error, "is_skipped_use", False):
        return None
    frames = [each for each in traceback.walk_tb(error.__traceback__) if _is_statement_of_script(*each)]
    if not frames or any(frame.f_code.co_filename != places.script for frame, _ in frames):
        return None
    tree = source.parse("".join(linecache.getlines(places.script)), places.script)
    callees = [frame.f_code.co_name for frame, _ in frames[1:]]
    for (frame, line), callee in zip(frames, [*callees, None], strict=True):
        rest = _rest_of(tree, frame, line)
        if not rest or (callee and not _drop_call(rest[0], callee)) or not _only_reports(rest, frame):
            return None
    return (
        f"Line {frames[-1][1]} computes with the result of a skipped write, so the script ended there and "
        "its output is not whole. The lines that were left call no tool, so there is nothing to retry."
    )


def _is_statement_of_script(frame: FrameType, line: int) -> bool:
    code = frame.f_code
    return source.is_script(code.co_filename) and line > 0 and code.co_name not in ("<genexpr>", "<lambda>")


def _rest_of(tree: ast.Module, frame: FrameType, line: int) -> list[ast.stmt]:
    """The statements of the frame's function, from the outermost one that has this line."""
    body = tree.body
    for node in ast.walk(tree):
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        if (
            is_function
            and node.name == frame.f_code.co_name
            and node.lineno <= line <= (node.end_lineno or 0)
        ):
            body = node.body
    return [statement for statement in body if (statement.end_lineno or 0) >= line]


def _drop_call(statement: ast.stmt, name: str) -> bool:
    """Takes out the call that is under way, as in `await main()`. It fails if that may be made again."""
    dropper = _CallDropper(name)
    dropper.visit(statement)
    return dropper.count == 1 and not any(isinstance(node, _LOOPS) for node in ast.walk(statement))


class _CallDropper(ast.NodeTransformer):
    def __init__(self, name: str) -> None:
        self._name = name
        self.count = 0

    def visit(self, node: ast.AST) -> Any:
        match self.generic_visit(node):
            case ast.Call(func=ast.Name(id=self._name)):
                self.count += 1
            case ast.Await(ast.Constant()):
                pass
            case ast.Call(func=ast.Attribute(ast.Name("asyncio"), "run"), args=[ast.Constant()]):
                pass
            case _:
                return node
        return ast.Constant(None)


def _only_reports(statements: list[ast.stmt], frame: FrameType) -> bool:
    variables = {**vars(builtins), **frame.f_globals, **frame.f_locals}
    return all(_is_harmless(node, variables) for statement in statements for node in ast.walk(statement))


def _is_harmless(node: ast.AST, variables: dict[str, Any]) -> bool:
    match node:
        case ast.Name(name, ast.Load()):
            value = variables.get(name, _UNBOUND)
            return (
                value is _UNBOUND or issubclass(type(cast("object", value)), _DATA) or _only_computes(value)
            )
        case ast.Call(func=ast.Name(name)):
            return _only_computes(variables.get(name))
        case ast.Call(func=ast.Attribute(ast.Name(name))) if _only_computes(variables.get(name)):
            return True
        case ast.Call(func=function):
            return isinstance(function, ast.Attribute) and function.attr in _METHODS
        case ast.stmt():
            return isinstance(node, _STATEMENTS)
        case _:
            return not isinstance(node, ast.Await)


def _only_computes(value: object) -> bool:
    if type(value) is ModuleType:
        return value.__name__ in _MODULES
    is_known = any(value is function for function in _FUNCTIONS)
    return is_known or getattr(value, "__module__", None) in _MODULES
