"""The one event loop. It waits by blocking on the pipe, and can be entered from inside a task."""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import Awaitable, Callable
from types import CodeType
from typing import Any, cast

import pyodide.ffi
from _pyodide import _future_helper

from . import _pipe

_POLL_INTERVAL_SECONDS = 0.01
_PAUSE_MS = 1
_CLEAN_UP_ROUNDS = 20
# Tasks that take this many steps after a probe are taken to spin until a reply comes, which counts as idle.
_SPINNING_STEPS = 1000

# Private to asyncio, and so missing from its type stubs.
_swap_current_task = cast(Any, asyncio.tasks)._swap_current_task
_suspend_for = pyodide.ffi.run_sync
_pyodide_loop = asyncio.get_running_loop()
# The futures of JavaScript promises. They settle only while Python is suspended.
_promises: set[asyncio.Future[Any]] = set()

may_wait = True
"""False while the variables are saved. Waiting reads the pipe, and would swallow the next run."""


class _Loop(asyncio.BaseEventLoop):
    _ready: deque[asyncio.Handle]
    _scheduled: list[asyncio.TimerHandle]
    _listened_at = 0.0
    _steps_since_probe = 0
    pause: Callable[[float], Awaitable[None]]

    def turn(self) -> None:
        """Run one callback, or wait until there may be one."""
        now = time.monotonic()
        timers = self._scheduled
        while timers and (timers[0].cancelled() or timers[0].when() <= now):
            if not (timer := heapq.heappop(timers)).cancelled():
                self._ready.append(timer)
        if not self._ready:
            self._wait(timers[0].when() if timers else None)
            self._listened_at = time.monotonic()
        elif now - self._listened_at > _POLL_INTERVAL_SECONDS:
            # Tasks that are always ready must not starve those that wait for a reply.
            self._listened_at = now
            if _pipe._awaited:
                _pipe.request("sandbox.poll", {}, is_idle=self._steps_since_probe >= _SPINNING_STEPS)
        elif not (handle := self._ready.popleft()).cancelled():
            self._steps_since_probe = self._steps_since_probe + 1 if _pipe._was_probed else 0
            handle._run()

    def _wait(self, until: float | None) -> None:
        if not _promises:
            _pipe.receive(until)
            return
        # JavaScript's event loop gets a moment. Suspending Python takes Pyodide's own loop.
        asyncio._set_running_loop(_pyodide_loop)
        try:
            _suspend_for(self.pause(_PAUSE_MS))
        finally:
            asyncio._set_running_loop(self)
        _pipe.request("sandbox.poll", {})

    def run_until_complete(self, future: Any) -> Any:
        return run(future)

    def run_forever(self) -> None:
        self._stopped = self.create_future()
        run(self._stopped)

    def stop(self) -> None:
        if (stopped := getattr(self, "_stopped", None)) and not stopped.done():
            stopped.set_result(None)

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:
        """There are no threads, so `func` takes its turn on the loop."""

        async def call() -> Any:
            return func(*args)

        return self.create_task(call())

    def is_running(self) -> bool:
        return True

    def close(self) -> None:
        """The next script needs the loop too."""

    def _write_to_self(self) -> None:
        """Nothing can call in from another thread."""


_loop = _Loop()


def install() -> None:
    """Take the place of Pyodide's loop, which runs on JavaScript's and so could not block."""
    get_resolvers = _future_helper.get_future_resolvers

    def track_promise(future: asyncio.Future[Any]) -> Any:
        _promises.add(future)
        future.add_done_callback(_promises.discard)
        return get_resolvers(future)

    _future_helper.get_future_resolvers = track_promise
    for module in (asyncio, asyncio.events):
        cast(Any, module).new_event_loop = lambda: _loop
    cast(Any, asyncio).run = _asyncio_run
    cast(Any, pyodide.ffi).run_sync = run
    time.sleep = _sleep


def enter(pause: Callable[[float], Awaitable[None]]) -> None:
    """The running loop is a property of the stack, so this is called on the one that serves runs."""
    asyncio._set_running_loop(_loop)
    _loop.pause = pause


def run[T](awaitable: Awaitable[T]) -> T:
    """Run `awaitable` to its end. Other tasks run meanwhile, but not the one that calls this."""
    _require_may_wait()
    future = asyncio.ensure_future(awaitable, loop=_loop)
    caller = _swap_current_task(_loop, None)
    try:
        while not future.done():
            try:
                _loop.turn()
            except _pipe.Stopped:
                if future.done() or not _stop_where_waiting(future):
                    raise
    finally:
        _swap_current_task(_loop, caller)
        if future.done() and not future.cancelled():
            future.exception()  # Or asyncio would log an exception that is on its way up.
    return future.result()


def has_nothing_else() -> bool:
    """Whether the running task may block, since nothing could run while it waited."""
    return not (_loop._ready or _loop._scheduled or _pipe._awaited or _promises)


def starts_next(code: CodeType) -> bool:
    """Whether the loop's next step is to start a task that runs `code`."""
    task = getattr(cast(Any, _loop._ready[0])._callback, "__self__", None) if _loop._ready else None
    coroutine = cast(Any, task).get_coro() if isinstance(task, asyncio.Task) else None
    return getattr(coroutine, "cr_code", None) is code and not cast(Any, coroutine).cr_suspended


def cancel_leftovers() -> None:
    """End the tasks and timers that a run has left behind. They may clean up, but not call or wait."""
    _pipe.accepts_requests = False
    try:
        for _ in range(_CLEAN_UP_ROUNDS):
            if not (tasks := asyncio.all_tasks(_loop)):
                break
            for task in tasks:
                task.cancel()
            _run_ready()
        # A task that ignores being cancelled is cut off, so that no later run can wake it.
        for task in cast("set[Any]", asyncio.all_tasks(_loop)):
            task._log_destroy_pending = False
            if (waiter := task._fut_waiter) is not None:
                for callback, _ in waiter._callbacks or ():
                    waiter.remove_done_callback(callback)
    finally:
        _loop._ready.clear()
        _loop._scheduled.clear()
        _promises.clear()
        _pipe.accepts_requests = True


def _stop_where_waiting(future: asyncio.Future[Any]) -> bool:
    """Raise `Stopped` at the `await` that holds `future` up, so that the traceback shows that line."""
    waiter: Any = future
    while isinstance(waiter, asyncio.Task):
        waiter = cast(Any, waiter)._fut_waiter
    if waiter is None or waiter is future or waiter.done():
        return False
    waiter.set_exception(_pipe.Stopped())
    return True


def _run_ready() -> None:
    for _ in range(len(_loop._ready)):
        if _loop._ready and not (handle := _loop._ready.popleft()).cancelled():
            try:
                handle._run()
            except (KeyboardInterrupt, SystemExit):
                continue  # The task has ended, and so has its run.


def _require_may_wait() -> None:
    if not may_wait:
        raise RuntimeError("Nothing may wait between two runs.")


def _asyncio_run[T](main: Awaitable[T], **_options: Any) -> T:
    return run(main)


def _sleep(seconds: float, /) -> None:
    if not seconds >= 0:
        raise ValueError("sleep length must be non-negative")
    _require_may_wait()
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        _pipe.receive(until)
