"""Saves a session's variables as bytes, which `restoring` reads.

Each variable comes back exactly, or is named as lost. So all that a script made is kept by value: its data,
and what its functions and classes hold. Only their code is kept as source, which is compiled again and never
run. What a module has is kept by its name.

Version 2 is a line of JSON and then one pickle for each variable. The pickles share a memo, so two names for
one list stay one list. They name the public functions of this package that make their values again, so those
must keep their names and parameters.
"""

import gc
import io
import json
import operator
import sys
from asyncio import CancelledError
from types import ModuleType
from typing import Any, NamedTuple

from .. import _loop, _proxies
from .._results import AttrDict
from . import copies, definitions, naming, pickling, sources, surroundings
from .survey import Reach, Survey, given_parts

VERSION = 2
_TOO_LARGE = 'it is too large for the "maxVariablesSize" setting'
# Python puts these among a module's variables.
_OF_PYTHON = frozenset(
    {*vars(ModuleType("")), "__builtins__", "__warningregistry__"}
    | {"__annotate__", "__annotations__", "__conditional_annotations__"}
)

# What a new sandbox has anyway. It is left out while it is unchanged.
given: dict[str, Any] = {}
# By name: the id and length of a value that did not fit. It is not tried again while those stay the same.
_too_large: dict[str, tuple[int, int]] = {}
# Version 1 has it under this name.
_server = pickling.server


class _Dumped(NamedTuple):
    body: bytes
    # By what they could not take along: the names of the variables.
    without: dict[str, list[str]]
    # By name: the numpy arrays in each variable.
    arrays: dict[str, list[Any]]


class _Full(Exception):
    pass


class _Sink(io.BytesIO):
    def __init__(self, room: int) -> None:
        self.room = room

    def write(self, data: Any, /) -> int:
        if self.tell() + memoryview(data).nbytes > self.room:
            raise _Full
        return super().write(data)


def note_given(namespace: dict[str, Any]) -> None:
    """Call this once `namespace` has its copies of the given values, and again if a restore replaces them."""
    level = [namespace.get(name) for name in given]
    given_parts.clear()
    while level := [each for each in level if type(each) in (list, AttrDict) and id(each) not in given_parts]:
        given_parts.update(map(id, level))
        level = gc.get_referents(*level)


def save_variables(namespace: dict[str, Any], max_bytes: int) -> tuple[bytes, bool]:
    """Gives the bytes, and whether a new sandbox would get from them all that this one holds."""
    survey = Survey()
    modules: dict[str, str] = {}
    reaches: dict[str, Reach] = {}
    left_out: dict[str, str] = {}
    for name, value in namespace.items():
        if name in _OF_PYTHON or is_given(name, value):
            continue
        if type(value) is ModuleType and sys.modules.get(value.__name__) is value:
            modules[name] = value.__name__
        elif name in _too_large and _too_large[name] == _mark_of(value):
            left_out[name] = _TOO_LARGE
        else:
            try:
                reaches[name] = survey.reach_of(value)
            except Exception as error:
                left_out[name] = _why_not(value, error, None)
    # A variable that holds a part of a given value must go on sharing it.
    shared: list[str] = []
    if any(reach.holds_given for reach in reaches.values()):
        shared = [name for name in given if name in namespace and is_given(name, namespace[name])]
    reaches |= {name: survey.reach_of(namespace[name]) for name in shared}
    names = sorted(reaches, key=lambda name: _rank(namespace[name], reaches[name]))
    deep = {name for name in names if reaches[name].is_deep}
    _loop.may_wait = False
    try:
        while (dumped := _dump(names, namespace, deep, max_bytes, left_out)) is None:
            names = [name for name in names if name not in left_out]
    finally:
        _loop.may_wait = True
    # pandas shares memory too, but copies it before a change.
    arrays = {name: held for name, held in dumped.arrays.items() if not _uses_pandas(reaches[name])}
    copied = [*copies.parts_of_modules(names, namespace), *copies.sharing_memory(arrays)]
    left_out = {name: why for name, why in left_out.items() if name not in shared}
    head: dict[str, Any] = {"version": VERSION, "names": names, "leftOut": left_out}
    head |= {"without": dumped.without, "copied": copied}
    head |= {"given": shared, "modules": modules, "submodules": sorted(definitions.submodules)}
    head |= {"known": sources.known_names(), "surroundings": surroundings.changes(namespace)}
    head |= {"sandbox": surroundings.sandbox_id}
    # Only `codemode.save` reads these two.
    head |= {"sources": definitions.current(namespace), "constants": definitions.constants}
    is_whole = not (left_out or copied or head["surroundings"])
    return json.dumps(head).encode() + b"\n" + dumped.body, is_whole


def is_given(name: str, value: Any) -> bool:
    if value is (sys.modules[name] if name == "codemode" else _proxies.by_global.get(name, given)):
        return True
    return name in given and type(value) is type(given[name]) and value == given[name]


def _mark_of(value: Any) -> tuple[int, int]:
    return id(value), operator.length_hint(value)


def _uses_pandas(reach: Reach) -> bool:
    return any(module.partition(".")[0] == "pandas" for module in reach.modules)


def _rank(value: Any, reach: Reach) -> tuple[bool, bool, bool]:
    """A value that fails to load costs those after it, so those that need a package come last.

    Functions and classes come before their instances, whose `__hash__` may call any of them.
    """
    needs_package = not all(map(naming.is_built_in, reach.modules))
    return needs_package, bool(reach.own), not callable(value)


def _dump(
    names: list[str], values: dict[str, Any], deep: set[str], max_bytes: int, left_out: dict[str, str]
) -> _Dumped | None:
    """Gives None after leaving a variable out, since the memo then refers to bytes that are gone."""
    sink = _Sink(max_bytes)
    pickler = pickling.Pickler(sink)
    sizes: dict[str, int] = {}
    without: dict[str, list[str]] = {}
    arrays: dict[str, list[Any]] = {}
    for name in names:
        start, reducer = sink.tell(), pickler.reducer
        try:
            if name in deep:
                careful = pickling.CarefulPickler(_Sink(max_bytes))
                reducer = careful.reducer
                careful.dump(values[name])
                reducer = pickler.reducer
            pickler.dump(values[name])
        except _Full:
            sizes[name] = max_bytes - start
            largest = max(sizes, key=sizes.__getitem__) if start > max_bytes // 2 else name
            _too_large[largest] = _mark_of(values[largest])
            left_out[largest] = _TOO_LARGE
            return None
        except (Exception, CancelledError) as error:  # A call from a library's `__reduce__` is cancelled.
            left_out[name] = _why_not(values[name], error, reducer.last_kind)
            return None
        sizes[name] = sink.tell() - start
        while reducer.dropped:
            without.setdefault(reducer.dropped.pop(), []).append(name)
        if reducer.arrays:
            arrays[name], reducer.arrays = reducer.arrays, []
    return _Dumped(sink.getvalue(), without, arrays)


def _why_not(value: object, error: BaseException, part: type | None) -> str:
    if isinstance(error, naming.Unsavable):
        return str(error)
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if part is None or part is type(value):
        return f"a {type(value).__name__} cannot be saved"
    return f"the {part.__name__} in it cannot be saved"
