"""Has the gateway check a script's calls before any of it runs."""

import ast
import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any

from .. import _errors, _proxies
from .._proxies import Server, Tool
from . import prelude, source
from .flow import Flow
from .outline import FUNCTIONS, Outline, called_name, end_of, start_of

type Problem = dict[str, Any]
type Found = Iterator[tuple[ast.Call, dict[str, Any]]]

# With any of these, a script may define names in ways that no scan sees.
_DYNAMIC = frozenset({"exec", "globals", "locals", "vars", "setattr"})
_CALLEE = re.compile(r"(?:await +)?(?P<server>[\w-]+)\.(?P<tool>[\w-]+)(?=\()")
# Not meant as servers. Their NameError has a hint of its own.
_FROM_JAVASCRIPT = frozenset({"console", "JSON", "Promise", "Object"})
# Servers that a setting adds. The gateway says which.
_FROM_SETTINGS = frozenset({"workspace", "local"})
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def check(
    outline: Outline, flow: Flow, namespace: dict[str, Any], undefined: list[str], script: source.Source
) -> list[str]:
    """Raises for all that is certain to fail, and gives warnings for what may."""
    if not _proxies.servers and _FROM_SETTINGS.isdisjoint(undefined):
        return []
    certainty = _Certainty(outline, flow)
    errors: list[Problem] = []
    warnings: list[Problem] = []
    for node, message in _hyphenated_names(outline, script.lines):
        (errors if certainty.of(node) else warnings).append({"line": node.lineno, "message": message})
    # A script that saves another may go on to call it.
    not_yet = "scripts" if ".save" in outline.uses or "save" in outline.uses else ""
    explained = {problem["line"] for problem in errors + warnings}

    def described(found: Found) -> list[dict[str, Any]]:
        return [
            {"line": call.lineno, "certain": certainty.of(call), **callee}
            for call, callee in found
            if call.lineno not in explained and callee.get("server", callee.get("name")) != not_yet
        ]

    calls, unknown = described(_tool_calls(outline, namespace)), described(_unknown_calls(outline, undefined))
    if calls or unknown:
        found = _errors.ask("catalog.check", {"calls": calls, "unknown": unknown}).result
        errors += found["errors"]
        warnings += found["warnings"]
    if not errors:
        return _worded(warnings)
    are_all_names = {error["line"] for error in errors} <= {use["line"] for use in unknown}
    kind = NameError if are_all_names else _errors.ValidationError
    saved = source.saved_name(script.filename)
    heading = f"{saved} was not run, since its calls are wrong." if saved else "Nothing was run."
    raise kind("\n".join([heading, *_worded(errors + warnings)]))


class _Certainty:
    """Whether a wrong call is certain to fail the script: nothing guards it or catches its error."""

    def __init__(self, outline: Outline, flow: Flow) -> None:
        self._outline = outline
        self._flow = flow
        self._known: dict[ast.AST, bool] = {}

    def of(self, node: ast.AST) -> bool:
        if node not in self._known:
            self._known[node] = False  # A function does not make itself certain by calling itself.
            sinks = self._flow.sinks.get(node, ()) if isinstance(node, ast.Call) else ()
            self._known[node] = self._is_reached(node) and all(map(self._lets_errors_out, sinks))
        return self._known[node]

    def _lets_errors_out(self, sink: ast.AST) -> bool:
        if isinstance(sink, ast.Call):
            keeps_errors = any(keyword.arg == "return_exceptions" for keyword in sink.keywords)
            if keeps_errors or called_name(sink) in ("wait", "as_completed"):
                return False
        return self.of(sink)

    def _is_reached(self, node: ast.AST) -> bool:
        inner = node
        for outer in self._outline.ancestors(node):
            if outer in self._first_exits and self._first_exits[outer] <= start_of(node):
                return False  # An earlier statement may leave this loop or function.
            if isinstance(outer, ast.FunctionDef | ast.AsyncFunctionDef):
                calls = map(self._outline.call_of, self._outline.uses.get(outer.name, ()))
                return not outer.decorator_list and any(self.of(call) for call in calls if call)
            if _guards(outer, inner):
                return False
            inner = outer
        return True

    @cached_property
    def _first_exits(self) -> dict[ast.AST, tuple[int, int]]:
        """Where each loop, each function and the script can first be left."""
        outline = self._outline
        stops = [call for call in outline.all(ast.Call) if called_name(call) in ("exit", "quit")]
        ways: dict[ast.AST, tuple[type, ...]] = dict.fromkeys(stops, FUNCTIONS)
        ways |= dict.fromkeys((*outline.all(ast.Return), *outline.all(ast.Raise)), FUNCTIONS)
        ways |= dict.fromkeys((*outline.all(ast.Continue), *outline.all(ast.Break)), _LOOPS)
        last_first = sorted(ways, key=end_of, reverse=True)
        return {outline.enclosing(way, ways[way]) or outline.tree: end_of(way) for way in last_first}


def _guards(outer: ast.AST, inner: ast.AST) -> bool:
    """Whether `outer` may keep `inner` from running. The body of a `for` is assumed to run."""
    match outer:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
            return inner not in outer.body
        case ast.While(test=ast.Constant(value=True)):
            return False
        case ast.If() | ast.IfExp() | ast.While():
            return inner is not outer.test
        case ast.BoolOp():
            return inner is not outer.values[0]
        case ast.Try() | ast.TryStar() | ast.match_case() | ast.Lambda():
            return True
        case ast.With() | ast.AsyncWith():
            managers = (item.context_expr for item in outer.items)
            return any(isinstance(call, ast.Call) and called_name(call) == "suppress" for call in managers)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return inner not in outer.generators and any(loop.ifs for loop in outer.generators)
        case _:
            return False


def _hyphenated_names(outline: Outline, lines: list[str]) -> Iterator[tuple[ast.BinOp, str]]:
    """`crm.note-add()` and `my-crm.find()` parse, as subtractions."""
    for node in outline.all(ast.BinOp):
        may_be_callee = isinstance(node.left, ast.Name | ast.Attribute | ast.Await)
        if not isinstance(node.op, ast.Sub) or not may_be_callee:
            continue
        line = lines[node.lineno - 1]
        callee = _CALLEE.match(line, len(line.encode()[: node.col_offset].decode()))
        if not callee or "-" not in callee[0]:
            continue
        server, tool = callee["server"].replace("-", "_"), callee["tool"]
        if server in _proxies.by_global and _keeps_meaning(outline, server):
            fixed = f'{server}["{tool}"]' if "-" in tool else f"{server}.{tool}"
            offer = source.offer(node.lineno, line[: callee.start("server")] + fixed + line[callee.end() :])
            yield node, f"Python reads a hyphen as a minus.\n{offer}"


def _worded(problems: list[Problem]) -> list[str]:
    in_order = sorted(problems, key=lambda problem: problem["line"])
    return list(dict.fromkeys(f"Line {problem['line']}: {problem['message']}" for problem in in_order))


def _tool_calls(outline: Outline, namespace: dict[str, Any]) -> Found:
    def proxy_at(node: ast.expr) -> object:
        match node:
            case ast.Name(id=name):
                return namespace.get(name) if _keeps_meaning(outline, name) else None
            case ast.Attribute(value=ast.Name(id="codemode"), attr="servers"):
                return _proxies.servers if _keeps_meaning(outline, "codemode") else None
            case ast.Attribute(attr=name) if not name.startswith("__"):
                owner = proxy_at(node.value)
                return getattr(owner, name, None) if isinstance(owner, Server | Tool) else None
            case ast.Subscript(slice=ast.Constant(value=str(key))):
                owner = proxy_at(node.value)
                if isinstance(owner, _proxies.Servers):
                    return owner.get(key)
                return owner[key] if isinstance(owner, Server) else None
            case _:
                return None

    for call in outline.all(ast.Call):
        if isinstance(tool := proxy_at(call.func), Tool):
            yield call, tool._address | _arguments_of(call)


def _keeps_meaning(outline: Outline, name: str) -> bool:
    """Whether the script leaves a global as it is. `import crm` does."""
    return all(
        isinstance(binding, ast.alias)
        and not binding.asname
        and isinstance(outline.parents[binding], ast.Import)
        for binding in outline.bindings.get(name, ())
    )


def _unknown_calls(outline: Outline, undefined: list[str]) -> Found:
    if not undefined or "*" in outline.bindings or _DYNAMIC & outline.uses.keys():
        return
    for name in undefined:
        if name in _FROM_JAVASCRIPT or prelude.import_line(name):
            continue
        for use in outline.uses[name]:
            parent = outline.parents[use]
            attribute = parent.attr if isinstance(parent, ast.Attribute) else None
            if call := outline.call_of(parent if attribute else use):
                yield call, {"name": name, "attribute": attribute} | _arguments_of(call)


def _arguments_of(call: ast.Call) -> dict[str, Any]:
    plain = list(takewhile(lambda argument: not isinstance(argument, ast.Starred), call.args))
    named = {keyword.arg: _literal(keyword.value) for keyword in call.keywords if keyword.arg}
    is_open = len(plain) < len(call.args) or len(named) < len(call.keywords)
    return {"args": list(map(_literal, plain)), "kwargs": named, "open": is_open}


def _literal(node: ast.expr) -> dict[str, Any]:
    """`{"value": ...}` where the argument is a literal that crosses as it is written."""
    try:
        value = ast.literal_eval(node)
        json.dumps(value, allow_nan=False)
    except (ValueError, TypeError):
        return {}
    return {"value": value}
