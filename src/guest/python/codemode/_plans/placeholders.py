"""What a write gives while it is only collected for a plan.

A placeholder can be passed on to a later write, which the gateway fills in as it sends. Any other use asks
the gateway to end the stage, and then works on the real value. No text ever stands in for a value.
"""

import json
import math
import operator
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from .. import _errors, _pipe, _results

type Step = tuple[bool, str | int]  # Whether it is an attribute, and its name or key.

_UNKNOWN: Any = object()

# What leads a placeholder in a call's arguments. It is set while a run is planned.
mark: str | None = None
writes: list["Write"] = []
# How many `try` blocks the script is in. There it wants to see a failure, so nothing is put off.
watchers = 0
# The file names of the scripts that were rewritten to handle placeholders.
rewritten: set[str] = set()
# How many placeholders exist. While there is none, no value needs to be searched.
alive: int = 0


class Write:
    """A collected write."""

    def __init__(self, number: int, name: str) -> None:
        self.number = number
        self.name = name
        self.is_dropped = False
        self.waiting: list[weakref.ref[Placeholder]] = []
        # The first error from taking a key that its result turned out not to have.
        self.failure: Exception | None = None

    @property
    def is_needed(self) -> bool:
        return any(reference() is not None for reference in self.waiting)

    def resolve(self) -> None:
        """Gives all of its placeholders their values at once, before the script can change the result."""
        self.check()
        result = _results.decode(_errors.ask("run.settle", {"write": self.number}), self.name)
        waiting, self.waiting = self.waiting, []
        for placeholder in (each for reference in waiting if (each := reference()) is not None):
            value = result
            try:
                for step in placeholder.__steps__:
                    value = _take(value, step)
                value = format(value) if placeholder.__is_text__ else value
            except (AttributeError, LookupError, TypeError) as error:
                error.add_note(f"The script took this from the result of {self.name} before that was sent.")
                value, self.failure = _Failure(error), self.failure or error
            _set(placeholder, "__value__", value)

    def check(self) -> None:
        if self.is_dropped:
            raise _errors.Error(f"This value does not exist: its {self.name} call was planned and not sent.")


class _Failure(NamedTuple):
    error: Exception


class Placeholder:
    """A part of a write's result, or with `parts` a text that holds such parts."""

    __slots__ = ("__is_text__", "__parts__", "__steps__", "__value__", "__weakref__", "__write__")
    __write__: Write | None
    __steps__: tuple[Step, ...]
    __is_text__: bool
    __value__: Any
    __parts__: "list[str | Placeholder]"

    def __init__(
        self, write: Write | None, steps: tuple[Step, ...] = (), parts: Any = None, *, is_text: bool = False
    ) -> None:
        global alive
        alive += 1
        _set(self, "__write__", write)
        _set(self, "__steps__", steps)
        _set(self, "__is_text__", is_text)
        _set(self, "__value__", _UNKNOWN)
        _set(self, "__parts__", parts)
        if write:
            write.waiting.append(weakref.ref(self))

    def __del__(self) -> None:
        global alive
        alive -= 1

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _stepped(self, (True, name))

    def __getitem__(self, key: Any) -> Any:
        return _stepped(self, (False, key)) if type(key) in (str, int) else real(self)[key]

    def __repr__(self) -> str:
        return "<the result of a write that was not sent>" if is_dropped(self) else repr(real(self))


# A placeholder's own `__setattr__` changes the real value.
_set = object.__setattr__


def _forward(name: str, operation: Callable[..., Any], *, is_reflected: bool = False) -> None:
    def method(*operands: Any) -> Any:
        return operation(*map(real, reversed(operands) if is_reflected else operands))

    setattr(Placeholder, f"__{name}__", method)


for _function in (bool, int, float, str, len, iter, hash, format, round, abs, reversed, setattr, dir):
    _forward(_function.__name__, _function)
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "index", "neg", "contains", "setitem", "delitem", "call"):
    _forward(_name, getattr(operator, _name))
for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    _forward(_name, getattr(operator, f"__{_name}__"))
    _forward(f"i{_name}", getattr(operator, f"__i{_name}__"))
    _forward(f"r{_name}", getattr(operator, f"__{_name}__"), is_reflected=True)
for _function in (math.floor, math.ceil, math.trunc):
    _forward(_function.__name__, _function)


def _as_copy(value: Any, _protocol: int) -> tuple[Any, ...]:
    return operator.getitem, ((value,), 0)


_forward("reduce_ex", _as_copy)


def decode(reply: _pipe.Reply, tool_name: str) -> Any:
    if "write" not in reply.result:
        return _results.decode(reply, tool_name)
    writes.append(Write(reply.result["write"], tool_name))
    return Placeholder(writes[-1])


def may_receive(frame: FrameType | None) -> bool:
    """Whether that code is rewritten, or only hands a result on. Any other could misjudge a placeholder."""
    if frame is None:
        return False
    module = str(frame.f_globals.get("__name__"))
    return frame.f_code.co_filename in rewritten or module.startswith(("codemode._", "asyncio."))


def real(value: Any) -> Any:
    """`value`, or what it stands for."""
    if type(value) is not Placeholder:
        return value
    if value.__write__ is None:
        return "".join(map(real, value.__parts__))
    if value.__value__ is _UNKNOWN:
        value.__write__.resolve()
    if type(value.__value__) is _Failure:
        raise value.__value__.error
    return value.__value__


def as_text(value: Placeholder) -> str | Placeholder:
    """The text of `value` as it is now, whatever the script changes in it later."""
    if is_known(value):
        return format(real(value))
    if value.__write__ is None:
        return value
    return Placeholder(None, parts=[Placeholder(value.__write__, value.__steps__, is_text=True)])


def joined(*texts: str | Placeholder) -> str | Placeholder:
    """One text from those that `as_text` gave, and plain ones."""
    parts: list[Any] = [
        part for text in texts for part in (text.__parts__ if type(text) is Placeholder else [text])
    ]
    return Placeholder(None, parts=parts) if Placeholder in map(type, parts) else "".join(parts)


def is_known(value: Placeholder) -> bool:
    return not _awaited_by(value)


def is_dropped(value: Placeholder) -> bool:
    return any(write.is_dropped for write in _awaited_by(value))


def is_lost(value: Placeholder) -> bool:
    """Whether it will never have a value: its write was not sent, or the result lacks its key."""
    return is_dropped(value) or any(type(part.__value__) is _Failure for part in _taken_parts(value))


def as_argument(value: Placeholder) -> str:
    """As runs/plans/placeholders.ts reads it."""
    for write in _awaited_by(value):
        write.check()

    def written(part: str | Placeholder) -> object:
        if not isinstance(part, Placeholder) or part.__write__ is None or is_known(part):
            return real(part)
        return [part.__write__.number, *(key for _, key in part.__steps__)]

    form = {"value": written(value)} if value.__write__ else {"text": list(map(written, value.__parts__))}
    return f"{mark}{json.dumps(form)}"


def _awaited_by(value: Placeholder) -> list[Write]:
    """The writes whose results it still lacks."""
    return [part.__write__ for part in _taken_parts(value) if part.__write__ and part.__value__ is _UNKNOWN]


def _taken_parts(value: Placeholder) -> list[Placeholder]:
    """Its parts that are taken from a result."""
    return [part for part in value.__parts__ or [value] if isinstance(part, Placeholder)]


def _stepped(owner: Placeholder, step: Step) -> Any:
    # A name such as `get` may be a method or a key, and only the real value can tell.
    is_method = step[0] and hasattr(dict, str(step[1]))
    is_by_script = sys._getframe(2).f_code.co_filename in rewritten
    if owner.__write__ is None or watchers or is_method or not is_by_script or is_known(owner):
        return _take(real(owner), step)
    return Placeholder(owner.__write__, (*owner.__steps__, step))


def _take(value: Any, step: Step) -> Any:
    is_attribute, key = step
    return getattr(value, str(key)) if is_attribute else value[key]
