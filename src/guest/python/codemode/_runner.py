"""Runs a session's scripts: parse, check, rewrite, compile, run, report."""

import ast
import asyncio
import builtins
import inspect
import os
import sys
from types import CodeType, ModuleType
from typing import Any

from . import _arguments, _calls, _discovery, _errors, _loop, _packages, _plain, _proxies, _results, _values
from ._explain import report
from ._script import flow, hooks, prelude, rewrite, scan, source, value
from ._script.outline import FUNCTIONS, Outline

_main = ModuleType("__main__")
_namespace = vars(_main)


def setup(session: dict[str, Any]) -> None:
    sys.modules["__main__"] = _main
    sys.setrecursionlimit(session["recursionLimit"])
    sys.meta_path.append(_proxies.ServerImporter())
    os.environ.update(session["env"])
    _arguments.max_nesting = session["maxNesting"]
    _values.keeps_state = session.get("state") != "fresh"
    hooks.install()
    _calls.watch_for_unawaited()
    own = {rewrite.HOOKS: hooks, "help": _discovery.show_help, "exit": sys.exit, "quit": sys.exit}
    builtins.__dict__.update(own)
    _namespace.update(_results.with_attributes(session["globals"]), codemode=sys.modules["codemode"])


def run(script: dict[str, Any]) -> dict[str, Any]:
    if "bindings" in script:
        _proxies.bind(script["bindings"], _namespace)
    current = source.Source(script["code"])
    notes: list[str] = []
    end: dict[str, Any] = {"notes": notes}
    try:
        code = _compile(current, notes)
        if script.get("checkOnly"):
            end["variables"] = _variables()
        elif (result := _execute(code, notes)) is not None:
            _namespace["_"] = result
            end["value"] = _report_value(result, script, notes)
    except BaseException as error:
        end["error"] = report(error, current)
        if isinstance(error, _errors.ValidationError):  # A warning that came true need not be said twice.
            notes[:] = [note for note in notes if str(error) not in note]
    finally:
        _calls.take_dropped(current.filename)
        current.close()
    notes += _results.take_notes()
    return end


def _compile(current: source.Source, notes: list[str]) -> CodeType:
    outline = Outline(source.parse(current.text, current.filename))
    current.is_needed_later = any(map(outline.all, (*FUNCTIONS, ast.GeneratorExp)))
    _packages.load_imports(outline.imported_modules())
    undefined = prelude.undefined_names(outline, _namespace)
    if outline.all(ast.Call) or outline.all(ast.Await) or outline.all(ast.Attribute):
        awaited = flow.Flow(outline, _namespace)
        notes += scan.check(outline, awaited, _namespace, undefined, current.lines)
        rewrite.rewrite(outline, awaited)
    if "main" in outline.bindings and _ends_by_defining_main(outline):
        notes.append("main() was defined and never called. To run it, send: await main()")
    value.keep_value(outline)
    return compile(outline.tree, current.filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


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
    return result


def _report_value(result: Any, script: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    text, cuts = _values.render(result, script["maxValueChars"])
    notes += cuts
    if not script["wantsData"]:
        return {"text": text}
    try:
        return {"text": text, "data": _plain.to_data(result)}
    except _plain.TooLong:
        notes.append("The value is too large to pass on as data. Write it to a file.")
        return {"text": text}


def _variables() -> list[str]:
    """What scripts and the `globals` setting have defined."""
    given = {**_proxies.by_global, "codemode": sys.modules["codemode"]}
    defined = (name for name, item in _namespace.items() if name not in given or given[name] is not item)
    return [name for name in defined if not name.startswith("__")]
