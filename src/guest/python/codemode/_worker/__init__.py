"""A sandbox that does tasks for a local tool, in place of a session's scripts."""

import inspect
import json
import sys
import traceback
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from .. import _arguments, _loop, _packages
from . import signatures
from .entrypoints import Refusal, find_function, import_module

_IMPORT_ADVICE = 'A tool can import from its own folder, the standard library and the "packages" setting.'


def run(task: dict[str, Any]) -> dict[str, Any]:
    """`task` is a `LocalToolTask` of core/sandbox.ts."""
    # The working directory is the workspace, where a script could leave a module for the tool to import.
    sys.path[:] = filter(None, sys.path)
    file = PurePosixPath(task["file"])
    try:
        module = import_module(file)
        if "call" in task:
            call = task["call"]
            value = _call(find_function(module, call["target"]), call["arguments"], call["workspace"])
        else:
            value = [_describe(module, target) for target in task["describe"]]
        return {"value": {"text": json.dumps(value, ensure_ascii=False)}, "notes": []}
    except BaseException as error:
        return {"error": _report(error, file.parent), "notes": []}


def _describe(module: Any, target: str) -> dict[str, Any]:
    try:
        return signatures.describe(find_function(module, target), hidden="workspace")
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
    own = [
        f" ({path.removeprefix(f'{folder}/')}, line {line})"
        for path, line in places
        if path.startswith(f"{folder}/")
    ]
    text = f"{kind}: {message}".removesuffix(": ") + (own[-1] if own else "")
    if isinstance(error, ModuleNotFoundError):
        text += f". {_packages.advice.get(error.name or '') or _IMPORT_ADVICE}"
    return {"type": kind, "message": message, "text": text}
