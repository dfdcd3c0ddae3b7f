"""Sending a call, at once or when it is awaited, and seeing that none is dropped."""

import asyncio
import inspect
import sys
import warnings
from collections import Counter, deque
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from types import CodeType, CoroutineType, FrameType
from typing import Any, cast

from . import _arguments, _errors, _loop, _open_lists, _pipe
from ._plans import blocks, placeholders, places
from ._script import source

type Params = dict[str, Any]

# The calls that are to be awaited later, each with its tool's name and its line.
_deferred: list[tuple["CoroutineType[Any, Any, Any]", str, int]] = []
_discarded: list[CodeType] = []

# The latest calls, whose result shapes may explain a missing key.
recent: deque[Params] = deque(maxlen=8)

# The id of the call that started the saved script which is running, if one is.
via: ContextVar[int | None] = ContextVar("via", default=None)
# Runs a saved script from its call's reply. The runner sets it, since that code imports this module.
run_saved: Callable[[_pipe.Reply], Coroutine[Any, Any, Any]] = cast("Any", None)


def marked(params: Params) -> Params:
    """Names the saved script that makes this request, and under a plan its line."""
    if placeholders.mark:
        return params | places.here()
    if (call_id := via.get()) is not None:
        params["via"] = call_id
    return params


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
        frame = sys._getframe(1)
        caller = frame.f_code
        # Coroutines in imported modules are not rewritten, and there `await` is the only form.
        if caller.co_flags & inspect.CO_COROUTINE and not source.is_script(caller.co_filename):
            return self._defer(frame, args, kwargs)
        params = marked(self._params(*_arguments.encode(self._name, args, kwargs)))
        reply = _errors.ask(self._method, self._before_sending(params, _needs_real_value(frame)))
        if "script" in reply.result:
            return _loop.run(run_saved(reply))
        return _decode(reply, self._name)

    def _later(self, /, *args: Any, **kwargs: Any) -> Coroutine[Any, Any, Any]:
        return self._defer(sys._getframe(1), args, kwargs)

    def _defer(self, caller: FrameType, args: tuple[Any, ...], kwargs: Params) -> Coroutine[Any, Any, Any]:
        try:
            params = marked(self._params(*_arguments.encode(self._name, args, kwargs)))
        except _errors.Error as error:
            # Raised when awaited, so that `gather(return_exceptions=True)` goes on with the other calls.
            coroutine = tool_call(self, error)
        else:
            coroutine = tool_call(self, params, needs_real_value=_needs_real_value(caller))
        _deferred.append((coroutine, self._name, caller.f_lineno))
        return coroutine

    def _before_sending(self, params: Params, needs_real_value: bool) -> Params:
        if self._method != "tool.call":
            return params
        if _open_lists.lists:
            _open_lists.before_call(self._name, params)
        if placeholders.mark:
            blocks.mark_call(params, needs_real_value=needs_real_value)
        return params


def _needs_real_value(caller: FrameType) -> bool:
    return placeholders.mark is not None and not placeholders.may_receive(caller)


async def tool_call(remote: Remote, params: Params | Exception, *, needs_real_value: bool = False) -> Any:
    if isinstance(params, Exception):
        raise params
    params = remote._before_sending(params, needs_real_value)
    if _loop.has_nothing_else():  # A future and two turns of the loop cost as much as the rest.
        reply = _errors.ask(remote._method, params)
    else:
        more_follow = _loop.starts_next(tool_call.__code__)
        reply = await _errors.ask_later(remote._method, params, more_follow=more_follow)
    if "script" in reply.result:
        return await run_saved(reply)
    return _decode(reply, remote._name)


def _decode(reply: _pipe.Reply, name: str) -> Any:
    if "usesFiles" in reply.result:
        places.follow()
    return placeholders.decode(reply, name)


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
    # A task that has not started yet ends by being cancelled, and would fail loudly on a closed coroutine.
    in_tasks = {task.get_coro() for task in asyncio.all_tasks()}
    for coroutine, name, line in _deferred:
        is_unstarted = coroutine.cr_frame and inspect.getcoroutinestate(coroutine) == "CORO_CREATED"
        if is_unstarted and coroutine not in in_tasks:
            coroutine.close()
            places[f"{name} on line {line}"] += 1
    places.update(
        f"{code.co_name}()"
        for code in _discarded
        if code.co_filename == script or source.saved_name(code.co_filename)
    )
    _deferred.clear()
    _discarded.clear()
    return ", ".join(place if count == 1 else f"{place} ({count:,} times)" for place, count in places.items())
