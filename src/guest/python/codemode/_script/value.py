"""Makes a script leave its value behind: its last expression or assignment, or what it returns."""

import ast
import copy

from .outline import Outline

# No script can spell these names.
VALUE = "<value>"
BODY = "<module>"


def keep_value(outline: Outline) -> None:
    tree = outline.tree
    returns = [node for node in outline.all(ast.Return) if not outline.function_of(node)]
    _keep_last(tree.body)
    if returns:
        _wrap_in_function(outline)


def _keep_last(block: list[ast.stmt]) -> None:
    match last := block[-1] if block else None:
        case ast.Expr():
            block[-1] = _store(last.value, last)
        case ast.Assign():
            last.targets.append(ast.copy_location(ast.Name(VALUE, ast.Store()), last))
        case ast.AnnAssign(target=ast.Name(), value=ast.expr()) | ast.AugAssign(target=ast.Name()):
            read = copy.copy(last.target)
            read.ctx = ast.Load()
            block.append(_store(read, last))
        case ast.If():
            _keep_last(last.body)
            _keep_last(last.orelse)
        case ast.Try():
            for branch in (last.orelse or last.body, *(handler.body for handler in last.handlers)):
                _keep_last(branch)
        case _:
            pass


def _store(value: ast.expr, place: ast.stmt) -> ast.stmt:
    target = ast.copy_location(ast.Name(VALUE, ast.Store()), place)
    return ast.copy_location(ast.Assign([target], value), place)


def _wrap_in_function(outline: Outline) -> None:
    """`return` needs a function. Its variables are declared global, so that the session keeps them."""
    tree = outline.tree
    for node in outline.all(ast.AnnAssign):
        if not isinstance(outline.parents[node], ast.ClassDef):
            node.simple = 0  # Python refuses to annotate a global's plain name.
    for node in outline.all(ast.Return):
        if node.value and not outline.function_of(node):
            target = ast.copy_location(ast.Name(VALUE, ast.Store()), node)
            node.value = ast.copy_location(ast.NamedExpr(target, node.value), node)
    names = [VALUE, *(name for name in outline.bindings if name.isidentifier())]
    outside = [statement for statement in tree.body if _needs_module(statement)]
    inside = [statement for statement in tree.body if statement not in outside]
    function = ast.AsyncFunctionDef(BODY, ast.arguments(), [ast.Global(names), *inside])
    call = ast.Expr(ast.Await(ast.Call(ast.Name(BODY))))
    # On line 0, which tracebacks leave out.
    for added in (function, call):
        added.lineno = added.end_lineno = added.col_offset = added.end_col_offset = 0
    tree.body = [*outside, function, call]
    ast.fix_missing_locations(tree)


def _needs_module(statement: ast.stmt) -> bool:
    is_import = isinstance(statement, ast.ImportFrom)
    return is_import and (statement.module == "__future__" or statement.names[0].name == "*")
