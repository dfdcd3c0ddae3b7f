"""Runs a session's scripts: parse, check, rewrite, compile, run, report."""

import ast
import asyncio
import builtins
import inspect
import math
import os
import sys
import time
from types import CodeType, ModuleType
from typing import Any

from . import (
    _arguments,
    _calls,
    _discovery,
    _errors,
    _loop,
    _notes,
    _open_files,
    _packages,
    _proxies,
    _results,
    _values,
    _variables,
)
from ._explain import report
from ._plans import placeholders, planned
from ._plans.rewrite import compile_tree
from ._saved import running
from ._script import flow, hooks, prelude, rewrite, scan, source, value
from ._script.outline import FUNCTIONS, Outline
from ._values import plain
from ._variables import definitions, restoring, surroundings

WORKSPACE = "/workspace"

_main = ModuleType("__main__")
_namespace = vars(_main)
# When a script that assigns to each name was last run, in milliseconds since 1970.
_assigned_at: dict[str, float] = {}


def setup(session: dict[str, Any]) -> None:
    sys.modules["__main__"] = _main
    sys.setrecursionlimit(session["recursionLimit"])
    sys.meta_path.append(_proxies.ServerImporter())
    os.environ.update(session["env"])
    if WORKSPACE in session["folders"]:
        sys.path.append(WORKSPACE)
    _arguments.max_nesting = session["maxNesting"]
    _values.keeps_state = session.get("state") != "fresh"
    hooks.install()
    _calls.run_saved = running.run
    _calls.watch_for_unawaited()
    own = {rewrite.HOOKS: hooks, "help": _discovery.show_help, "exit": sys.exit, "quit": sys.exit}
    own["codemode"] = sys.modules["codemode"]
    builtins.__dict__.update(own)
    _namespace.update(_results.with_attributes(session["globals"]), codemode=sys.modules["codemode"])
    _variables.given = _results.with_attributes(session["globals"])


def run(script: dict[str, Any]) -> dict[str, Any]:
    sys.path_importer_cache.pop(WORKSPACE, None)  # Another session or a tool may have written a module.
    if "bindings" in script:
        _proxies.bind(script["bindings"], _namespace)
    if "restore" in script:
        return {"notes": _restore(script["restore"].get("keepsSince", math.inf))}
    current = source.Source(script["code"])
    _notes.script = current.text
    notes: list[str] = []
    end: dict[str, Any] = {"notes": notes}
    if "plan" in script:
        planned.start(script["plan"])
    try:
        code = _compile(current, notes)
        if script.get("checkOnly"):
            end["variables"] = _defined_names()
        elif (result := _execute(code, notes)) is not None:
            _namespace["_"] = result
            end["value"] = _report_value(result, script, notes)
    except BaseException as error:
        _close_plan()
        end["error"] = report(error, current)
        if isinstance(error, _errors.ValidationError):  # Drop the warning that predicted this error.
            notes[:] = [note for note in notes if str(error) not in note]
    finally:
        _close_plan()
        definitions.note(_namespace)
        definitions.pending.clear()
        _calls.take_dropped(current.filename)
        current.close()
        _open_files.flush()
    notes += _results.take_notes() + _notes.take()
    return end


def _restore(keeps_since: float) -> list[str]:
    """A name that was assigned between two tries is how the failure was mended, so it keeps its value."""
    kept = {
        name: _namespace[name] for name, at in _assigned_at.items() if at > keeps_since and name in _namespace
    }
    for name in kept:
        del _namespace[name]
    try:
        return restoring.restore(_errors.ask("run.variables", {}).body, _namespace, _define)
    finally:
        _namespace.update(kept)


def _close_plan() -> None:
    if placeholders.mark:
        planned.close(_namespace)


def save(max_bytes: int) -> tuple[bytes, bool]:
    return _variables.save(_namespace, max_bytes)


def _define(text: str) -> None:
    """Runs a saved definition. It is not checked, since what it names may come back after it."""
    current = source.Source(text)
    try:
        _execute(_compile(current, None), [])
        definitions.note(_namespace)
    finally:
        definitions.pending.clear()
        current.close()


def _compile(current: source.Source, notes: list[str] | None) -> CodeType:
    """Without `notes`, the script is not checked."""
    outline = Outline(source.parse(current.text, current.filename))
    definitions.find(outline, current, _namespace)
    if notes is not None:
        surroundings.note_settings(outline)
        assigned = (name for name, nodes in outline.bindings.items() if {*map(type, nodes)} != {ast.arg})
        _assigned_at.update(dict.fromkeys(assigned, time.time() * 1000))
    current.is_needed_later = any(map(outline.all, (*FUNCTIONS, ast.GeneratorExp)))
    _packages.script_imports.update(outline.imported_modules())
    undefined = prelude.undefined_names(outline, _namespace)
    if outline.all(ast.Call) or outline.all(ast.Await) or outline.all(ast.Attribute):
        awaited = flow.Flow(outline, _namespace)
        if notes is not None:
            notes += scan.check(outline, awaited, _namespace, undefined, current)
        rewrite.rewrite(outline, awaited)
    if notes is not None and "main" in outline.bindings and _ends_by_defining_main(outline):
        notes.append("main() was defined and never called. To run it, send: await main()")
    value.keep_value(outline)
    return compile_tree(outline.tree, current.filename)


def _ends_by_defining_main(outline: Outline) -> bool:
    last = outline.tree.body[-1]
    return isinstance(last, ast.FunctionDef | ast.AsyncFunctionDef) and last.name == "main"


def _execute(code: CodeType, notes: list[str]) -> Any:
    try:
        running = eval(code, _namespace)
        if code.co_flags & inspect.CO_COROUTINE:
            _loop.run(running)
    except SystemExit as stop:
        if stop.code not in (0, None):
            raise
    finally:
        _namespace.pop(value.BODY, None)
        result = _namespace.pop(value.VALUE, None)
    if inspect.iscoroutine(result) and inspect.getcoroutinestate(result) == inspect.CORO_CREATED:
        result = _loop.run(result)
    if tasks := asyncio.all_tasks():
        notes += _calls.settle(tasks)
    if dropped := _calls.take_dropped(code.co_filename):
        raise _errors.Error(
            f"These calls were never awaited, so they never ran: {dropped}. "
            "Await each, or all with `await asyncio.gather(*calls)`, in the script that writes them."
        )
    return planned.finish(result) if placeholders.mark else result


def _report_value(result: Any, script: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    text, cuts = _values.render(result, script["maxValueChars"])
    notes += cuts
    if not script["wantsData"]:
        return {"text": text}
    try:
        return {"text": text, "data": plain.to_data(result)}
    except plain.TooLong:
        notes.append("The value is too large to pass on as data. Write it to a file.")
        return {"text": text}


def _defined_names() -> list[str]:
    """What scripts and the `globals` setting have defined."""
    given = {**_proxies.by_global, "codemode": sys.modules["codemode"]}
    defined = (name for name, item in _namespace.items() if name not in given or given[name] is not item)
    return [name for name in defined if not name.startswith("__")]
