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
from . import mark_blocks, overwrites, placeholders

# The builtin through which a rewritten script reaches the `planned` module.
HOOKS = "__codemode_plan__"

# A placeholder may flow into these as it is, though not as an index, a condition or a key.
_CARRIERS = (
    *(ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.Expr, ast.Await, ast.IfExp),
    *(ast.Attribute, ast.Subscript, ast.Call, ast.keyword),
    *(ast.List, ast.Tuple, ast.Dict, ast.ListComp, ast.DictComp),
)
# Their values, like keys, go on to code that is not rewritten, or to where they cannot be replaced later.
_LEAVING = (
    *(ast.GeneratorExp, ast.Yield, ast.YieldFrom),
    *(ast.Match, ast.FormattedValue, ast.Interpolation, ast.Set, ast.SetComp),
)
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
        emptying = overwrites.find(tree)
        mark_blocks.mark(tree)
        _rewrite(tree)
        for call, names in emptying.items():
            variables = ast.Tuple([ast.Constant(name) for name in names])
            call.func = _hook("before_emptying", call.func, call.func, variables)
        ast.fix_missing_locations(tree)
    return compile(tree, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def _rewrite(node: Any) -> Any:
    if isinstance(node, ast.JoinedStr):
        return _hook("joined", node, *map(_part_of, node.values))
    if _adds_texts(node):
        return _hook("plus", node, _rewrite(node.left), _rewrite(node.right))
    _list_joined_items(node)
    for field, child in ast.iter_fields(node):
        if field in _LEFT_ALONE:
            continue
        if isinstance(child, list):
            setattr(node, field, [_in_place(node, field, item) for item in cast("list[Any]", child)])
        else:
            setattr(node, field, _in_place(node, field, child))
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=rewrite.HOOKS | mark_blocks.HOOKS))):
            pass  # Our own hooks take placeholders.
        case ast.Call():
            node.func = _hook("guard", node.func, node.func)
        case ast.ClassDef():
            for statement in node.body:
                if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                    statement.value = _hook("all_real", statement.value, statement.value)
        case _:
            pass
    return node


def _in_place(parent: Any, field: str, node: Any) -> Any:
    if not isinstance(node, ast.expr) or isinstance(node, ast.Starred):
        return _rewrite(node) if isinstance(node, ast.AST) else node
    may_be_one = isinstance(node, _MAY_GIVE_ONE) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    may_be_one = may_be_one or _adds_texts(node)
    changed = _rewrite(node)
    if isinstance(parent, ast.Return | ast.Lambda):
        return _hook("returned", node, changed)
    context = getattr(parent, "ctx", ast.Load())
    if isinstance(parent, ast.Subscript) and isinstance(context, ast.Store):
        return _hook("container" if field == "value" else "all_real", node, changed)
    is_leaving = isinstance(parent, _LEAVING) or field in ("key", "keys")
    if is_leaving:
        return _hook("all_real", node, changed)
    if field == "value" and _sets_attribute(parent):
        return _hook("attribute", node, changed)
    if field == "value" and isinstance(parent, ast.AugAssign) and not isinstance(node, ast.Constant):
        target = ast.Name(parent.target.id) if isinstance(parent.target, ast.Name) else ast.Constant(None)
        return _hook("added", node, target, changed)
    is_carried = isinstance(parent, _CARRIERS) and field not in ("slice", "test")
    if may_be_one and not (is_carried and isinstance(context, ast.Load)):
        return _hook("real", node, changed)
    return changed


def _part_of(part: ast.expr) -> ast.expr:
    """Each part becomes text before the next is evaluated, as in a plain f-string."""
    if not isinstance(part, ast.FormattedValue):
        return part
    if part.format_spec is None and part.conversion == -1:
        return _hook("text", part, _rewrite(part.value))
    conversion = ast.Constant("" if part.conversion == -1 else chr(part.conversion))
    spec = _hook("real", part, _rewrite(part.format_spec)) if part.format_spec else ast.Constant("")
    return _hook("formatted", part, _rewrite(part.value), conversion, spec)


def _adds_texts(node: ast.AST) -> bool:
    """Whether it is a `+`, or a chain of them, with a string in it."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Add):
        return False
    return any(_is_string(side) or _adds_texts(side) for side in (node.right, node.left))


def _is_string(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and type(node.value) is str)


def _list_joined_items(node: ast.AST) -> None:
    """`join` makes a list of a generator's items anyway, and a list may hold placeholders."""
    match node:
        case ast.Call(ast.Attribute(ast.Constant(str()), "join"), [ast.GeneratorExp() as items]):
            if not any(loop.is_async for loop in items.generators):
                node.args = [ast.copy_location(ast.ListComp(items.elt, items.generators), items)]
        case _:
            pass


def _sets_attribute(statement: ast.AST) -> bool:
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return False
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    parts = (part for target in targets for part in ast.walk(target))
    return any(isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store) for part in parts)
