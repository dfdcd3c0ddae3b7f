"""JavaScript promises that Python awaits. They settle only while Python is suspended."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from _pyodide import _future_helper
from pyodide.ffi import run_sync

_PAUSE_MS = 1

_futures: set[asyncio.Future[Any]] = set()


def install(pyodide_loop: asyncio.AbstractEventLoop) -> None:
    """Keep track of the futures that Pyodide makes for promises."""
    global _pyodide_loop
    _pyodide_loop = pyodide_loop
    get_resolvers = _future_helper.get_future_resolvers

    def track(future: asyncio.Future[Any]) -> Any:
        _futures.add(future)
        future.add_done_callback(_futures.discard)
        return get_resolvers(future)

    _future_helper.get_future_resolvers = track


def connect(pause: Callable[[float], Awaitable[None]]) -> None:
    global _pause
    _pause = pause


def are_awaited() -> bool:
    return bool(_futures)


def let_settle() -> None:
    """Give JavaScript's event loop a moment. Suspending Python takes Pyodide's own loop."""
    loop = asyncio.get_running_loop()
    asyncio._set_running_loop(_pyodide_loop)
    try:
        run_sync(_pause(_PAUSE_MS))
    finally:
        asyncio._set_running_loop(loop)


def forget() -> None:
    _futures.clear()
