"""Saves a session's variables as bytes, which `restoring` reads.

Version 1 is a line of JSON and then one pickle for each variable. The pickles share a memo, so two
names for one list stay one list. Modules are kept by name, and functions and classes by their source.
"""

import copyreg
import gc
import importlib
import io
import itertools
import json
import operator
import pickle
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from .. import _proxies, _results
from . import definitions, surroundings

VERSION = 1
_PROTOCOL = 5
_PLAIN = (type(None), bool, int, float, str, bytes, list, tuple, dict, set)
_SHALLOW_LEVELS = 32
_TOO_LARGE = 'it is too large for the "maxVariablesSize" setting'

# What a new sandbox has anyway. It is left out while it is unchanged.
given: dict[str, Any] = {}
# By name: the id and length of a value that did not fit. It is not tried again while those stay the same.
_too_large: dict[str, tuple[int, int]] = {}


class _Full(Exception):
    pass


class _Sink(io.BytesIO):
    def __init__(self, room: int) -> None:
        self.room = room

    def write(self, data: Any, /) -> int:
        if self.tell() + memoryview(data).nbytes > self.room:
            raise _Full
        return super().write(data)


def _server(name: str) -> _proxies.Server:
    return _proxies.servers[name]


# A result's other blocks are found by a call's number, which means nothing in another gateway.
_REDUCERS: dict[type, Callable[[Any], Any]] = {
    ModuleType: lambda module: (importlib.import_module, (module.__name__,)),
    _proxies.Server: lambda server: (_server, (server.__server__,)),
    _results.MixedText: lambda text: (str, (str.__str__(text),)),
    _results.MixedList: lambda items: (list, (list(items),)),
    _results.MixedDict: lambda fields: (_results.AttrDict, (dict(fields),)),
}


def save_variables(namespace: dict[str, Any], max_bytes: int) -> tuple[bytes, bool]:
    """Gives the bytes, and whether a new sandbox would get from them all that this one holds."""
    sources = definitions.current(namespace)
    modules: dict[str, str] = {}
    values: dict[str, Any] = {}
    left_out: dict[str, str] = {}
    for name, value in namespace.items():
        if name.startswith("__") or is_given(name, value):
            continue
        if isinstance(value, ModuleType):
            modules[name] = value.__name__
        elif name in _too_large and _too_large[name] == _mark_of(value):
            left_out[name] = _TOO_LARGE
        else:
            values[name] = definitions.state_of(value) if name in sources else value
    surveys = {name: _survey(value) for name, value in values.items()}
    deep = {name for name, (is_deep, _) in surveys.items() if is_deep}

    def rank(name: str) -> int:
        # A value that fails to load costs those after it, so plain data comes first. A value that needs a
        # script's definition comes last, since the definition may need any of the others.
        _, needs_definition = surveys[name]
        return 2 if needs_definition else int(not isinstance(values[name], _PLAIN))

    names = sorted(values, key=rank)
    # Pickle keeps a function or class by name. Only one whose source is saved may pass as having a name.
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        vars(sys.modules["__main__"]).update({name: namespace[name] for name in sources})
        while (body := _dump(names, values, deep, max_bytes, left_out)) is None:
            names = [name for name in names if name not in left_out]
    finally:
        sys.modules["__main__"] = main
    head = {"version": VERSION, "names": names, "leftOut": left_out, "sources": sources}
    head["constants"] = definitions.constants
    head |= {"modules": modules, "submodules": sorted(definitions.submodules)}
    head["surroundings"] = surroundings.changes(namespace)
    is_whole = not left_out and not head["surroundings"]
    return json.dumps(head).encode() + b"\n" + body, is_whole


def is_given(name: str, value: Any) -> bool:
    if value is (sys.modules[name] if name == "codemode" else _proxies.by_global.get(name, given)):
        return True
    return name in given and type(value) is type(given[name]) and value == given[name]


def _mark_of(value: Any) -> tuple[int, int]:
    return id(value), operator.length_hint(value)


def _survey(value: Any) -> tuple[bool, bool]:
    """Whether it is deeply nested, and whether it needs one of the definitions of a script."""
    level, needs_definition = [value], False
    for depth in range(_SHALLOW_LEVELS):
        level = list(dict(zip(map(id, level), level, strict=True)).values())
        modules = (getattr(item, "__module__", None) for item in filter(callable, level))
        needs_definition = needs_definition or "__main__" in modules
        # Classes and functions are pickled by name, so what they refer to does not count.
        is_instance = depth == 0 and not isinstance(value, type | FunctionType)
        holders = level if is_instance else itertools.filterfalse(callable, level)
        if not (level := list(filter(gc.is_tracked, gc.get_referents(*holders)))):
            return False, needs_definition
    return True, needs_definition


def _pickler(kind: Any, sink: _Sink) -> pickle.Pickler:
    pickler = kind(sink, _PROTOCOL)
    pickler.dispatch_table = copyreg.dispatch_table | _REDUCERS
    return pickler


def _dump(
    names: list[str], values: dict[str, Any], deep: set[str], max_bytes: int, left_out: dict[str, str]
) -> bytes | None:
    """Gives None after leaving a variable out, since the memo then refers to bytes that are gone."""
    sink = _Sink(max_bytes)
    pickler = _pickler(pickle.Pickler, sink)
    sizes: dict[str, int] = {}
    for name in names:
        start = sink.tell()
        try:
            if name in deep:
                # Python's own pickler raises RecursionError where the C one would be fatal to Pyodide.
                _pickler(pickle._Pickler, _Sink(max_bytes)).dump(values[name])
            pickler.dump(values[name])
            sizes[name] = sink.tell() - start
        except _Full:
            sizes[name] = max_bytes - start
            largest = max(sizes, key=sizes.__getitem__) if start > max_bytes // 2 else name
            _too_large[largest] = _mark_of(values[largest])
            left_out[largest] = _TOO_LARGE
            return None
        except Exception:
            fault = "with a part that cannot" if isinstance(values[name], _PLAIN) else "cannot"
            left_out[name] = f"a {type(values[name]).__name__} {fault} be saved"
            return None
    return sink.getvalue()
