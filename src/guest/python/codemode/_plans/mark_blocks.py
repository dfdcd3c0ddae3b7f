"""Rewrites a script so that the `blocks` module knows when it can act on a failure, and when it cleans up."""

import ast
import builtins

from .._script import rewrite
from . import blocks

# The builtin through which a rewritten script reaches the `blocks` module.
HOOKS = "__codemode_blocks__"

_START_TASKS = ("create_task", "ensure_future")


def mark(tree: ast.Module) -> None:
    setattr(builtins, HOOKS, blocks)
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    gathers = {node for node in nodes if _collects_failures(node)}
    # A task's calls may start long before it is gathered.
    has_tasks = not (names | attributes).isdisjoint(_START_TASKS)
    for node in nodes:
        match node:
            case ast.Try() | ast.TryStar():
                _mark_try(node)
            case ast.With() | ast.AsyncWith():
                exit_name = "__exit__" if isinstance(node, ast.With) else "__aexit__"
                for item in node.items:
                    item.context_expr = _hook("managed", item.context_expr, item.context_expr, exit_name)
            case ast.Await(value=ast.Call(args=[call])) if call in gathers and not has_tasks:
                if _is_own_hook(node.value):
                    gathers.remove(call)
                    node.value = _hook("gathered", node, node.value)
            case _:
                pass
    # These last for the whole run. The code that `eval` runs is not rewritten, and can read any variable.
    if gathers:
        blocks.Block("gather").__enter__()
    if names & {"eval", "exec"}:
        blocks.Block("eval").__enter__()


def _mark_try(node: ast.Try | ast.TryStar) -> None:
    node.body = _inside("try", node.body)
    for handler in node.handlers:
        handler.body = _inside("clean-up", handler.body)
    if node.finalbody:
        # It also runs when one of these fails.
        node.orelse = _inside("try", node.orelse)
        for handler in node.handlers:
            handler.body = _inside("try", handler.body)
        node.finalbody = _inside("clean-up", node.finalbody)


def _inside(kind: blocks.Kind, body: list[ast.stmt]) -> list[ast.stmt]:
    if not body:
        return body
    return [ast.copy_location(ast.With([ast.withitem(_hook("Block", body[0], kind))], body), body[0])]


def _hook(name: str, at: ast.AST, *args: ast.expr | str) -> ast.Call:
    values = (ast.copy_location(ast.Constant(arg), at) if isinstance(arg, str) else arg for arg in args)
    return rewrite.hook_call(HOOKS, name, at, *values)


def _is_own_hook(node: ast.expr) -> bool:
    """The script's first rewriting puts a hook around all that is awaited."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=rewrite.HOOKS))):
            return True
        case _:
            return False


def _collects_failures(node: ast.AST) -> bool:
    match node:
        case ast.Call(keywords=keywords):
            values = (each.value for each in keywords if each.arg == "return_exceptions")
            return any(not isinstance(value, ast.Constant) or value.value for value in values)
        case ast.Attribute(value=ast.Name(id="asyncio"), attr="wait"):
            return True
        case _:
            return False
