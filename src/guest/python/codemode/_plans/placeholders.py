"""What a write gives while it is only collected for a plan.

A placeholder can be passed on to a later write, which the gateway fills in as it sends. Any other use asks
the gateway to end the stage, and then works on the real value. No text ever stands in for a value.
The result of a write that the user skipped never comes. It reads "<skipped>" in the reply, and nowhere else.
"""

import json
import sys
import weakref
from collections.abc import Callable, Generator
from contextlib import contextmanager
from types import CoroutineType, FrameType
from typing import Any, NamedTuple, cast

from .. import _errors, _pipe, _results
from . import operators, places

type Key = tuple[bool, str | int]  # Whether it is an attribute, and its name or key.
type Step = Key | Callable[[Any], Any]

SKIPPED = "<skipped>"

_UNKNOWN: Any = object()

# What leads a placeholder in a call's arguments. It is set while a run is planned.
mark: str | None = None
writes: list["Write"] = []
# How many watching `blocks` the script is in. There it wants to see a failure, so nothing is put off.
watchers = 0
# The file names of the scripts that were rewritten to handle placeholders.
rewritten: set[str] = set()
# How many placeholders exist. While there is none, no value needs to be searched.
alive: int = 0
# Set while text is made that goes only to the reply.
shows_skipped = False
# `planned.start` sets this. Its module imports this one, so it cannot be imported here.
on_first_write: Callable[[], None] = cast("Any", None)
# The coroutines that the script has started from code that is not rewritten.
_other_code: list["weakref.ref[CoroutineType[Any, Any, Any]]"] = []


class Write:
    """A collected write."""

    def __init__(self, number: int, name: str) -> None:
        self.number = number
        self.name = name
        self.is_dropped = False
        self.is_skipped = False
        self.waiting: list[weakref.ref[Placeholder]] = []
        # The first error from taking a key that its result turned out not to have.
        self.failure: Exception | None = None

    @property
    def is_needed(self) -> bool:
        return any(reference() is not None for reference in self.waiting)

    def resolve(self) -> None:
        """Gives all of its placeholders their values at once, before the script can change the result."""
        self.check()
        if self.is_skipped:
            return
        reply = _errors.ask("run.settle", {"write": self.number, **places.here()})
        if "skipped" in reply.result:
            self.is_skipped = True
            return
        result = _results.decode(reply, self.name)
        waiting, self.waiting = self.waiting, []
        for placeholder in (each for reference in waiting if (each := reference()) is not None):
            value = result
            try:
                for step in placeholder.__steps__:
                    value = _take(value, step)
                value = format(value) if placeholder.__is_text__ else value
            except (AttributeError, LookupError, TypeError, ValueError) as error:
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
        if type(key) in (str, int):
            return _stepped(self, (False, key))
        if type(key) is slice and _is_by_script(sys._getframe(1)):
            return later(self, lambda value: value[key])
        return real(self)[key]

    def __repr__(self) -> str:
        if shows_skipped and is_skipped(self):
            return shown(self)
        is_unsent = any(write.is_dropped for write in _awaited_by(self))
        return "<the result of a write that was not sent>" if is_unsent else repr(real(self))


# A placeholder's own `__setattr__` changes the real value.
_set = object.__setattr__


def decode(reply: _pipe.Reply, tool_name: str) -> Any:
    if "write" not in reply.result:
        return _results.decode(reply, tool_name)
    writes.append(Write(reply.result["write"], tool_name))
    if len(writes) == 1:
        on_first_write()
    placeholder = Placeholder(writes[-1])
    return real(placeholder) if is_other_code_waiting() else placeholder


def may_receive(frame: FrameType | None) -> bool:
    """Whether that code is rewritten, or only hands a result on. Any other could misjudge a placeholder."""
    if frame is None:
        return False
    if frame.f_code.co_filename in rewritten:
        return True
    hands_on = str(frame.f_globals.get("__name__")).startswith(("codemode._", "asyncio."))
    return hands_on and not is_other_code_waiting()


def note_other_code(coroutine: "CoroutineType[Any, Any, Any]") -> None:
    is_other_code_waiting()  # It drops those that have ended.
    _other_code.append(weakref.ref(coroutine))


def is_other_code_waiting() -> bool:
    """Whether code that is not rewritten may be the one that awaits a call or a task."""
    while _other_code and not getattr(_other_code[-1](), "cr_frame", None):
        _other_code.pop()
    return bool(_other_code)


def real(value: Any) -> Any:
    """`value`, or what it stands for."""
    if type(value) is not Placeholder:
        return value
    if value.__write__ is None:
        return "".join(map(real, value.__parts__))
    if value.__value__ is _UNKNOWN:
        value.__write__.resolve()
    if value.__write__.is_skipped:
        error = _errors.PolicyError(
            f"This value does not exist: the user skipped the {value.__write__.name} write behind it. "
            "A script can only keep, print or return such a value. Go on without it."
        )
        vars(error)["is_skipped_use"] = True
        raise error
    if type(value.__value__) is _Failure:
        raise value.__value__.error
    return value.__value__


operators.forward_all(Placeholder, real)


def later(value: Placeholder, work: Callable[[Any], Any]) -> Any:
    """`work(real(value))`, put off until the write was sent. `work` must change nothing."""
    if not _may_wait(value):
        return work(real(value))
    return Placeholder(value.__write__, (*value.__steps__, work))


def shown(value: str | Placeholder) -> str:
    """A text as the reply shows it."""
    if type(value) is not Placeholder:
        return str(value)
    if value.__write__ is None:
        return "".join(map(shown, value.__parts__))
    return SKIPPED if is_skipped(value) else real(value)


@contextmanager
def showing_skipped() -> Generator[None]:
    global shows_skipped
    before, shows_skipped = shows_skipped, True
    try:
        yield
    finally:
        shows_skipped = before


def is_skipped(value: Placeholder) -> bool:
    return skipped_write_of(value) is not None


def skipped_write_of(value: Placeholder) -> Write | None:
    """Only the user's answer can tell, so this ends the stage."""
    for write in dict.fromkeys(_awaited_by(value)):
        write.resolve()
    return next((write for write in _awaited_by(value) if write.is_skipped), None)


def is_awaited(value: str | Placeholder) -> bool:
    """Whether it lacks a result that may still come."""
    return type(value) is Placeholder and not all(write.is_skipped for write in _awaited_by(value))


def is_known(value: Placeholder) -> bool:
    return not _awaited_by(value)


def is_dropped(value: Placeholder) -> bool:
    return any(write.is_dropped or write.is_skipped for write in _awaited_by(value))


def is_lost(value: Placeholder) -> bool:
    """Whether it will never have a value: its write was not sent, or the result lacks its key."""
    return is_dropped(value) or any(type(part.__value__) is _Failure for part in _taken_parts(value))


def as_argument(value: Placeholder) -> str:
    """As runs/plans/placeholders/placeholders.ts reads it."""
    for write in _awaited_by(value):
        write.check()
    for part in _taken_parts(value):
        # The gateway can only take keys from a result, so any other step needs the real value now.
        if part.__write__ and not is_known(part) and any(map(callable, part.__steps__)):
            part.__write__.resolve()

    def written(part: str | Placeholder) -> object:
        if not isinstance(part, Placeholder) or part.__write__ is None or is_known(part):
            return real(part)
        return [part.__write__.number, *(step[1] for step in part.__steps__ if not callable(step))]

    form = {"value": written(value)} if value.__write__ else {"text": list(map(written, value.__parts__))}
    return f"{mark}{json.dumps(form)}"


def _awaited_by(value: Placeholder) -> list[Write]:
    """The writes whose results it still lacks."""
    return [part.__write__ for part in _taken_parts(value) if part.__write__ and part.__value__ is _UNKNOWN]


def _taken_parts(value: Placeholder) -> list[Placeholder]:
    """Its parts that are taken from a result."""
    return [part for part in value.__parts__ or [value] if isinstance(part, Placeholder)]


def _stepped(owner: Placeholder, step: Key) -> Any:
    # A name such as `items` may be a method or a key, and only the real value can tell.
    # A `get` comes here only where it is called, since `hooks.keyed` has seen to the others.
    is_method = step[0] and step[1] != "get" and hasattr(dict, str(step[1]))
    if is_method or not _is_by_script(sys._getframe(2)) or not _may_wait(owner):
        return _take(real(owner), step)
    return Placeholder(owner.__write__, (*owner.__steps__, step))


def _is_by_script(frame: FrameType) -> bool:
    return frame.f_code.co_filename in rewritten


def _may_wait(value: Placeholder) -> bool:
    """Whether a further step can be taken later. In a watching block, the script must see it fail now."""
    return value.__write__ is not None and not is_known(value) and (not watchers or is_skipped(value))


def _take(value: Any, step: Step) -> Any:
    if callable(step):
        return step(value)
    is_attribute, key = step
    return getattr(value, str(key)) if is_attribute else value[key]
