"""Has the gateway check a script's calls before any of it runs."""

import ast
import json
import re
from itertools import takewhile
from typing import Any

from .. import _errors, _proxies
from . import prelude, source
from .certainty import Certainty
from .flow import Flow
from .outline import Outline

# With any of these, a script may define names in ways that no scan sees.
_DYNAMIC = frozenset({"exec", "globals", "locals", "vars", "setattr"})
_CALLEE = re.compile(r"([\w-]+)\.([\w-]+)(?=\()")
# Not meant as servers. Their NameError has a hint of its own.
_FROM_JAVASCRIPT = frozenset({"console", "JSON", "Promise", "Object"})


def check(
    outline: Outline, flow: Flow, namespace: dict[str, Any], undefined: list[str], lines: list[str]
) -> list[str]:
    """Raises for all that is certain to fail, and gives warnings for what may."""
    if not _proxies.servers:
        return []
    certainty = Certainty(outline, flow)
    calls = [
        {"line": call.lineno, **tool._address, "certain": certainty.of(call), **_arguments_of(call)}
        for call, tool in _tool_calls(outline, namespace)
    ]
    unknown: list[dict[str, Any]] = []
    found: dict[str, list[dict[str, Any]]] = {"errors": [], "warnings": []}
    for call, name, attribute in _unknown_calls(outline, undefined):
        line, is_certain = call.lineno, certainty.of(call)
        if message := _hyphen_problem(line, lines[line - 1]):
            found["errors" if is_certain else "warnings"].append({"line": line, "message": message})
        else:
            unknown.append({"line": line, "name": name, "attribute": attribute, "certain": is_certain})
    if calls or unknown:
        for kind, problems in _errors.ask(
            "catalog.check", {"calls": calls, "unknown": unknown}
        ).result.items():
            found[kind] += problems
    if not found["errors"]:
        return _worded(found["warnings"])
    undefined_lines = {entry["line"] for entry in unknown}
    kind = (
        NameError if all(e["line"] in undefined_lines for e in found["errors"]) else _errors.ValidationError
    )
    raise kind("\n".join(["Nothing was run.", *_worded(found["errors"] + found["warnings"])]))


def _hyphen_problem(number: int, line: str) -> str | None:
    """`crm.note-add()` and `my-crm.find()` parse, as subtractions."""

    def repair(callee: re.Match[str]) -> str:
        server, tool = callee[1].replace("-", "_"), callee[2]
        if server not in _proxies.by_global:
            return callee[0]
        return f'{server}["{tool}"]' if "-" in tool else f"{server}.{tool}"

    repaired = _CALLEE.sub(repair, line)
    return (
        None if repaired == line else f"Python reads a hyphen as a minus.\n{source.offer(number, repaired)}"
    )


def _worded(problems: list[dict[str, Any]]) -> list[str]:
    in_order = sorted(problems, key=lambda problem: problem["line"])
    return list(dict.fromkeys(f"Line {problem['line']}: {problem['message']}" for problem in in_order))


def _tool_calls(outline: Outline, namespace: dict[str, Any]) -> list[tuple[ast.Call, _proxies.Tool]]:
    def proxy_at(node: ast.expr) -> object:
        match node:
            case ast.Name(id=name):
                return namespace.get(name) if _keeps_meaning(outline, name) else None
            case ast.Attribute(value=ast.Name(id="codemode"), attr="servers"):
                return _proxies.servers if _keeps_meaning(outline, "codemode") else None
            case ast.Attribute() if isinstance(
                owner := proxy_at(node.value), _proxies.Server | _proxies.Tool
            ):
                return getattr(owner, node.attr, None) if not node.attr.startswith("__") else None
            case ast.Subscript(slice=ast.Constant(value=str(key))):
                owner = proxy_at(node.value)
                if isinstance(owner, _proxies.Servers):
                    return owner.get(key)
                return owner[key] if isinstance(owner, _proxies.Server) else None
            case _:
                return None

    found = ((call, proxy_at(call.func)) for call in outline.all(ast.Call))
    return [(call, tool) for call, tool in found if isinstance(tool, _proxies.Tool)]


def _keeps_meaning(outline: Outline, name: str) -> bool:
    """Whether the script leaves a global as it is. `import crm` does."""
    return all(
        isinstance(binding, ast.alias)
        and not binding.asname
        and isinstance(outline.parents[binding], ast.Import)
        for binding in outline.bindings.get(name, ())
    )


def _unknown_calls(outline: Outline, undefined: list[str]) -> list[tuple[ast.Call, str, str | None]]:
    if not undefined or "*" in outline.bindings or _DYNAMIC & outline.uses.keys():
        return []
    found: list[tuple[ast.Call, str, str | None]] = []
    for name in undefined:
        if name in _FROM_JAVASCRIPT or prelude.import_line(name):
            continue
        for use in outline.uses[name]:
            parent = outline.parents[use]
            if call := outline.call_of(use):
                found.append((call, name, None))
            elif isinstance(parent, ast.Attribute) and (call := outline.call_of(parent)):
                found.append((call, name, parent.attr))
    return found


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
