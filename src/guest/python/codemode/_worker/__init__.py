"""A sandbox that does tasks for a local tool, in place of a session's scripts."""

import functools
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from .. import _arguments, _loop, _numbers, _packages
from . import signatures
from .signatures import Refusal

_IMPORT_ADVICE = 'A tool can import from its own folder, the standard library and the "packages" setting.'
_NEXT_STEP = "Name a function that is defined with `def` at the top of its module."


def run(task: dict[str, Any]) -> dict[str, Any]:
    """`task` is a `LocalToolTask` of core/sandbox.ts."""
    # The working directory is the workspace, where a script could leave a module for the tool to import.
    sys.path[:] = filter(None, sys.path)
    file = PurePosixPath(task["file"])
    try:
        module = _import(file)
        if "call" in task:
            call = task["call"]
            value = _call(_find_function(module, call["target"]), call["arguments"], call["workspace"])
        else:
            value = [_describe(module, target) for target in task["describe"]]
        return {"value": {"text": _numbers.dumps(value)}, "notes": []}
    except BaseException as error:
        return {"error": _report(error, file.parent), "notes": []}


@functools.cache
def _import(file: PurePosixPath) -> ModuleType:
    folder = file.parent
    sys.path.insert(0, str(folder))
    if folder.name.isidentifier() and os.path.exists(folder / "__init__.py"):
        package = _load(folder.name, folder / "__init__.py")
        if file.stem == "__init__":
            return package
        return importlib.import_module(f".{file.stem}", package.__name__)
    return _load(file.stem, file)


def _find_function(module: ModuleType, target: str) -> Callable[..., Any]:
    owner, dot, _ = target.partition(".")
    if not hasattr(module, owner):
        functions = ((key, item) for key, item in vars(module).items() if inspect.isfunction(item))
        own = [key for key, item in functions if item.__module__ == module.__name__ and not _wrong_kind(item)]
        listed = ", ".join(own) or "none"
        raise Refusal(f"The module has no {owner!r} at its top level. Its functions: {listed}.")
    found: Any = getattr(module, owner)
    if dot:
        kind = "a nested function" if inspect.isfunction(found) else "a method or an attribute"
    else:
        kind = _wrong_kind(found)
    if kind:
        raise Refusal(f"{target} is {kind}. {_NEXT_STEP}")
    return found


def _load(name: str, file: PurePosixPath) -> ModuleType:
    # A tool in `random.py` must not take the place of a module that is in use.
    while name in sys.modules:
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _wrong_kind(found: Any) -> str | None:
    if inspect.isclass(found):
        return "a class"
    function = inspect.unwrap(found) if callable(found) else found
    if inspect.ismethod(found) or inspect.ismethod(function):
        return "a method"
    if not inspect.isfunction(function):
        return f"of type {type(found).__name__}, not a function"
    if function.__name__ == "<lambda>":
        return "a lambda"
    if "<locals>" in function.__qualname__:
        return f"a nested function ({function.__qualname__}), or its decorator lacks functools.wraps"
    return "a method" if "." in function.__qualname__ else None


def _describe(module: Any, target: str) -> dict[str, Any]:
    try:
        return signatures.describe(_find_function(module, target), hidden="workspace")
    except Refusal as refusal:
        return {"refusal": str(refusal)}


def _call(function: Callable[..., Any], arguments: dict[str, Any], workspace: str) -> Any:
    args, kwargs = signatures.bind(function, arguments, workspace=workspace)
    result = function(*args, **kwargs)
    if inspect.isawaitable(result):
        result = _loop.run(result)
    try:
        return _arguments.to_json(result)
    except _arguments.Unsendable as problem:
        path, reason = problem.args
        raise Refusal(f"It ran, but its result{''.join(f'[{key!r}]' for key in path)} {reason}") from None
    except RecursionError:
        limit = f'{_arguments.max_nesting} deep (the "maxNesting" setting)'
        raise Refusal(f"It ran, but its result holds itself, or is nested more than {limit}.") from None


def _report(error: BaseException, folder: PurePosixPath) -> dict[str, str]:
    """Says where it happened, but quotes no line: the script may read this, and the source is not its own."""
    kind, message = type(error).__name__, str(error)
    if isinstance(error, Refusal):
        return {"type": kind, "message": message, "text": message}
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        message = error.msg
        places.append((error.filename or "", error.lineno or 0))
    inside = [(path, line) for path, line in places if path.startswith(f"{folder}/")]
    own = [f" ({path.removeprefix(f'{folder}/')}, line {line})" for path, line in inside]
    text = f"{kind}: {message}".removesuffix(": ") + (own[-1] if own else "")
    if isinstance(error, ModuleNotFoundError):
        text += f". {_packages.advice.get(error.name or '') or _IMPORT_ADVICE}"
    return {"type": kind, "message": message, "text": text}
