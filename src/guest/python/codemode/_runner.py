"""Runs scripts, and the saved ones that they call: parse, check, rewrite, compile, run, report."""

import ast
import asyncio
import builtins
import copy
import inspect
import json
import math
import os
import sys
import time
from decimal import Decimal
from types import CodeType, ModuleType
from typing import Any, cast

from . import (
    _arguments,
    _calls,
    _errors,
    _loop,
    _notes,
    _numbers,
    _open_files,
    _proxies,
    _results,
    _values,
    _variables,
)
from ._discovery import show_help
from ._explain import report
from ._packages import script_imports
from ._pipe import Reply
from ._plans import blocks, overwrites, placeholders, places, planned, summary
from ._plans.rewrite import compile_tree
from ._saved import saving
from ._script import flow, hooks, prelude, rewrite, scan, source, value
from ._script.outline import FUNCTIONS, Outline, is_main
from ._variables import definitions, restoring, sources, surroundings
from ._worker import signatures

WORKSPACE = "/workspace"

_main = ModuleType("__main__")
variables = vars(_main)
# When a script that assigns to each name was last run, in milliseconds since 1970.
_assigned_at: dict[str, float] = {}
# By name and text, so that a saved script which is called in a loop leaves its lines behind only once.
_saved_sources: dict[tuple[str, str], source.Source] = {}


def setup(session: dict[str, Any]) -> None:
    sys.modules["__main__"] = _main
    sys.setrecursionlimit(session["recursionLimit"])
    sys.meta_path.append(_proxies.ServerImporter())
    os.environ.update(session["env"])
    if WORKSPACE in session["folders"]:
        sys.path.append(WORKSPACE)
    _arguments.max_nesting = session["maxNesting"]
    _values.keeps_state = session.get("state") != "fresh"
    _calls.run_saved = _run_saved
    saving.load = _try_saved
    _calls.watch_for_unawaited()
    own = {rewrite.HOOKS: hooks, "help": show_help, "exit": sys.exit, "quit": sys.exit}
    own["codemode"] = sys.modules["codemode"]
    builtins.__dict__.update(own)
    variables.update(_results.with_attributes(session["globals"]), codemode=sys.modules["codemode"])
    _variables.given = _results.with_attributes(session["globals"])
    _variables.note_given(variables)


def run(script: dict[str, Any]) -> dict[str, Any]:
    sys.path_importer_cache.pop(WORKSPACE, None)  # Another session or a tool may have written a module.
    if "bindings" in script:
        _proxies.bind(script["bindings"], variables)
    if "restore" in script:
        return {"notes": _restore(script["restore"].get("keepsSince", math.inf))}
    current = source.Source(script["code"])
    _notes.script = current.text
    notes: list[str] = []
    end: dict[str, Any] = {"notes": notes}
    if "plan" in script:
        planned.start(script["plan"])
        places.script = current.filename
    try:
        code = _compile(current, notes)
        if script.get("checkOnly"):
            end["variables"] = _defined_names()
        elif (result := _execute(code, notes)) is not None:
            variables["_"] = result
            end["value"] = _values.report(result, script, notes)
    except BaseException as error:
        overwrites.on_failure(error)
        notes += blocks.send_clean_up(error)
        planned.close(variables)
        end["error"] = report(error, current)
        notes += restoring.notes_on(error, variables)
        if isinstance(error, _errors.ValidationError):  # Drop the warning that predicted this error.
            notes[:] = [note for note in notes if str(error) not in note]
    finally:
        planned.close(variables)
        blocks.forget()
        places.stop_following()
        definitions.note(variables)
        definitions.pending.clear()
        _calls.take_dropped(current.filename)
        current.close()
        _open_files.flush()
    notes += _results.take_notes() + _notes.take()
    return end


def _restore(keeps_since: float) -> list[str]:
    """A name that was assigned between two tries is how the failure was mended, so it keeps its value."""
    kept = {
        name: variables[name] for name, at in _assigned_at.items() if at > keeps_since and name in variables
    }
    for name in kept:
        del variables[name]
    try:
        return restoring.restore(_errors.ask("run.variables", {}).body, variables, kept, _define)
    finally:
        variables.update(kept)
        _variables.note_given(variables)


def _define(text: str) -> None:
    """Runs a definition that version 1 saved. It is not checked, since what it names may come later."""
    current = source.Source(text)
    try:
        _execute(_compile(current, None), [])
        definitions.note(variables)
    finally:
        definitions.pending.clear()
        current.close()


def _compile(current: source.Source, notes: list[str] | None) -> CodeType:
    """Without `notes`, the script is not checked."""
    outline = Outline(source.parse(current.text, current.filename))
    definitions.find(outline, current, variables)
    if notes is not None:
        surroundings.note_settings(outline)
        assigned = (name for name, nodes in outline.bindings.items() if {*map(type, nodes)} != {ast.arg})
        _assigned_at.update(dict.fromkeys(assigned, time.time() * 1000))
    current.is_needed_later = any(map(outline.all, (*FUNCTIONS, ast.GeneratorExp)))
    known = sources.known_names() if sources.has_code(outline) else None
    warnings = _check_and_rewrite(outline, current, variables, sources.names, checks=notes is not None)
    if notes is not None:
        notes += warnings
        if "main" in outline.bindings and is_main(outline.tree.body[-1]):
            notes.append("main() was defined and never called. To run it, send: await main()")
    value.keep_value(outline)
    code = compile_tree(outline.tree, current.filename)
    if known:
        sources.note(current.text, code, outline, known)
    return code


def _check_and_rewrite(
    outline: Outline, script: source.Source, namespace: dict[str, Any], names: rewrite.Names, *, checks: bool
) -> list[str]:
    """Gives the check's warnings."""
    script_imports.update(outline.imported_modules())
    undefined = prelude.undefined_names(outline, namespace)
    if not (outline.all(ast.Call) or outline.all(ast.Await) or outline.all(ast.Attribute)):
        return []
    awaited = flow.Flow(outline, namespace)
    warnings = scan.check(outline, awaited, namespace, undefined, script) if checks else []
    rewrite.rewrite(outline, awaited, names)
    return warnings


def _execute(code: CodeType, notes: list[str]) -> Any:
    early_end = None
    try:
        running = eval(code, variables)
        if code.co_flags & inspect.CO_COROUTINE:
            _loop.run(running)
    except SystemExit as stop:
        if stop.code not in (0, None):
            raise
    except _errors.PolicyError as error:
        if not (early_end := summary.note_on(error)):
            raise
    finally:
        variables.pop(value.BODY, None)
        result = variables.pop(value.VALUE, None)
    if inspect.iscoroutine(result) and inspect.getcoroutinestate(result) == inspect.CORO_CREATED:
        result = _loop.run(result)
    if tasks := asyncio.all_tasks():
        notes += _calls.settle(tasks)
    if dropped := _calls.take_dropped(code.co_filename):
        raise _errors.Error(
            f"These calls were never awaited, so they never ran: {dropped}. "
            "Await each, or all with `await asyncio.gather(*calls)`, in the script that writes them."
        )
    if placeholders.mark:
        result = planned.finish(result)
    if early_end:
        notes.append(early_end)
    return result


def _defined_names() -> list[str]:
    """What scripts and the `globals` setting have defined."""
    given = {**_proxies.by_global, "codemode": sys.modules["codemode"]}
    defined = (name for name, item in variables.items() if name not in given or given[name] is not item)
    return [name for name in defined if not name.startswith("__")]


async def _run_saved(reply: Reply) -> Any:
    """A saved script runs inside its caller's run, with globals of its own."""
    given = json.loads(str(reply.body, "utf-8"), object_hook=_results.AttrDict, parse_float=_exact_number)
    key = name, text = reply.result["script"], given["source"]
    script = _saved_sources.get(key) or _saved_sources.setdefault(key, source.Source(text, name))
    module = ModuleType(f"codemode.saved.{name}")
    namespace = vars(module)
    namespace.update(_saved_globals())
    sys.modules[module.__name__] = module  # Dataclasses and type hints look their module up.
    token = _calls.via.set(reply.result["id"])
    try:
        outline = Outline(ast.parse(script.text, script.filename))
        _check_and_rewrite(outline, script, namespace, rewrite.Names(), checks=True)
        if body := eval(compile_tree(outline.tree, script.filename), namespace):
            await body  # It has an `await` outside its functions.
        try:
            args, kwargs = signatures.bind(namespace["main"], given["arguments"])
        except signatures.Refusal as refusal:
            raise _errors.ValidationError(f"{name}: {refusal}") from None
        result = namespace["main"](*_with_attributes(args), **_with_attributes(kwargs))
        return _with_attributes(await result if asyncio.iscoroutine(result) else result)
    except SystemExit as stop:
        # Its caller's script goes on, so `sys.exit` must not end that as if it were done.
        if stop.code not in (0, None):
            raise _errors.Error(f"{name} exited: {stop.code}") from stop
        return None
    finally:
        _calls.via.reset(token)


def _try_saved(text: str) -> dict[str, Any]:
    """Runs a file that is about to be saved, and gives its globals. They are named as the session's are."""
    script = source.Source(text)
    namespace = {"__name__": "__main__", **_saved_globals()}
    outline = Outline(ast.parse(script.text, script.filename))
    _check_and_rewrite(outline, script, namespace, rewrite.Names(), checks=False)
    code = compile_tree(outline.tree, script.filename)
    sources.note(script.text, code, outline, [[], []])
    if body := eval(code, namespace):
        _loop.run(body)
    return namespace


def _saved_globals() -> dict[str, Any]:
    return _proxies.by_global | copy.deepcopy(_variables.given) | {"codemode": sys.modules["codemode"]}


def _exact_number(text: str) -> float | Decimal:
    """A float, unless that would lose digits. Only a Decimal argument has so many."""
    return Decimal(text) if _numbers.is_long(text) else _numbers.read_argument(text)


def _with_attributes(data: Any, depth: int = 0) -> Any:
    """As in any tool's result, the dicts allow `r.key`."""
    kind = type(cast("object", data)) if depth < 20 else None
    if kind is dict:
        return _results.AttrDict({key: _with_attributes(item, depth + 1) for key, item in data.items()})
    return [_with_attributes(item, depth + 1) for item in data] if kind is list else data
