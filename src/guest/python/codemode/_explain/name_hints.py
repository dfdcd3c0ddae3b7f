"""Hints for names and modules that are not there."""

import ast
import builtins
import json
import sys

from .. import _packages, _proxies
from .._script import prelude
from .site import Site, meant_by

_FROM_JAVASCRIPT = {
    "undefined": "None",
    "nil": "None",
    "console.log": "print",
    "JSON.stringify": "json.dumps",
    "JSON.parse": "json.loads",
    "Promise.all": "asyncio.gather",
    "Object.keys": "list",
}
_FOR_HTTP = ("urllib.request", 'It reaches the hosts in the "allowNet" setting.')
_STAND_INS = {
    **dict.fromkeys(("requests", "httpx", "aiohttp", "urllib3"), _FOR_HTTP),
    "pandas": ("csv, sqlite3, statistics", ""),
    "numpy": ("math, statistics", ""),
    "bs4": ("html.parser", ""),
    "lxml": ("xml.etree.ElementTree", ""),
    "pytz": ("zoneinfo", ""),
    "dateutil": ("datetime", "`datetime.datetime.fromisoformat` parses timestamps."),
    "toml": ("tomllib", ""),
}


def name_hint(site: Site, node: ast.Name) -> list[str]:
    name, parent = node.id, site.outline.parents[node]
    if isinstance(parent, ast.Dict) and node in parent.keys:
        return ["A dict's keys need quotes.", site.fix(parent, _with_quoted_keys(site, parent))]
    for written in (parent, node):
        if isinstance(written, ast.expr) and (python := _FROM_JAVASCRIPT.get(site.text_of(written))):
            return ["This is Python.", site.fix(written, python)]
    if isinstance(parent, ast.Attribute) and parent.attr in _proxies.by_global:
        return ["Servers are globals.", site.fix(parent, parent.attr)]
    if line := prelude.import_line(name):
        return [f"Add this line first: {line}"]
    if name == "_":
        return ["`_` is the last value, and this session has had none yet."]
    call = site.outline.call_of(parent) if isinstance(parent, ast.Attribute) else None
    hint: list[str] = []
    if not _proxies.servers and call and isinstance(site.outline.parents[call], ast.Await):
        hint = ["No MCP server is loaded. `codemode doctor` shows the config files that were looked for."]
    known = [other for other in (*site.variables, *dir(builtins)) if not other.startswith("_")]
    # A server with a similar name may be another system, so only the gateway's check suggests servers.
    known = [other for other in known if other not in _proxies.by_global]
    if meant := meant_by(node.id, set(known)):
        return [*hint, site.fix(node, meant)]
    own = [other for other in site.variables if not other.startswith("_") and other != "codemode"]
    return [*hint, f"This session has: {', '.join(own[-40:])}."] if own else hint


def _with_quoted_keys(site: Site, node: ast.Dict) -> str:
    for inner in ast.walk(node):
        if isinstance(inner, ast.Dict):
            inner.keys = [
                ast.Constant(key.id) if isinstance(key, ast.Name) and key.id not in site.variables else key
                for key in inner.keys
            ]
    return ast.unparse(node)


def import_hint(site: Site, error: ImportError) -> list[str]:
    module = (error.name or "").partition(".")[0]
    imports = (*site.outline.all(ast.Import), *site.outline.all(ast.ImportFrom))
    statement = next((node for node in imports if node.lineno == site.line), None)
    if not statement:
        return []
    path = [getattr(statement, "module", None) or "", *(alias.name for alias in statement.names)]
    servers = [name for name in ".".join(path).split(".") if name in _proxies.by_global]
    if servers:
        is_from_server = isinstance(statement, ast.ImportFrom) and path[0].endswith(servers[0])
        line = f"from {servers[0]} import {', '.join(path[1:])}" if is_from_server else "pass"
        return ["Servers are globals, and need no import.", site.fix(statement, line)]
    if not isinstance(error, ModuleNotFoundError) or module in sys.stdlib_module_names:
        return []
    if module in ("mcp", "servers", "tools"):
        names = ", ".join(_proxies.by_global)
        return [f"Servers are globals, and need no import: {names}.", site.fix(statement, "pass")]
    hint = [advice] if (advice := _packages.advice.get(module)) else []
    if module in _STAND_INS:
        stand_in, remark = _STAND_INS[module]
        hint.append(f"The standard library may do instead. {remark}".strip())
        hint.append(site.fix(statement, f"import {stand_in}"))
    return hint


def shadowed_server_hint(site: Site, node: ast.Attribute) -> list[str]:
    server = _proxies.by_global.get(name := site.text_of(node.value))
    if not isinstance(server, _proxies.Server) or not site.outline.call_of(node) or node.attr not in server:
        return []
    exact = f"codemode.servers[{json.dumps(server.__server__, ensure_ascii=False)}]"
    return [f"{name} is one of your variables now, not the server.", site.fix(node.value, exact)]
