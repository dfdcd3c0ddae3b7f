"""What a rewritten script calls. Each leaves ordinary Python as it is, and acts only on a known slip."""

import asyncio
import inspect
import json
import sys
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from types import CoroutineType, SimpleNamespace
from typing import Any, cast

from .. import _calls, _images, _loop, _proxies
from .._plans import placeholders
from .._results import AttrDict, text_key

type Function = Callable[..., Any]

_SCHEDULERS = (asyncio.AbstractEventLoop, asyncio.TaskGroup, asyncio.Runner)
_TAKE_FUTURES = (asyncio.wait_for, asyncio.shield, asyncio.ensure_future)


def awaitable(value: Any) -> Awaitable[Any]:
    """The operand of `await`, which may be plain data already."""
    return value if inspect.isawaitable(value) else _ready(value)


def resolve(value: Any) -> Any:
    """`await`, where Python allows none."""
    return _loop.run(value) if inspect.isawaitable(value) else value


def later(function: Any) -> Function:
    """The function of a call whose result is awaited."""
    if isinstance(function, _calls.Remote):
        return function._later
    return partial(_mapped, later) if function is map else function


def now(function: Any) -> Function:
    """The function of a call that may give a coroutine, which nothing awaits."""
    if function is map:
        return partial(_mapped, now)

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return resolve(result) if type(result) is CoroutineType or function is _gather else result

    return call


def _mapped(hook: Callable[[Any], Function], function: Any, /, *iterables: Any, **options: Any) -> Any:
    return map(hook(function), *iterables, **options)


def keyed(value: Any, name: str) -> Any:
    """The owner in `r.items`, where that is not called: the key is meant, if there is one."""
    value = placeholders.real(value)
    return SimpleNamespace({name: value[name]}) if isinstance(value, AttrDict) and name in value else value


def unshadowed(read: Callable[[], Any], name: str, attribute: str) -> Any:
    """The owner in `memory.search(...)` after `memory = memory.read()`: the data if it has that method."""
    server = cast("_proxies.Server", _proxies.by_global[name])
    try:
        value = read()
    except NameError:
        return server
    return value if callable(getattr(value, attribute, None)) or attribute not in server else server


def lenient(function: Any) -> Function:
    """Our own version of a function that scripts often misuse."""
    if function is getattr(sys.modules.get("matplotlib.pyplot"), "show", lenient):
        return _images.show_figures
    if inspect.ismethod(function) and isinstance(function.__self__, _SCHEDULERS):
        return _taking_data(function)
    return _LENIENT.get(id(function), function)


async def _ready(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _taking_data(function: Function, *, needs_coroutine: bool = True) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        accepted = asyncio.iscoroutine if needs_coroutine else inspect.isawaitable
        if args and not accepted(args[0]):
            args = (_ready(args[0]), *args[1:])
        return function(*args, **kwargs)

    return call


def _gather(*items: Any, **options: Any) -> Any:
    if len(items) == 1 and (type(items[0]) is list or inspect.isgenerator(items[0])):
        listed = list(cast("Iterable[Any]", items[0]))
        items = tuple(listed) if all(map(inspect.isawaitable, listed)) else (listed,)
    return asyncio.gather(*map(awaitable, items), **options)


def _taking_tasks(function: Function) -> Function:
    def call(fs: Iterable[Any], **options: Any) -> Any:
        return function([asyncio.ensure_future(awaitable(item)) for item in fs], **options)

    return call


def _loads(s: Any, **options: Any) -> Any:
    if not isinstance(s, dict | list):
        return json.loads(s, **options)
    parsed = cast("Any", s)
    if (key := text_key(parsed)) and parsed[key].lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(parsed[key], **options)
    return parsed


def _hasattr(owner: Any, name: str) -> bool:
    return name in owner if isinstance(owner, _proxies.Server) else hasattr(owner, name)


# By id, since what a script calls may not be hashable.
_LENIENT: dict[int, Function] = {
    id(asyncio.gather): _gather,
    id(json.loads): _loads,
    id(hasattr): _hasattr,
    **{id(each): _taking_data(each) for each in (_loop._asyncio_run, asyncio.create_task)},
    **{id(each): _taking_data(each, needs_coroutine=False) for each in _TAKE_FUTURES},
    **{id(each): _taking_tasks(each) for each in (asyncio.wait, asyncio.as_completed)},
}
