"""A failed script's error, in its own lines and with a way forward."""

import ast
import datetime
import inspect
import json
import os
import sys
from asyncio import Future
from contextlib import suppress
from typing import Any

from .. import _errors, _proxies
from .._script import source
from .data_hints import Access, wrapped_text_hint
from .name_hints import import_hint, name_hint, shadowed_server_hint
from .site import Site
from .syntax_hints import syntax_hint
from .tracebacks import clip, format_error, message_of, name_of, user_frames

# By a phrase of the message, since Python gives these errors no code or class of their own.
_ADVICE = {
    "can't start new thread": "There are no threads. Use `await asyncio.gather(*calls)`.",
    "does not support processes": "There is no shell. Use a tool or the standard library.",
    "EOF when reading a line": (
        "A script has no input but what is piped into `codemode run`. Put the values in its code."
    ),
    "database is locked": (
        "Another connection, in this session or another, has an open transaction or a cursor with unread "
        "rows. Commit or close it there. A failed script leaves its connections open."
    ),
    "already awaited coroutine": "A call can be awaited once. Keep its result: `r = await call`.",
}
# Python's own errors for a limit of ours.
_LIMITS: dict[type, tuple[str, str]] = {
    MemoryError: ("memoryLimit", "Free variables with `del`, or work in pieces."),
    RecursionError: ("recursionLimit", "Check the base case, or use a loop."),
}


def report(error: BaseException, current: source.Source) -> dict[str, Any]:
    lines = [format_error(error, current.filename)]
    with suppress(Exception):  # A hint reads the script's own objects, which may do anything.
        lines += _hint_for(error, current)
    found = {"type": name_of(error), "message": message_of(error)}
    if isinstance(error, _errors.Error) and error.code != "script":
        found["code"] = error.code
    if isinstance(error, _errors.LimitError) and error.setting:
        found["setting"] = error.setting
    if type(error) in _LIMITS:
        setting, advice = _LIMITS[type(error)]
        lines.append(f'The script reached the "{setting}" setting. {advice}')
        found |= {"code": "limit", "setting": setting}
    return found | {"text": "\n".join(lines)}


def _hint_for(error: BaseException, current: source.Source) -> list[str]:
    """Where it can, a hint ends in a line that works."""
    if isinstance(error, SyntaxError) and error.filename == current.filename:
        return syntax_hint(error, current)
    frames = user_frames(error)
    if not frames or not isinstance(error, Exception):
        return []
    message = message_of(error)
    if isinstance(error, _errors.Error) and not getattr(error, "_has_dict_for_text", False):
        return []
    if advice := [advice for phrase, advice in _ADVICE.items() if phrase in message]:
        return advice
    if getattr(error, "sqlite_errorname", None) == "SQLITE_READONLY_DBMOVED":
        return ["The database was replaced, or its changes were dropped, since it was opened. Connect again."]
    if isinstance(error, json.JSONDecodeError):
        return [f"The text is not JSON: {clip(error.doc, 200)!r}. A result that is JSON arrives parsed."]
    if isinstance(error, FileNotFoundError):
        return _files_hint(str(error.filename))
    if not source.is_script(frames[-1].tb_frame.f_code.co_filename):
        return []
    site = Site(frames[-1])
    match error, site.node:
        case ImportError(), _:
            return import_hint(site, error)
        case NameError(), ast.Name() as name:
            return name_hint(site, name)
        case AttributeError(), ast.Attribute() as node:
            return _attribute_hint(site, node, error)
        case KeyError() | TypeError(), ast.Subscript() as node:
            return _unfinished_hint(site, node.value, message) or Access(site, node, error).hint()
        case _errors.ValidationError(), ast.Await(value=ast.Call() as call) | (ast.Call() as call):
            return wrapped_text_hint(site, call)
        case TypeError(), ast.Call() | ast.BinOp() as node if "AttrDict" in message and (
            hint := wrapped_text_hint(site, node)
        ):
            return hint
        case TypeError(), ast.Call() as call:
            return _call_hint(site, call, message)
        case TypeError(), ast.Await(value=operand):
            return _unfinished_hint(site, operand, message)
        case TypeError(), ast.expr() as node:
            return _unfinished_hint(site, node, message)
        case _:
            return []


def _attribute_hint(site: Site, node: ast.Attribute, error: AttributeError) -> list[str]:
    owner = site.peek(node.value)
    if owner is sys.modules["codemode"]:
        servers = ", ".join(_proxies.by_global) or "there are none"
        return [f"Tools are called on their servers ({servers}). codemode has: {', '.join(dir(owner))}."]
    if owner is datetime and hasattr(datetime.datetime, node.attr):
        return [site.fix(node.value, f"{site.text_of(node.value)}.datetime")]
    if owner is datetime.datetime and node.attr == "datetime":
        return [site.fix(node, site.text_of(node.value))]
    if owner is datetime.datetime and hasattr(datetime, node.attr):
        return [f"Add this line first: from datetime import {node.attr}", site.fix(node, node.attr)]
    return (
        shadowed_server_hint(site, node)
        or _unfinished_hint(site, node.value, "")
        or Access(site, node, error).hint()
    )


def _unfinished_hint(site: Site, node: ast.expr, message: str) -> list[str]:
    """For a tool that was not called, or a call that was not awaited, used as its result."""
    text = site.text_of(node)
    if "'Tool' object" in message:
        return [f"{text} is a tool, and has to be called.", site.fix(node, f"{text}()")]
    value: Any = site.peek(node)
    if not inspect.iscoroutine(value) and not isinstance(value, Future):
        return []
    for earlier in site.outline.all(ast.Await):
        is_discarded = isinstance(site.outline.parents[earlier], ast.Expr)
        if is_discarded and ast.unparse(earlier.value) == text and earlier.lineno < site.line:
            fix = site.fix(earlier, f"{text} = await {text}")
            return [f"{text} is the call. `await` gives its result.", fix]
    return [f"{text} is a call that has not been awaited yet.", site.fix(node, f"({text} := await {text})")]


def _call_hint(site: Site, call: ast.Call, message: str) -> list[str]:
    function = site.text_of(call.func)
    if "'Server' object is not callable" in message:
        return [f'{function} is a server. Call its tools as {function}.name(...) or {function}["name"](...).']
    if function.startswith("codemode.") and "argument" in message:
        own = getattr(sys.modules["codemode"], function.removeprefix("codemode."))
        return [f"Signature: {function}({', '.join(inspect.signature(own).parameters)})"]
    if "object is not callable" in message and isinstance(call.func, ast.Attribute) and not call.args:
        return [site.fix(call, function)]
    if "is not JSON serializable" in message and function == "json.dumps" and "coroutine" not in message:
        call.keywords.append(ast.keyword("default", ast.Name("list" if "type set" in message else "str")))
        return [site.fix(call, ast.unparse(call))]
    return _unfinished_hint(site, call.args[0], "") if call.args else []


def _files_hint(missing: str) -> list[str]:
    mounts = [f"/mnt/{name}" for name in os.listdir("/mnt")] if os.path.isdir("/mnt") else []
    if any(missing.startswith(f"{mount}/") for mount in mounts):
        return [f"`os.listdir({os.path.dirname(missing)!r})` shows what is there."]
    return [f"The sandbox sees only {', '.join([os.getcwd(), *mounts])}. Other files need a tool."]
