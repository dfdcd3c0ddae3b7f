"""Makes a script leave its value behind: its last expression or assignment, or what it returns."""

import ast

from .outline import Outline, assigned_name

# No script can spell these names.
VALUE = "<value>"
BODY = "<module>"


def keep_value(outline: Outline) -> None:
    for block in final_blocks(outline.tree.body):
        last = block[-1]
        if _is_output(last):
            continue
        if isinstance(last, ast.Expr):
            block[-1] = ast.copy_location(ast.Assign([_target(last)], last.value), last)
        elif isinstance(last, ast.Assign):
            last.targets.append(_target(last))
        elif name := assigned_name(last):
            variable = ast.copy_location(ast.Name(name), last)
            block.append(ast.copy_location(ast.Assign([_target(last)], variable), last))
    if any(not outline.function_of(node) for node in outline.all(ast.Return)):
        _wrap_in_function(outline)


def final_blocks(block: list[ast.stmt]) -> list[list[ast.stmt]]:
    """The blocks that may end with the value: this one, or the branches of its last `if` or `try`."""
    match last := block[-1] if block else None:
        case ast.If():
            branches = [last.body, last.orelse]
        case ast.Try():
            branches = [last.orelse or last.body, *(handler.body for handler in last.handlers)]
        case _:
            return [block] if block else []
    return [final for branch in branches for final in final_blocks(branch)]


def _is_output(statement: ast.stmt) -> bool:
    """`sys.stdout.write` gives a count, which as the value would be added to what it wrote."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(stream, "write"))):
            return ast.unparse(stream).removeprefix("sys.").removesuffix(".buffer") in ("stdout", "stderr")
        case _:
            return False


def _target(place: ast.stmt) -> ast.Name:
    return ast.copy_location(ast.Name(VALUE, ast.Store()), place)


def _wrap_in_function(outline: Outline) -> None:
    """`return` needs a function. Its variables are declared global, so that the session keeps them."""
    tree = outline.tree
    for node in outline.all(ast.AnnAssign):
        if not isinstance(outline.parents[node], ast.ClassDef):
            node.simple = 0  # Python refuses to annotate a global's plain name.
    for node in outline.all(ast.Return):
        if node.value and not outline.function_of(node):
            node.value = ast.copy_location(ast.NamedExpr(_target(node), node.value), node)
    names = [VALUE, *(name for name in outline.bindings if name.isidentifier())]
    # Python allows these two kinds of import only outside a function.
    imports = (statement for statement in tree.body if isinstance(statement, ast.ImportFrom))
    outside = [each for each in imports if each.module == "__future__" or each.names[0].name == "*"]
    inside = [statement for statement in tree.body if statement not in outside]
    function = ast.AsyncFunctionDef(BODY, ast.arguments(), [ast.Global(names), *inside])
    call = ast.Expr(ast.Await(ast.Call(ast.Name(BODY))))
    # On line 0, which tracebacks leave out.
    for added in (function, call):
        added.lineno = added.end_lineno = added.col_offset = added.end_col_offset = 0
    tree.body = [*outside, function, call]
    ast.fix_missing_locations(tree)
