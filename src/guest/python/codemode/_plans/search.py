"""Finds the placeholders that a value leads to, and puts the real values in their place.

A loop may hand the same large list to a library on every turn, so large values that were found to be clean
are remembered. Code that is not rewritten is given only clean values, and so cannot spoil one. Rewritten code
can, so it tells `note_store` what it puts into an existing object. A placeholder there empties that memory.
"""

import asyncio
import builtins
import gc
import sys
from collections import deque
from collections.abc import Callable, Iterable
from itertools import compress, filterfalse
from types import (
    AsyncGeneratorType,
    CodeType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
    ModuleType,
)
from typing import Any, cast

from .. import _calls
from .._results import AttrDict
from .._script import source
from . import placeholders
from .placeholders import Placeholder

type Test = Callable[[Placeholder], bool]

ATOMS = frozenset({str, int, float, bool, type(None), bytes})
# The file names of the standard library, of packages and of our own code.
LIBRARIES = ("/lib/", "<frozen")

_PLAIN: frozenset[type] = frozenset({list, dict, AttrDict})
_SCRIPT_MODULES = ("__main__", "codemode.saved.")
# These lead to nearly every object, and no library reads a script's data through them.
_DEAD_ENDS = (
    FrameType,
    CodeType,
    CoroutineType,
    AsyncGeneratorType,
    asyncio.AbstractEventLoop,
    asyncio.Future,
)
# A value with fewer parts is searched again each time.
_LARGE = 32

# Both are by id. They keep each object alive, so that no id is used twice.
_clean: dict[int, Any] = {}
# These were given a placeholder and not searched since, so no clean value leads to them.
# Each is kept with that placeholder, since nothing is searched while none exists.
_holders: dict[int, tuple[Any, Placeholder]] = {}
# How many parts have been looked at, in all and when `_clean` was last pruned.
work = 0
_pruned_at = 0


def all_real(value: Any) -> Any:
    """`real`, also for all that `value` leads to. Lists and dicts are changed in place."""
    if not placeholders.alive or type(value) in ATOMS or id(value) in _clean:
        return value
    return _Search(None).through(value)


def real_except(stays: Test, value: Any) -> tuple[Any, list[Placeholder]]:
    """`all_real`, but for the placeholders that pass the test. It gives those too."""
    search = _Search(stays)
    return search.through(value) if placeholders.alive else value, search.left


def note_store(holder: Any, value: Any) -> None:
    """The script is putting `value` into `holder`, which is None where it is not known."""
    if not _clean or type(value) in ATOMS or id(holder) in _holders:
        return
    found = _holders[id(value)][1:] if id(value) in _holders else real_except(lambda _: True, value)[1]
    if found:
        _clean.clear()
        if holder is not None:
            _holders[id(holder)] = (holder, found[0])


def forget() -> None:
    _clean.clear()
    _holders.clear()


class _Search:
    def __init__(self, stays: Test | None) -> None:
        self.left: list[Placeholder] = []
        self._stays = stays
        self._pending: list[Any] = []
        self._large: list[Any] = []
        # Without a plan nothing tells us of stores.
        self._may_remember = placeholders.mark is not None
        self._has_finalizer = False

    def through(self, value: Any) -> Any:
        start = work
        value = self._replaced(value)
        seen: dict[int, Any] = {id(vars(builtins)): None}
        # A loop, since data may be nested past the recursion limit.
        while self._pending:
            level, self._pending = self._pending, []
            by_id = dict(zip(map(id, level), level, strict=True))
            unseen = list(filterfalse(_clean.__contains__, filterfalse(seen.__contains__, by_id)))
            seen.update(by_id)
            for key in filter(_holders.__contains__, unseen):
                del _holders[key]
            self._look_into_all(list(map(by_id.__getitem__, unseen)))
        # Remembering an object that holds a file would keep that file open.
        if work - start >= _LARGE and not self._has_finalizer:
            self._large.append(value)
        if self._large and self._may_remember and not self.left:
            _remember(self._large)
        return value

    def _look_into_all(self, holders: list[Any]) -> None:
        """Rows of plain data are passed through without a step of Python for each, which is far quicker."""
        global work
        if len(holders) >= _LARGE and _PLAIN.issuperset(map(type, holders)):
            parts = gc.get_referents(*holders)
            kinds = list(map(type, parts))
            if (ATOMS | _PLAIN | {type}).issuperset(kinds):
                work += len(holders) + len(parts)
                self._large += compress(holders, map(_LARGE.__le__, map(len, holders)))
                self._pending += compress(parts, map(_PLAIN.__contains__, kinds))
                # Each `AttrDict` leads to its class.
                self._pending += set(compress(parts, map({type}.__contains__, kinds))) - _PLAIN
                return
        for holder in holders:
            self._look_into(holder)

    def _look_into(self, holder: Any) -> None:
        kind = type(cast("object", holder))
        parts = _parts_of(holder)
        self._count(holder, len(parts))
        self._has_finalizer = self._has_finalizer or hasattr(kind, "__del__")
        if kind is dict and _is_scripts_namespace(holder):
            self._may_remember = False  # Nothing tells us when a variable is assigned.
        kinds = list(map(type, parts))
        if (ATOMS | _PLAIN).issuperset(kinds):
            self._pending += compress(parts, map(_PLAIN.__contains__, kinds))
            return
        new = {id(part): changed for part in parts if (changed := self._replaced(part)) is not part}
        if new:
            _put_in(holder, new)

    def _replaced(self, value: Any) -> Any:
        """What must stand in place of `value`. What can be changed in place is looked into later."""
        kind = type(cast("object", value))
        if kind in ATOMS or id(value) in _clean:
            return value
        if kind is Placeholder:
            if not (self._stays and self._stays(value)):
                return self._replaced(placeholders.real(value))
            self.left.append(value)
        elif kind is tuple:
            new = tuple([self._replaced(item) for item in value])
            is_same = all(one is other for one, other in zip(value, new, strict=True))
            return self._count(value if is_same else new, len(new))
        elif issubclass(kind, asyncio.Future) and placeholders.is_other_code_waiting():
            return self._with_real_result(value)
        else:
            self._pending.append(value)
        return value

    def _with_real_result(self, future: asyncio.Future[Any]) -> asyncio.Future[Any]:
        result = cast("Any", future)._result
        if (changed := self._replaced(result)) is result:
            return future
        done = future.get_loop().create_future()
        done.set_result(changed)
        return done

    def _count(self, holder: Any, parts: int) -> Any:
        global work
        work += 1 + parts
        if parts >= _LARGE:
            self._large.append(holder)
        return holder


def _parts_of(holder: Any) -> list[Any]:
    """The code of a script is not looked into: it is rewritten, or `frames` sees to it when it runs."""
    kind = type(cast("object", holder))
    if kind is FunctionType:
        is_script = source.is_script(holder.__code__.co_filename)
        return [] if is_script else [holder.__closure__, holder.__defaults__, holder.__kwdefaults__]
    if kind is GeneratorType:
        is_closed = source.is_script(holder.gi_code.co_filename)
    elif issubclass(kind, ModuleType):
        is_closed = not _is_users(holder)
    elif issubclass(kind, type):
        is_closed = not _is_users(sys.modules.get(str(getattr(holder, "__module__", ""))))
    else:
        is_closed = issubclass(kind, (*_DEAD_ENDS, _calls.Remote))
    return [] if is_closed else gc.get_referents(holder)


def _is_users(module: ModuleType | None) -> bool:
    variables = vars(module) if module else {}
    file = variables.get("__file__")
    return _is_scripts_namespace(variables) or (isinstance(file, str) and not file.startswith(LIBRARIES))


def _is_scripts_namespace(variables: dict[Any, Any]) -> bool:
    return "__builtins__" in variables and str(variables.get("__name__")).startswith(_SCRIPT_MODULES)


def _put_in(holder: Any, new: dict[int, Any]) -> None:
    """`new` is by the id of the old item. A subclass's methods must not run, as the script called none."""
    kind: Any
    for kind in (dict, list, deque):
        if issubclass(type(cast("object", holder)), kind):
            pairs = _pairs_of(holder, kind)
            for key, item in [(key, item) for key, item in pairs if id(item) in new]:
                kind.__setitem__(holder, key, new[id(item)])


def _pairs_of(holder: Any, kind: Any) -> Iterable[tuple[Any, Any]]:
    if hasattr(kind, "items"):
        return kind.items(holder)
    return enumerate(cast("Iterable[Any]", kind.__iter__(holder)))


def _remember(values: list[Any]) -> None:
    global _pruned_at
    if work - _pruned_at >= len(_clean):
        _pruned_at = work
        # What only we still hold would fill the memory. The second reference is the argument.
        for key in [key for key in _clean if sys.getrefcount(_clean[key]) <= 2]:
            del _clean[key]
    _clean.update({id(value): value for value in values})
