"""Runs a saved script inside its caller's run, with globals of its own."""

import ast
import asyncio
import copy
import inspect
import json
import sys
from decimal import Decimal
from types import CodeType, ModuleType
from typing import Any, cast

from .. import _calls, _errors, _packages, _pipe, _proxies, _results, _variables
from .._plans.rewrite import compile_tree
from .._script import flow, prelude, rewrite, scan, source
from .._script.outline import Outline
from .._worker import signatures
from .._worker.entrypoints import Refusal

# By name and text, so that a script which is called in a loop leaves its lines behind only once.
_sources: dict[tuple[str, str], source.Source] = {}


def _exact_number(text: str) -> float | Decimal:
    """A float, unless that would lose digits. Only a Decimal argument has so many."""
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)


_decoder = json.JSONDecoder(object_hook=_results.AttrDict, parse_float=_exact_number)


async def run(reply: _pipe.Reply) -> Any:
    name, given = reply.result["script"], _decoder.decode(str(reply.body, "utf-8"))
    key = (name, given["source"])
    script = _sources.get(key) or _sources.setdefault(key, source.Source(given["source"], name))
    module = ModuleType(f"codemode.saved.{name}")
    namespace = vars(module)
    namespace.update(_proxies.by_global | copy.deepcopy(_variables.given), codemode=sys.modules["codemode"])
    sys.modules[module.__name__] = module  # Dataclasses and type hints look their module up.
    token = _calls.via.set(reply.result["id"])
    try:
        code = _compile(script, namespace)
        body = eval(code, namespace)
        if code.co_flags & inspect.CO_COROUTINE:
            await body
        return _with_attributes(await _call(name, namespace["main"], given["arguments"]))
    except SystemExit as stop:
        # Its caller's script goes on, so `sys.exit` must not end that as if it were done.
        if stop.code not in (0, None):
            raise _errors.Error(f"{name} exited: {stop.code}") from stop
        return None
    finally:
        _calls.via.reset(token)


def _compile(script: source.Source, namespace: dict[str, Any]) -> CodeType:
    outline = Outline(ast.parse(script.text, script.filename))
    _packages.script_imports.update(outline.imported_modules())
    undefined = prelude.undefined_names(outline, namespace)
    awaited = flow.Flow(outline, namespace)
    scan.check(outline, awaited, namespace, undefined, script)
    rewrite.rewrite(outline, awaited, rewrite.Names())
    return compile_tree(outline.tree, script.filename)


async def _call(name: str, main: Any, arguments: dict[str, Any]) -> Any:
    try:
        args, kwargs = signatures.bind(main, arguments)
    except Refusal as refusal:
        raise _errors.ValidationError(f"{name}: {refusal}") from None
    result = main(*_with_attributes(args), **_with_attributes(kwargs))
    return await result if asyncio.iscoroutine(result) else result


def _with_attributes(value: Any, depth: int = 0) -> Any:
    """As in any tool's result, the dicts allow `r.key`."""
    kind = type(cast("object", value)) if depth < 20 else None
    if kind is dict:
        return _results.AttrDict({key: _with_attributes(item, depth + 1) for key, item in value.items()})
    return [_with_attributes(item, depth + 1) for item in value] if kind is list else value
