"""Sending a call, at once or when it is awaited, and seeing that none is dropped."""

import asyncio
import inspect
import sys
import warnings
from collections import Counter, deque
from collections.abc import Coroutine
from types import CodeType, CoroutineType
from typing import Any

from . import _arguments, _errors, _loop, _pipe, _results
from ._script import source

type Params = dict[str, Any]

# Each with its tool's name and its line.
_deferred: list[tuple["CoroutineType[Any, Any, Any]", str, int]] = []
_discarded: list[CodeType] = []

# The latest calls, whose result shapes may explain a missing key.
recent: deque[Params] = deque(maxlen=8)


class Remote:
    """A function that the gateway answers.

    Calling it gives the result. Where the result flows to `await`, the rewritten script calls
    `_later` instead.
    """

    _method: str
    _name: str

    def _params(self, args: list[Any], kwargs: Params) -> Params:
        raise NotImplementedError

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe(1).f_code
        # Coroutines in imported modules are not rewritten, and there `await` is the only form.
        if caller.co_flags & inspect.CO_COROUTINE and not source.is_script(caller.co_filename):
            return self._later(*args, **kwargs)
        params = self._params(*_arguments.encode(self._name, args, kwargs))
        try:
            reply = _pipe.request(self._method, params)
        except _pipe.GatewayError as cause:
            raise _errors.from_gateway(cause, params.get("server"), params.get("tool")) from None
        return _results.decode(reply, self._name)

    def _later(self, /, *args: Any, **kwargs: Any) -> Coroutine[Any, Any, Any]:
        coroutine = _send(self, args, kwargs)
        _deferred.append((coroutine, self._name, sys._getframe(1).f_lineno))
        return coroutine


def _send(remote: Remote, args: tuple[Any, ...], kwargs: Params) -> "CoroutineType[Any, Any, Any]":
    try:
        return tool_call(remote, remote._params(*_arguments.encode(remote._name, args, kwargs)))
    except _errors.Error as error:
        # Raised when awaited, so that `gather(return_exceptions=True)` goes on with the other calls.
        return tool_call(remote, error)


async def tool_call(remote: Remote, params: Params | Exception) -> Any:
    if isinstance(params, Exception):
        raise params
    try:
        if _loop.has_nothing_else():  # A future and two turns of the loop cost as much as the rest.
            reply = _pipe.request(remote._method, params)
        else:
            more_follow = _loop.starts_next(tool_call.__code__)
            reply = await _pipe.request_later(remote._method, params, more_follow=more_follow)
    except _pipe.GatewayError as cause:
        raise _errors.from_gateway(cause, params.get("server"), params.get("tool")) from None
    return _results.decode(reply, remote._name)


def settle(tasks: set[asyncio.Task[Any]]) -> list[str]:
    """Lets the calls finish that a script made into tasks and left. Other tasks end with the run."""
    calls = {task for task in tasks if getattr(task.get_coro(), "cr_code", None) is tool_call.__code__}
    others = {task for task in tasks - calls if not task.cancelling()}
    for task in others:
        task.cancel()
    outcomes = _loop.run(asyncio.gather(*calls, return_exceptions=True)) if calls else []
    if error := next((outcome for outcome in outcomes if isinstance(outcome, Exception)), None):
        error.add_note("This is from a call that was still going when the script ended.")
        raise error
    if not others:
        return []
    names = ", ".join(sorted({getattr(task.get_coro(), "__name__", "a task") for task in others}))
    return [
        f"Unfinished tasks were cancelled when the script ended ({names}). Await a task to let it finish."
    ]


def watch_for_unawaited() -> None:
    """A coroutine that is thrown away takes its calls with it, and Python would only warn."""

    def note(coroutine: "CoroutineType[Any, Any, Any]") -> None:
        _discarded.append(coroutine.cr_code)

    warnings._warn_unawaited_coroutine = note  # pyright: ignore[reportAttributeAccessIssue]


def take_dropped(script: str) -> str:
    """Names the calls that the script with this file name wrote but never started. Now they cannot be."""
    if not _deferred and not _discarded:
        return ""
    places: Counter[str] = Counter()
    for coroutine, name, line in _deferred:
        if coroutine.cr_frame and inspect.getcoroutinestate(coroutine) == "CORO_CREATED":
            coroutine.close()
            places[f"{name} on line {line}"] += 1
    places.update(f"{code.co_name}()" for code in _discarded if code.co_filename == script)
    _deferred.clear()
    _discarded.clear()
    return ", ".join(place if count == 1 else f"{place} ({count:,} times)" for place, count in places.items())
