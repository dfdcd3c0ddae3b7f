"""Starts and ends a script's run under a plan, and has the functions that its rewritten code calls."""

import builtins
import gc
import inspect
import sys
from collections import deque
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any, TextIO, cast

from .. import _calls, _errors, _open_files
from .._script import source
from . import placeholders
from .placeholders import Placeholder, is_lost, joined, real
from .rewrite import HOOKS

type Function = Callable[..., Any]

# These use a placeholder only through its own methods, which give the real answer.
_SAFE = (len, range, list, tuple, next, bool)
# These look at their arguments themselves, and not at what those hold.
_SHALLOW = (isinstance, type, zip, enumerate, reversed, iter)
# These read the variables of the frame that calls them.
_NEED_FRAME = (super, locals, globals, vars, eval, exec, dir)
_METHODS_THAT_NEED_FRAME = ("DataFrame.query", "DataFrame.eval")

_ATOMS = frozenset({str, int, float, bool, type(None), bytes})
_SAMPLES: list[Any] = [list[Any](), dict[Any, Any]().values(), dict[Any, Any]().items()]
# These are given no placeholder themselves, but may lead to a list or dict that has one.
_WRAPPERS: Any = (
    *(tuple, deque, SimpleNamespace, zip, enumerate),
    *(type(each) for sample in _SAMPLES for each in (sample, iter(sample), reversed(sample))),
)
_SCRIPT_MODULES = ("__main__", "codemode.saved.")

_stdout: TextIO = sys.stdout
# Lines that wait for a placeholder, and all output after them.
_unprinted: deque[str | Placeholder] = deque()


def start(mark: str) -> None:
    global _stdout
    placeholders.mark, placeholders.watchers, _stdout = mark, 0, sys.stdout
    setattr(builtins, HOOKS, sys.modules[__name__])


def finish(result: Any) -> Any:
    """Has the last stage sent. Gives the script's value, made real."""
    _open_files.flush()  # What is still in a buffer belongs to the last stage.
    _errors.ask("run.settle", {})
    for write in placeholders.writes:
        if write.is_needed:
            write.resolve()
        if write.failure:  # Without a plan, the script would have ended with it.
            raise write.failure
    return all_real(result)


def close(namespace: dict[str, Any]) -> None:
    """Leaves real values in the session's variables. Those of writes that were not sent raise when used."""
    if not placeholders.mark:
        return
    placeholders.mark, placeholders.watchers = None, 0
    sent = 0
    with suppress(Exception):
        sent = _errors.ask("run.settle", {"drop": True}).result["sent"]
    for write in placeholders.writes:
        if write.number <= sent and write.is_needed:
            with suppress(Exception):
                write.resolve()
        write.is_dropped = True
    placeholders.writes.clear()
    vars(_stdout).pop("write", None)
    while _unprinted:
        with suppress(Exception):
            _stdout.write(real(_unprinted.popleft()))
    with suppress(Exception):
        _fill_variables(namespace)


def all_real(value: Any, *, skips_lost: bool = False) -> Any:
    """`real`, also for all that `value` holds. Lists and dicts are changed in place.

    With `skips_lost`, a placeholder that has no value stays, and raises only when it is used.
    """
    if not placeholders.alive or type(value) in _ATOMS:
        return value
    # A loop, since data may be nested past the recursion limit.
    pending: list[Any] = []
    value = _replaced(value, pending, skips_lost)
    seen: dict[int, Any] = {}  # It keeps each object alive, so that no id is used twice.
    while pending:
        if id(holder := pending.pop()) in seen:
            continue
        seen[id(holder)] = holder
        if isinstance(holder, list | dict):
            _fill(holder, pending, skips_lost)
        elif isinstance(holder, _WRAPPERS) or str(type(holder).__module__).startswith(_SCRIPT_MODULES):
            pending += gc.get_referents(holder)
    return value


def guard(function: Any) -> Function:
    """The function of a call, made safe for arguments that may hold placeholders."""
    function = real(function)
    if _takes_placeholders(function):
        return function
    if _is_among(function, _SHALLOW):
        return partial(_call_shallow, function)
    # Some functions, such as `namedtuple`, ask which module called them.
    call = FunctionType(_call.__code__, sys._getframe(1).f_globals)
    return partial(_call_with_real_values, call, function)


def returned(value: Any) -> Any:
    """What a function of the script gives its caller, which may be a library."""
    if not placeholders.alive or placeholders.may_receive(sys._getframe(1).f_back):
        return value
    return all_real(value)


def container(value: Any) -> Any:
    """The `x` of `x[key] = item`. Only a list or dict may keep a placeholder."""
    value = real(value)
    may_keep = issubclass(type(value), list | dict)
    return _RealItems(value) if placeholders.alive and not may_keep else value


def text(value: Any, convert: Callable[[Any], str] = format) -> str | Placeholder:
    """A part of an f-string or of a printed line."""
    if type(value) is Placeholder:
        return placeholders.as_text(value)
    return convert(value) if type(value) is str else _convert(convert, (all_real(value),), {})


@contextmanager
def watching() -> Generator[None]:
    placeholders.watchers += 1
    try:
        yield
    finally:
        placeholders.watchers -= 1


class _RealItems:
    def __init__(self, items: Any) -> None:
        self._items = items

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        self._items[key] = all_real(item)


def _fill(holder: Any, pending: list[Any], skips_lost: bool) -> None:
    is_list = isinstance(holder, list)
    if _ATOMS.issuperset(map(type, cast("Any", holder) if is_list else holder.values())):
        return
    pairs: Any = enumerate(cast("Any", holder)) if is_list else holder.items()
    for key, item in list(pairs):
        if (changed := _replaced(item, pending, skips_lost)) is not item:
            holder[key] = changed


def _replaced(value: Any, pending: list[Any], skips_lost: bool) -> Any:
    """What must stand in place of `value`. What can be changed in place goes to `pending`."""
    if type(value) is Placeholder:
        return value if skips_lost and is_lost(value) else real(value)
    if type(value) is tuple:
        old = cast("tuple[Any, ...]", value)
        new = tuple([_replaced(item, pending, skips_lost) for item in old])
        return old if all(one is other for one, other in zip(old, new, strict=True)) else new
    if type(value) not in _ATOMS:
        pending.append(value)
    return value


def _fill_variables(namespace: dict[str, Any]) -> None:
    variables = {name: value for name, value in namespace.items() if not name.startswith("__")}
    namespace.update(all_real(variables, skips_lost=True))


def _takes_placeholders(function: Any) -> bool:
    if type(function) is partial:
        return _takes_placeholders(cast("Any", function).func)
    if isinstance(function, _calls.Remote) or _is_among(function, _SAFE + _NEED_FRAME):
        return True
    if not inspect.isroutine(function):
        return False
    owner = getattr(function, "__self__", None)
    return (
        isinstance(owner, _calls.Remote)
        or _filename_of(function) in placeholders.rewritten
        or getattr(function, "__qualname__", "") in _METHODS_THAT_NEED_FRAME
        or (type(owner) is list and function.__name__ == "append")
    )


def _filename_of(function: Any) -> str:
    code = getattr(function, "__code__", None) if inspect.isroutine(function) else None
    return code.co_filename if code else ""


def _is_among(function: Any, functions: tuple[Any, ...]) -> bool:
    return id(function) in map(id, functions)


def _call(function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


# With globals of no module, its frame gets only real values back from a script's `__str__`.
_convert = FunctionType(_call.__code__, {})


def _call_shallow(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    # A tuple cannot be filled in later, once an iterator has it.
    return function(*[all_real(arg) if type(arg) is tuple else real(arg) for arg in args], **kwargs)


def _call_with_real_values(call: Function, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    if not placeholders.alive:
        return call(function, args, kwargs)
    if function is print and "file" not in kwargs and sys.stdout is _stdout and placeholders.mark:
        return _print(*args, **kwargs)
    if function is str and len(args) == 1 and type(args[0]) is Placeholder and not kwargs:
        return text(args[0])
    # A function from an earlier run may read this one's variables.
    if source.is_script(_filename_of(function)):
        _fill_variables(cast("Any", function).__globals__)
    return call(function, all_real(args), all_real(kwargs))


def _print(*values: Any, sep: Any = None, end: Any = None, flush: bool = False) -> None:
    """Printing what was made is common, and need not end a stage: the line waits for the real value."""
    parts = [part for value in values for part in (" " if sep is None else sep, value)]
    line = joined(*[text(part, str) for part in (*parts[1:], "\n" if end is None else end)])
    if type(line) is Placeholder:
        _unprinted.append(line)
        vars(_stdout)["write"] = _hold
    else:
        print(line, end="", flush=flush)


def _hold(output: str) -> int:
    """Stands in for `sys.stdout.write` once a line waits, so that the output keeps its order."""
    _unprinted.append(output)
    while _unprinted and (not isinstance(line := _unprinted[0], Placeholder) or placeholders.is_known(line)):
        type(_stdout).write(_stdout, real(_unprinted.popleft()))
    return len(output)
