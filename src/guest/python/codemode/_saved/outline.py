"""Reads a saved script's description and signature without running it.

The types of `main` may be classes of the script's own. So a skeleton is made from its tree and evaluated
in its place. It has imports from a few standard modules, the fields of classes, constants, and `main` with
no body. It has no call, loop or decorator of the script's.
"""

import ast
import dataclasses
import inspect
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

from .._script import prelude
from .._script.outline import Outline, is_main, variable_of
from .._worker import docstrings, signatures
from .._worker.signatures import Refusal

type Main = ast.FunctionDef | ast.AsyncFunctionDef

_MODULES = frozenset(
    {"typing", "collections.abc", "dataclasses", "datetime", "decimal", "enum", "pathlib", "uuid"}
)
_INERT = (
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.Set),
    *(ast.BinOp, ast.BitOr, ast.UnaryOp, ast.USub, ast.Load),
)
_NONE = ast.Constant(None)


def describe(text: str) -> dict[str, Any]:
    """The description and the schemas, or else a `refusal`."""
    try:
        tree = ast.parse(text)
        main = _main_of(tree)
        described = signatures.describe(_skeleton(tree, main))
    except SyntaxError as error:
        return {"refusal": f"line {error.lineno}: {error.msg}"}
    except Exception as error:
        return {"refusal": str(error) or type(error).__name__}
    own, notes = docstrings.parse(ast.get_docstring(tree) or "")
    for name, schema in described["inputSchema"]["properties"].items():
        if name in notes:
            schema.setdefault("description", notes[name])
    texts = [own, described["description"]]
    return described | {"description": own if own.startswith(texts[1]) else "\n\n".join(filter(None, texts))}


def _main_of(tree: ast.Module) -> Main:
    found = [node for node in tree.body if is_main(node)]
    if not found:
        raise Refusal("it has no function named main. Give it one, such as: async def main(days: int = 30)")
    # Each call would run `main` twice, and so would each of its writes.
    if line := line_that_calls_main(tree.body):
        raise Refusal(f"line {line} calls main, which codemode does itself. Remove that line")
    return found[-1]


def line_that_calls_main(statements: list[ast.stmt]) -> int | None:
    """Of the statements that run when the file is loaded. A call through another function counts too."""
    callers = {"main"}
    for node in statements:
        calls = (part for part in ast.walk(node) if isinstance(part, ast.Call))
        call = next((each for each in calls if variable_of(each.func) in callers), None)
        if call and isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            callers.add(node.name)
        elif call and not is_main_guard(node):
            return call.lineno
    return None


def is_main_guard(node: ast.stmt) -> bool:
    """A saved script has another `__name__`, so it skips such a block."""
    return isinstance(node, ast.If) and not node.orelse and "'__main__'" in ast.unparse(node.test)


def _skeleton(tree: ast.Module, main: Main) -> Any:
    module = sys.modules["codemode.skeleton"] = ModuleType("codemode.skeleton")
    namespace = vars(module)
    namespace["__dataclass"] = dataclasses.dataclass
    parts = [part for node in tree.body if (part := _inert(node))]
    arguments = main.args
    for argument in ast.walk(arguments):
        if isinstance(argument, ast.arg):
            argument.annotation = _if_inert(argument.annotation)
    docstring = ast.Expr(ast.Constant(inspect.cleandoc(ast.get_docstring(main) or "")))
    bare = ast.FunctionDef("main", arguments, [docstring], [], _if_inert(main.returns))
    prelude.undefined_names(Outline(ast.Module([*parts, bare], [])), namespace)
    for part in parts:
        with suppress(Exception):  # A part that needs what was left out only loses its type.
            _run(part, namespace)
    arguments.defaults = [_default(node, namespace) for node in arguments.defaults]
    arguments.kw_defaults = [node and _default(node, namespace) for node in arguments.kw_defaults]
    _run(bare, namespace)
    return namespace["main"]


def _run(statement: ast.stmt, namespace: dict[str, Any]) -> None:
    module = ast.parse(ast.unparse(ast.fix_missing_locations(statement)))
    exec(compile(module, "<skeleton>", "exec", dont_inherit=True), namespace)


def _if_inert(node: ast.expr | None) -> ast.expr | None:
    return node if node and all(isinstance(part, _INERT) for part in ast.walk(node)) else None


def _default(node: ast.expr, namespace: dict[str, Any]) -> ast.expr:
    """A default that is computed is not shown, and its parameter stays optional."""
    with suppress(Exception):
        if _if_inert(node):
            _run(ast.Expr(node), namespace)
            return node
    return _NONE


def _inert(node: ast.stmt) -> ast.stmt | None:
    match node:
        case ast.Import() if all(alias.name in _MODULES for alias in node.names):
            return node
        case ast.ImportFrom() if node.module in _MODULES and not node.level:
            return node
        case ast.Assign(targets=[ast.Name()]) | ast.TypeAlias() if _if_inert(node.value):
            return node
        case ast.AnnAssign(target=ast.Name()):
            value = node.value and (_if_inert(node.value) or _NONE)
            return ast.AnnAssign(node.target, _if_inert(node.annotation) or ast.Name("object"), value, 1)
        case ast.ClassDef() if all(map(_if_inert, (*node.bases, *(word.value for word in node.keywords)))):
            return _inert_class(node)
        case _:
            return None


def _inert_class(node: ast.ClassDef) -> ast.ClassDef | None:
    statements = [each for each in node.body if isinstance(each, ast.Assign | ast.AnnAssign)]
    fields = [part for each in statements if (part := _inert(each))]
    if len(fields) < len(statements):
        return None  # An enum without some of its members would refuse valid values.
    is_record = any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list)
    decorators = [ast.parse("__dataclass(kw_only=True)", mode="eval").body] * is_record
    return ast.ClassDef(node.name, node.bases, node.keywords, fields or [ast.Pass()], decorators)
