"""Has the gateway check a script's calls before any of it runs."""

import ast
import json
from itertools import takewhile
from typing import Any

from .. import _errors, _proxies
from .certainty import Certainty
from .flow import Flow
from .outline import Outline

# With any of these, a script may define names in ways that no scan sees.
_DYNAMIC = frozenset({"exec", "globals", "locals", "vars", "setattr"})


def check(outline: Outline, flow: Flow, namespace: dict[str, Any], undefined: list[str]) -> list[str]:
    """Raises for all that is certain to fail, and gives warnings for what may."""
    certainty = Certainty(outline, flow)
    calls = [
        {"line": call.lineno, **tool._address, "certain": certainty.of(call), **_arguments_of(call)}
        for call, tool in _tool_calls(outline, namespace)
    ]
    unknown = [
        {"line": call.lineno, "name": name, "attribute": attribute, "certain": certainty.of(call)}
        for call, name, attribute in _unknown_calls(outline, undefined)
    ]
    if not calls and not unknown:
        return []
    found = _errors.ask("catalog.check", {"calls": calls, "unknown": unknown}).result
    if found["errors"]:
        problems = _worded(found["errors"] + found["warnings"])
        raise _errors.ValidationError("\n".join(["Nothing was run.", *problems]))
    return _worded(found["warnings"])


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
