"""Rewrites a script that runs under a plan, where a write gives a placeholder.

Python's own `is`, `type` and C functions would take a placeholder for an ordinary object. So a placeholder
may only be stored, indexed, put in an f-string or passed to a tool. Wherever else an expression is used, a
function of the `planned` module first makes it real.
"""

import ast
from functools import partial
from types import CodeType
from typing import Any, cast

from .._script import rewrite
from . import placeholders

# The builtin through which a rewritten script reaches the `planned` module.
HOOKS = "__codemode_plan__"

# The places to which a placeholder may flow as it is.
_CARRIERS: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((ast.Assign, ast.AnnAssign, ast.Expr, ast.Await, ast.keyword), ("value",)),
    **dict.fromkeys((ast.Attribute, ast.Subscript, ast.DictComp), ("value",)),
    **dict.fromkeys((ast.List, ast.Tuple), ("elts",)),
    ast.NamedExpr: ("value",),
    ast.Call: ("func", "args"),
    ast.Dict: ("values",),
    ast.ListComp: ("elt",),
    ast.IfExp: ("body", "orelse"),
}
# Their values go on to code that is not rewritten, or to a place where they cannot be replaced later.
_LEAVING = {
    (ast.GeneratorExp, "elt"),
    (ast.Yield, "value"),
    (ast.YieldFrom, "value"),
    (ast.Match, "subject"),
    (ast.FormattedValue, "value"),
    (ast.Interpolation, "value"),
    (ast.Dict, "keys"),
    (ast.DictComp, "key"),
    (ast.Set, "elts"),
    (ast.SetComp, "elt"),
}
_RETURNED = {(ast.Return, "value"), (ast.Lambda, "body")}
_MAY_GIVE_ONE = (
    ast.Name,
    ast.Attribute,
    ast.Subscript,
    ast.Call,
    ast.Await,
    ast.JoinedStr,
    ast.IfExp,
    ast.NamedExpr,
)
_LEFT_ALONE = frozenset({"annotation", "returns", "pattern", "format_spec", "type_params"})

_hook = partial(rewrite.hook_call, HOOKS)


def compile_tree(tree: ast.Module, filename: str) -> CodeType:
    """Compiles a script, which is first rewritten if the run has a plan."""
    if placeholders.mark:
        placeholders.rewritten.add(filename)
        ast.fix_missing_locations(_rewrite(tree))
    return compile(tree, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def _rewrite(node: Any) -> Any:
    if isinstance(node, ast.JoinedStr):
        return _hook("joined", node, *map(_part_of, node.values))
    if _needs_all_watched(node):
        placeholders.watchers += 1  # Its calls may start anywhere, so this holds for the whole run.
    for field, child in ast.iter_fields(node):
        if field in _LEFT_ALONE:
            continue
        if isinstance(child, list):
            setattr(node, field, [_in_place(node, field, item) for item in cast("list[Any]", child)])
        else:
            setattr(node, field, _in_place(node, field, child))
    if isinstance(node, ast.Call) and not _is_own_hook(node.func):
        node.func = _hook("guard", node.func, node.func)
    for statement in node.body if isinstance(node, ast.ClassDef) else ():
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            statement.value = _hook("all_real", statement.value, statement.value)
    if isinstance(node, ast.Try | ast.TryStar) or _suppresses(node):
        block = cast("ast.Try", node)
        watch = ast.With([ast.withitem(_hook("watching", node))], block.body)
        block.body = [ast.copy_location(watch, block)]
    return node


def _in_place(parent: Any, field: str, node: Any) -> Any:
    if not isinstance(node, ast.expr) or isinstance(node, ast.Starred):
        return _rewrite(node) if isinstance(node, ast.AST) else node
    may_be_one = isinstance(node, _MAY_GIVE_ONE) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    changed = _rewrite(node)
    place = (type(cast("ast.AST", parent)), field)
    if place in _RETURNED:
        return _hook("returned", node, changed)
    context = getattr(parent, "ctx", ast.Load())
    if isinstance(parent, ast.Subscript) and isinstance(context, ast.Store):
        return _hook("container" if field == "value" else "all_real", node, changed)
    if place in _LEAVING or (field == "value" and _sets_attribute(parent)):
        return _hook("all_real", node, changed)
    if may_be_one and (not isinstance(context, ast.Load) or field not in _CARRIERS.get(place[0], ())):
        return _hook("real", node, changed)
    return changed


def _part_of(part: ast.expr) -> ast.expr:
    """Each part becomes text before the next is evaluated, as in a plain f-string."""
    if not isinstance(part, ast.FormattedValue):
        return part
    if part.format_spec is None and part.conversion == -1:
        return _hook("text", part, _rewrite(part.value))
    return ast.copy_location(ast.JoinedStr([_rewrite(part)]), part)


def _sets_attribute(statement: ast.AST) -> bool:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    parts = (part for target in targets for part in ast.walk(target))
    return any(isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store) for part in parts)


def _needs_all_watched(node: ast.AST) -> bool:
    """It collects failures, or it runs code that is not rewritten and can read any variable."""
    match node:
        case ast.keyword(arg="return_exceptions") | ast.Attribute(value=ast.Name(id="asyncio"), attr="wait"):
            return True
        case _:
            return isinstance(node, ast.Name) and node.id in ("eval", "exec")


def _suppresses(node: ast.AST) -> bool:
    uses = [item.context_expr for item in node.items] if isinstance(node, ast.With) else []
    return any("suppress" in ast.unparse(use) for use in uses)


def _is_own_hook(function: ast.expr) -> bool:
    return isinstance(function, ast.Attribute) and getattr(function.value, "id", None) == rewrite.HOOKS
