"""Rewrites a script's tree in place, so that `await` is optional and harmless slips work."""

import ast
import sys
from typing import cast

from .. import _proxies
from .flow import ASYNCIO_NAMES, Flow
from .outline import FUNCTIONS, Outline, called_name, variable_of

# The builtin through which a rewritten script reaches the `hooks` module.
HOOKS = "__codemode_hooks__"

_LENIENT = ASYNCIO_NAMES | {"loads", "hasattr", "show"}
_ASYNCIO_WAITS = frozenset({"gather", "sleep", "wait", "wait_for", "to_thread"})
_DICT_METHODS = frozenset(name for name in vars(dict) if not name.startswith("_"))


class Names:
    """What earlier scripts with the same globals have defined."""

    def __init__(self) -> None:
        self.give_coroutines: set[str] = set()
        self.shadowed_servers: set[str] = set()


def rewrite(outline: Outline, flow: Flow, names: Names) -> None:
    _note_coroutine_functions(outline, flow, names.give_coroutines)
    calls = [(call, _hooks_of(call, flow, names.give_coroutines)) for call in outline.all(ast.Call)]
    _unshadow_servers(outline, names.shadowed_servers)
    _prefer_keys(outline)
    for call, hooks in calls:
        for hook in hooks:
            call.func = _hook(hook, call.func)
    for node in reversed(outline.all(ast.Await)):  # Inner ones first, while their parents are in the tree.
        if _can_await(outline, node):
            node.value = _hook("awaitable", node.value)
        else:
            _replace(outline.parents[node], node, _hook("resolve", node.value))


def _note_coroutine_functions(outline: Outline, flow: Flow, give_coroutines: set[str]) -> None:
    give_coroutines.difference_update(function.name for function in outline.all(ast.FunctionDef))
    give_coroutines.update(flow.relays)
    for function in outline.all(ast.AsyncFunctionDef):
        is_method = isinstance(outline.parents[function], ast.ClassDef)
        give_coroutines.add(f".{function.name}" if is_method else function.name)


def _hooks_of(call: ast.Call, flow: Flow, give_coroutines: set[str]) -> list[str]:
    """What goes around the call's function, from the inside out."""
    hooks = ["lenient"] if called_name(call) in _LENIENT else []
    if call in flow.sinks:
        return [*hooks, "later"]
    match call:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="asyncio"), attr=name)):
            gives_awaitable = name in _ASYNCIO_WAITS
        case ast.Call(func=ast.Name(id="map"), args=[function, *_]):
            gives_awaitable = variable_of(function) in give_coroutines
        case _:
            gives_awaitable = variable_of(call.func) in give_coroutines or variable_of(call.func) == "gather"
    return [*hooks, "now"] if gives_awaitable else hooks


def _can_await(outline: Outline, node: ast.Await) -> bool:
    for above in outline.ancestors(node):
        if isinstance(above, FUNCTIONS):
            return isinstance(above, ast.AsyncFunctionDef)
        # `sum(await f(x) for x in xs)` would hand `sum` an asynchronous generator.
        if isinstance(above, ast.GeneratorExp) and isinstance(outline.parents[above], ast.Call | ast.Starred):
            return any(loop.is_async for loop in above.generators)
    return True


def _prefer_keys(outline: Outline) -> None:
    for node in outline.all(ast.Attribute):
        if node.attr not in _DICT_METHODS or not isinstance(node.ctx, ast.Load) or outline.call_of(node):
            continue
        # A pattern allows no call, and `self.items` is common in hot loops and never a result.
        if not isinstance(outline.parents[node], ast.pattern) and variable_of(node.value) != "self":
            node.value = _hook("keyed", node.value, node.attr)


def _unshadow_servers(outline: Outline, shadowed: set[str]) -> None:
    for name in outline.bindings.keys() & _proxies.by_global.keys():
        # Only `server = ... server.tool(...) ...` counts.
        statements = (outline.parents[binding] for binding in outline.bindings[name])
        assignments = (each for each in statements if isinstance(each, ast.Assign | ast.AnnAssign))
        parts = (part for assignment in assignments for part in ast.walk(assignment))
        if any(isinstance(part, ast.Attribute) and variable_of(part.value) == name for part in parts):
            shadowed.add(name)
        else:
            shadowed.discard(name)
    for server, proxy in _proxies.by_global.items():
        # The server "time" is `time_mcp`, and scripts write `time.get_current_time()`.
        name = server.removesuffix("_mcp")
        is_hidden = name in shadowed or (name != server and name in sys.stdlib_module_names)
        if not is_hidden or not isinstance(proxy, _proxies.Server):
            continue
        for use in outline.uses.get(name, ()):
            parent = outline.parents[use]
            if isinstance(parent, ast.Attribute) and outline.call_of(parent):
                read = ast.copy_location(ast.Lambda(ast.arguments(), use), use)
                parent.value = _hook("unshadowed", read, server, parent.attr)


def hook_call(builtin: str, name: str, at: ast.AST, *args: ast.expr) -> ast.Call:
    """A call of one of our functions, which a traceback places where `at` is."""
    place = {key: getattr(at, key) for key in at._attributes}
    return ast.Call(ast.Attribute(ast.Name(builtin, **place), name, **place), list(args), **place)


def _hook(name: str, node: ast.expr, *texts: str) -> ast.Call:
    constants = (ast.copy_location(ast.Constant(text), node) for text in texts)
    return hook_call(HOOKS, name, node, node, *constants)


def _replace(parent: ast.AST, old: ast.AST, new: ast.AST) -> None:
    # The parent may have been given a hook around `old` by now.
    for holder in ast.walk(parent):
        for name, field in ast.iter_fields(holder):
            if field is old:
                setattr(holder, name, new)
            elif isinstance(field, list) and old in field:
                items = cast("list[ast.AST]", field)
                items[items.index(old)] = new
