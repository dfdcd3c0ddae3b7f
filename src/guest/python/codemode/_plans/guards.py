"""What rewritten code calls where a placeholder could leave it: at a call, a `return` or a store."""

import bisect
import heapq
import inspect
import json
import opcode
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Callable
from functools import partial
from types import BuiltinMethodType, CodeType, CoroutineType, FunctionType, MethodType
from typing import Any, cast

from .. import _calls
from . import frames, placeholders, search, strings, texts
from .placeholders import Placeholder, real
from .search import all_real

type Function = Callable[..., Any]


def _ids(*functions: object) -> frozenset[int]:
    """What a script calls may not be hashable."""
    return frozenset(map(id, functions))


# These use a placeholder only through its own methods, which give the real answer.
_SAFE = _ids(len, range, list, tuple, next, bool)
# These look at their arguments themselves, and not at what those hold.
_SHALLOW = _ids(isinstance, type, zip, enumerate, reversed, iter)
# These only move the items of their first argument, or compare them by the items' own methods.
_MOVERS = _ids(
    *(random.choice, random.choices, random.sample),
    *(bisect.bisect_left, bisect.bisect_right, bisect.insort_left, bisect.insort_right),
    *(heapq.heappush, heapq.heappop, heapq.heappushpop, heapq.heapreplace),
)
# The methods of these types also only move items, except `sort`, which hands each item to its key.
_CONTAINERS = (list, dict, set, deque)
# These hand on the parts of their arguments, or use them by their own methods, so a skipped result may stay.
_KEEP_SKIPPED = _ids(dict, sorted)
# These methods of a result change nothing, so they can be called once the write was sent.
_READING_METHODS = frozenset((True, name) for name in ("get", *dir(str)))
_PLAIN_STORES: Any = [vars(kind)["__setitem__"] for kind in (list, dict, OrderedDict)]
# These read the variables of the frame that calls them.
_NEED_FRAME = _ids(super, locals, globals, vars, eval, exec, dir)
_METHODS_THAT_NEED_FRAME = ("DataFrame.query", "DataFrame.eval")


def guard(function: Any) -> Function:
    """The function of a call, made safe for arguments that may hold placeholders."""
    if type(function) is Placeholder and not _READING_METHODS.isdisjoint(function.__steps__[-1:]):
        return partial(_call_later, function)
    function = real(function)
    if _takes_placeholders(function):
        return function
    if id(function) in _SHALLOW:
        return partial(_call_shallow, function)
    owner = _owner_of(function)
    if type(owner) is list and function.__name__ in ("append", "extend"):
        return partial(_call_storing, function, owner)
    if (code := _code_of(function)) and code.co_qualname in _METHODS_THAT_NEED_FRAME:
        frames.fill(sys._getframe(1), reads_all=True)
        return function
    # Some functions, such as `namedtuple`, ask which module called them.
    call = FunctionType(_call.__code__, sys._getframe(1).f_globals)
    return partial(_call_with_real_values, call, function)


def returned(value: Any) -> Any:
    """What a function of the script gives its caller, which may be a library."""
    if not placeholders.alive or type(value) in search.ATOMS:
        return value
    caller = sys._getframe(1).f_back
    # Behind an operator there may be C code with no frame, such as a `defaultdict` that stores the value.
    is_operator = caller and caller.f_code.co_code[caller.f_lasti] == opcode.opmap["BINARY_OP"]
    return value if placeholders.may_receive(caller) and not is_operator else all_real(value)


def container(value: Any) -> Any:
    """The `x` of `x[key] = item`."""
    return _Items(real(value)) if placeholders.alive else value


def added(target: Any, value: Any) -> Any:
    """The `y` of `x += y`, which may end up inside `x`. `target` is `x` if that is a variable."""
    if strings.is_text(target) and type(value) is Placeholder:
        return value
    if target is not None and not issubclass(type(cast("object", target)), list | dict | tuple):
        return all_real(value)
    value = real(value)
    search.note_store(target, value)
    return value


def attribute(value: Any) -> Any:
    """The `y` of `x.name = y`. Only a skipped result may stay a placeholder, as none is replaced there."""
    value, skipped = search.real_except(placeholders.is_skipped, value)
    if skipped:
        search.forget()
    return value


class _Items:
    def __init__(self, items: Any) -> None:
        self._items = items

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def __setitem__(self, key: Any, item: Any) -> None:
        """Only a list or dict may keep a placeholder."""
        if getattr(type(cast("object", self._items)), "__setitem__", None) in _PLAIN_STORES:
            search.note_store(self._items, item)
        else:
            item = all_real(item)
        self._items[key] = item


def _takes_placeholders(function: Any) -> bool:
    if type(function) is partial:
        return _takes_placeholders(cast("Any", function).func)
    if id(function) in _SAFE or id(function) in _NEED_FRAME:
        return True
    if isinstance(function, _calls.Remote) or isinstance(_owner_of(function), _calls.Remote):
        return True
    return (code := _code_of(function)) is not None and code.co_filename in placeholders.rewritten


def _owner_of(function: Any) -> Any:
    return function.__self__ if type(function) in (MethodType, BuiltinMethodType) else None


def _code_of(function: Any) -> CodeType | None:
    function = function.__func__ if type(function) is MethodType else function
    return function.__code__ if type(function) is FunctionType else None


def _call(function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


def _call_shallow(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    # A tuple cannot be filled in later, once an iterator has it.
    return function(*[all_real(arg) if type(arg) is tuple else real(arg) for arg in args], **kwargs)


def _call_later(method: Placeholder, /, *args: Any, **kwargs: Any) -> Any:
    # The script could change any other argument in the meantime. An empty default is too common to leave out.
    if kwargs or not all(
        type(arg) in search.ATOMS or (type(arg) in (list, dict) and not arg) for arg in args
    ):
        return _call_with_real_values(_call, real(method), *args, **kwargs)
    return placeholders.later(method, lambda function: function(*args))


def _call_storing(method: Function, owner: list[Any], /, *args: Any, **kwargs: Any) -> None:
    length = len(owner)
    method(*args, **kwargs)
    search.note_store(owner, owner[length:])


def _call_with_real_values(call: Function, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    if placeholders.alive:
        if function is print and texts.is_output(kwargs.get("file")):
            return texts.print_line(*args, **kwargs)
        if function is str and len(args) == 1 and type(args[0]) is Placeholder and not kwargs:
            return texts.text(args[0])
        if function is dict and not args:
            return kwargs
        if strings.is_join(function, args) and not kwargs:
            return strings.join(_owner_of(function), args[0])
        if function is json.dumps and len(args) == 1 and "cls" not in kwargs:
            return strings.dumps(args[0], **all_real(kwargs))
        if id(function) in _KEEP_SKIPPED:
            return call(function, search.real_except(placeholders.is_skipped, args)[0], all_real(kwargs))
        _fill_bound_values(function)
        only_moves = id(function) in _MOVERS and args and type(args[0]) is list and "key" not in kwargs
        moved = args[:1] if only_moves else ()
        args = (*moved, *map(all_real, args[len(moved) :]))
        kwargs = {name: all_real(value) for name, value in kwargs.items()}
    result = call(function, args, kwargs)
    if type(cast("object", result)) is CoroutineType and frames.is_users(result.cr_code):
        placeholders.note_other_code(result)
    return result


def _fill_bound_values(function: Any) -> None:
    """A function may bring data of its own, as a method, a partial or a closure does."""
    owner = _owner_of(function)
    is_own_method = issubclass(type(owner), _CONTAINERS) and inspect.isbuiltin(function)
    if not is_own_method or function.__name__ == "sort":
        all_real(function if owner is None else owner)
