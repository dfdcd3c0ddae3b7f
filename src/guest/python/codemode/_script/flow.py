"""Finds the calls whose results flow to `await` or asyncio. They stay awaitable; others resolve in place.

The search runs backwards from each `await`. Where it loses the trail the call resolves in place,
which costs only concurrency: a script's `await` and `gather` accept plain data.
"""

import ast
import asyncio
import re
from typing import Any

from .. import _proxies
from .outline import COMPREHENSIONS, FUNCTIONS, Function, Outline, called_name, end_of, start_of, variable_of

# Where the awaitable sits inside a value: an index or key for each level, or ANY.
type Path = tuple[object, ...]
ANY = ...

_TAKE_AWAITABLES = frozenset(
    {"gather", "create_task", "ensure_future", "wait_for", "shield", "run", "run_until_complete"}
)
_TAKE_COLLECTIONS = frozenset({"wait", "as_completed"})
ASYNCIO_NAMES = _TAKE_AWAITABLES | _TAKE_COLLECTIONS
# What scripts call a loop, a task group or a runner.
_SCHEDULER = re.compile(r"(loop|^tg|group|runner)$", re.IGNORECASE)

_KEEP_ITEMS = frozenset({"list", "tuple", "set", "deque", "sorted", "reversed", "iter", "islice", "chain"})
_SCOPES = (*FUNCTIONS, *COMPREHENSIONS, ast.Module)
_BLOCKS = ("body", "orelse", "finalbody")
_MAX_PATH = 6


class Flow:
    def __init__(self, outline: Outline, namespace: dict[str, Any]) -> None:
        self._outline = outline
        self._seen: set[tuple[ast.AST, ast.AST, Path]] = set()
        self._sink: ast.AST = outline.tree
        # Each awaitable call, with the places that await it.
        self.sinks: dict[ast.Call, list[ast.AST]] = {}
        # Plain functions that return an awaitable call.
        self.relays: set[str] = set()
        for node in outline.all(ast.Await):
            self._sink = node
            self._from(node.value, ())
        for call in outline.all(ast.Call):
            if called_name(call) in ASYNCIO_NAMES and _is_to_asyncio(call, outline, namespace):
                self._sink = call
                self._from_arguments(call)

    def _from_arguments(self, call: ast.Call) -> None:
        name = called_name(call)
        first = call.args[:1] or [keyword.value for keyword in call.keywords[:1]]
        for argument in call.args if name == "gather" else first:
            if name in _TAKE_AWAITABLES:
                self._from(argument, ())
            # `gather(calls)`, without the star, is forgiven.
            if name in _TAKE_COLLECTIONS or (name == "gather" and len(call.args) == 1):
                self._from(argument, (ANY,))

    def _from(self, node: ast.AST | None, path: Path) -> None:
        """Follows the awaitable at `path` of the value of `node` back to the calls that made it."""
        if node is None or len(path) > _MAX_PATH or (self._sink, node, path) in self._seen:
            return
        self._seen.add((self._sink, node, path))
        match node:
            case ast.Call():
                self._from_call(node, path)
            case ast.Name() | ast.Attribute():
                self._from_variable(node, path)
            case ast.Starred():
                self._from(node.value, (ANY, *path))
            case ast.Subscript():
                is_slice = isinstance(node.slice, ast.Slice)
                self._from(node.value, path if is_slice else (_key(node.slice), *path))
            case ast.NamedExpr():
                self._from(node.value, path)
            case ast.IfExp(body=left, orelse=right) | ast.BinOp(left=left, right=right):
                if path or isinstance(node, ast.IfExp):
                    self._from(left, path)
                    self._from(right, path)
            case ast.BoolOp():
                self._from(node.values[-1], path)
            case _:
                for key, item in _items(node) if path else ():
                    self._from_item(key, item, path)

    def _from_item(self, key: object, item: ast.AST, path: Path) -> None:
        if key is ANY or path[0] is ANY or key == path[0]:
            self._from(item, path[1:])

    def _from_call(self, call: ast.Call, path: Path) -> None:
        name = called_name(call)
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if not path or (name == "map" and len(path) == 1):
            self.sinks.setdefault(call, []).append(self._sink)
        if not path:
            self._from_returns(call)
        if name in ("pop", "popleft", "get"):
            # Tools have these names too, and what `crm.add(x)` was given is not what `crm.get()` gives.
            if owner and not call.keywords and variable_of(owner) not in _proxies.by_global:
                self._from(owner, (ANY, *path))
        elif name == "next" and call.args:
            self._from(call.args[0], (ANY, *path))
        elif path:
            self._from_collection(call, owner, path)

    def _from_collection(self, call: ast.Call, owner: ast.expr | None, path: Path) -> None:
        name, place, rest = called_name(call), path[1:2], path[2:]
        if name in ("values", "copy"):
            self._from(owner, path)
        elif name == "items" and place == (1,):
            self._from(owner, (ANY, *rest))
        elif name == "dict":
            for keyword in call.keywords:
                self._from_item(keyword.arg, keyword.value, path)
        for position, argument in enumerate(call.args):
            if name in _KEEP_ITEMS:
                self._from(argument, (ANY, *path[1:]))
            elif place and (name, place[0]) in (("zip", position), ("enumerate", 1), ("batched", ANY)):
                self._from(argument, (ANY, *rest))

    def _from_returns(self, call: ast.Call) -> None:
        name = variable_of(call.func) or ""
        for binding in self._outline.bindings.get(name, ()):
            parent = self._outline.parents[binding]
            if isinstance(binding, ast.FunctionDef):
                self.relays.add(name)
                for statement in self._outline.all(ast.Return):
                    if self._outline.function_of(statement) is binding:
                        self._from(statement.value, ())
            elif isinstance(parent, ast.Assign) and isinstance(parent.value, ast.Lambda):
                self.relays.add(name)
                self._from(parent.value.body, ())

    def _from_variable(self, use: ast.Name | ast.Attribute, path: Path) -> None:
        name = variable_of(use) or ""
        bindings = self._outline.bindings.get(name, [])
        since = (0, 0)
        if isinstance(use, ast.Name):
            bindings, since = self._reaching(use, bindings)
        for binding in bindings:
            self._into(binding, path)
        for other in self._outline.uses[name] if path else ():
            if start_of(other) >= since:
                self._into_collection(other, path)

    def _reaching(self, use: ast.Name, bindings: list[ast.AST]) -> tuple[list[ast.AST], tuple[int, int]]:
        """The bindings that `use` may see, and the place before which none counts."""
        outline = self._outline
        around = [use, *outline.ancestors(use)]
        scopes = {binding: outline.enclosing(binding, _SCOPES) for binding in bindings}
        scope = next((node for node in around if node in scopes.values()), None)
        visible = sorted((binding for binding in bindings if scopes[binding] is scope), key=start_of)
        if scope is not (outline.function_of(use) or outline.tree):
            return visible, (0, 0)
        earlier = [binding for binding in visible if start_of(binding) < start_of(use)]
        for binding in reversed(earlier):
            statement = outline.parents[binding]
            if not isinstance(statement, ast.Assign) or end_of(statement) > start_of(use):
                continue
            blocks = (getattr(outline.parents[statement], field, []) for field in _BLOCKS)
            if any(statement in block and set(block) & set(around) for block in blocks):
                return earlier[earlier.index(binding) :], start_of(binding)
        return earlier, (0, 0)

    def _into(self, target: ast.AST, path: Path) -> None:
        """Follows what is assigned to `target`."""
        match parent := self._outline.parents[target]:
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.NamedExpr():
                self._from(parent.value, path)
            case ast.For() | ast.comprehension():
                self._from(parent.iter, (ANY, *path))
            case ast.Tuple() | ast.List():
                self._into(parent, (parent.elts.index(target), *path))  # pyright: ignore[reportArgumentType]
            case ast.arguments() if isinstance(target, ast.arg):
                self._into_parameter(target, self._outline.function_of(target), path)
            case _:
                pass

    def _into_collection(self, use: ast.AST, path: Path) -> None:
        """Follows what `use[key] = ...`, `use.append(...)` and the like put in."""
        match parent := self._outline.parents[use]:
            case ast.Subscript(ctx=ast.Store()) if parent.value is use:
                if path[0] is ANY or _key(parent.slice) in (ANY, path[0]):
                    self._into(parent, path[1:])
            case ast.Attribute() if (call := self._outline.call_of(parent)) and call.args:
                if parent.attr in ("append", "appendleft", "add", "insert", "setdefault"):
                    self._from(call.args[-1], path[1:])
                elif parent.attr in ("extend", "update"):
                    self._from(call.args[0], (ANY, *path[1:]))
            case _:
                pass

    def _into_parameter(self, parameter: ast.arg, function: Function | None, path: Path) -> None:
        if function is None or isinstance(function, ast.Lambda):
            return
        positional = function.args.posonlyargs + function.args.args
        for use in self._outline.uses.get(function.name, ()):
            if not (call := self._outline.call_of(use)):
                continue
            for position, argument in enumerate(call.args):
                if position >= len(positional) and parameter is function.args.vararg and path:
                    self._from(argument, path[1:])
                elif parameter in positional[position : position + 1]:
                    self._from(argument, path)
            for keyword in call.keywords:
                if keyword.arg == parameter.arg:
                    self._from(keyword.value, path)


def _is_to_asyncio(call: ast.Call, outline: Outline, namespace: dict[str, Any]) -> bool:
    """The name alone does not tell: tools are called `create_task`, `run` and `wait_for` too."""

    def is_asyncio(name: str, expected: object) -> bool:
        if name not in outline.bindings:
            return namespace.get(name) is expected
        aliases = (binding for binding in outline.bindings[name] if isinstance(binding, ast.alias))
        return any(getattr(outline.parents[alias], "module", alias.name) == "asyncio" for alias in aliases)

    match call.func:
        case ast.Name(id=name):
            return is_asyncio(name, getattr(asyncio, name, asyncio))
        case ast.Attribute(value=ast.Name(id=name)):
            return is_asyncio(name, asyncio) or bool(call.args and _SCHEDULER.search(name))
        case ast.Attribute(value=ast.Call() as getter):
            return bool(call.args and _SCHEDULER.search(called_name(getter)))
        case _:
            return False


def _key(node: ast.AST | None) -> object:
    return node.value if isinstance(node, ast.Constant) else ANY


def _items(node: ast.AST) -> list[tuple[object, ast.AST]]:
    """What a display or a comprehension holds, by key."""
    match node:
        case ast.Tuple() if not any(isinstance(item, ast.Starred) for item in node.elts):
            return list(enumerate(node.elts))
        case ast.List() | ast.Set() | ast.Tuple():
            return [(ANY, item) for item in node.elts]
        case ast.Dict():
            return [(_key(key), item) for key, item in zip(node.keys, node.values, strict=True) if key]
        case ast.ListComp(elt=item) | ast.SetComp(elt=item) | ast.GeneratorExp(elt=item):
            return [(ANY, item)]
        case ast.DictComp():
            return [(ANY, node.value)]
        case _:
            return []
