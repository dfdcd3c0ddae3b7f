"""Decides how each object is kept. What no reducer here knows is left to pickle."""

import _thread
import ast
import functools
import gc
import importlib
import itertools
import pickle
import sys
import types
import weakref
from collections import Counter
from collections.abc import Callable
from enum import Enum
from typing import Any, cast

from .. import _proxies, _results
from . import classes, copies, enums, files, functions, hints, instances, naming
from .naming import Reduced, Unsavable

PROTOCOL = 5
# Pickle comes to an object again if its arguments lead back to it. Past this, it would never end.
_MAX_VISITS = 8


def server(name: str) -> _proxies.Server:
    return _proxies.servers[name]


def _reduce_module(module: types.ModuleType) -> Reduced:
    if sys.modules.get(module.__name__) is not module:
        raise Unsavable(f"the module {module.__name__} cannot be imported")
    return importlib.import_module, (module.__name__,)


def _reduce_method(method: Any) -> Reduced:
    """Pickle would look the name up again, and the class may have another method by now."""
    function, owner = method.__func__, method.__self__
    is_library = naming.is_importable(getattr(function, "__module__", None))
    if is_library and getattr(owner, getattr(function, "__name__", ""), None) == method:
        return NotImplemented
    return types.MethodType, (function, owner)


def _reduce_lock(lock: Any) -> Reduced:
    if lock.locked():
        raise Unsavable("a lock is held")
    return lock.__class__, ()


def _reduce_view(view: Any) -> Reduced:
    (mapping,) = gc.get_referents(view)
    return getattr(dict, type(view).__name__.removeprefix("dict_")), (mapping,)


def _reduce_weak_mapping(mapping: Any) -> Reduced:
    return mapping.__class__, (), None, None, iter(list(mapping.items()))


_REDUCERS: dict[Any, Callable[[Any], Reduced]] = {
    _proxies.Server: lambda proxy: (server, (proxy.__server__,)),
    types.CellType: functions.reduce_cell,
    types.MethodType: _reduce_method,
    types.MappingProxyType: lambda proxy: (types.MappingProxyType, tuple(gc.get_referents(proxy))),
    type(functools.cache(len)): functions.reduce_cached,
    property: lambda item: (property, (item.fget, item.fset, item.fdel, item.__doc__)),
    itertools.count: lambda count: (itertools.count, ast.literal_eval(f"{repr(count)[len('count') : -1]},)")),
    weakref.WeakSet: lambda items: (weakref.WeakSet, (list(items),)),
    **dict.fromkeys(
        (staticmethod, classmethod), lambda item: (item.__class__, (item.__func__,), item.__dict__)
    ),
    **dict.fromkeys(files.KINDS, files.reduce_file),
    **dict.fromkeys((_thread.LockType, _thread.RLock), _reduce_lock),
    **dict.fromkeys((getattr({}, name)().__class__ for name in ("keys", "values", "items")), _reduce_view),
    **dict.fromkeys((weakref.WeakKeyDictionary, weakref.WeakValueDictionary), _reduce_weak_mapping),
}
# A result's other blocks are found by a call's number, which means nothing in another gateway.
_WITHOUT_BLOCKS: dict[type, Callable[[Any], Reduced]] = {
    _results.MixedText: lambda text: (str, (str.__str__(text),)),
    _results.MixedList: lambda items: (list, (list(items),)),
    _results.MixedDict: lambda fields: (_results.AttrDict, (dict(fields),)),
}


class Reducer:
    """Serves one pickler."""

    def __init__(self) -> None:
        # What the values could not take along: a result's "blocks", or an exception's "traceback".
        self.dropped: set[str] = set()
        self.arrays: list[Any] = []
        # If pickle fails, it is at a value of this type.
        self.last_kind: type | None = None
        self._classes = classes.Reducer()
        self._by_type: dict[int, Callable[[Any], Reduced]] = {}
        self._visits: Counter[int] = Counter()

    def reduce(self, value: Any) -> Reduced:
        """Gives NotImplemented where pickle's own way is exact."""
        kind = type(cast("object", value))
        if kind is _results.AttrDict:  # Large results are made of these.
            return kind, (), None, None, iter(dict[str, Any].items(value))
        self.last_kind = kind
        if (reducer := self._by_type.get(id(kind))) is None:
            reducer = self._by_type[id(kind)] = self._reducer_for(kind)
            if (
                naming.is_own_class(kind)
                and id(kind) not in self._classes.started
                and not issubclass(kind, type)
            ):
                # The class goes first. It may hold this instance, which pickle would then fill twice.
                return naming.last, (kind, value)
        return reducer(value)

    def _reducer_for(self, kind: type[object]) -> Callable[[Any], Reduced]:
        if issubclass(kind, type):
            return self._reduce_class
        if kind is types.FunctionType:
            return lambda function: (
                NotImplemented if naming.has_name(function) else functions.reduce_function(function)
            )
        if issubclass(kind, types.ModuleType):
            return _reduce_module
        if naming.is_own_class(kind) and issubclass(kind, Enum):
            return enums.reduce_member
        if issubclass(kind, BaseException):
            return functools.partial(self._reduce_exception, instances.Layout(kind))
        if naming.is_own_class(kind):
            return instances.Layout(kind).reduce
        if kind in _WITHOUT_BLOCKS:
            return self._strip
        if kind in hints.REDUCERS:
            return self._reduce_hint
        if kind in _REDUCERS:
            return _REDUCERS[kind]
        if copies.is_array(kind):
            return self._note_array
        if not naming.is_built_in(kind.__module__):
            return lambda _: NotImplemented
        # One of Python's own objects, such as `dataclasses.MISSING`, must stay that very object.
        homes = list(sys.modules) if kind is object else [kind.__module__]
        members = {key: place for home in homes for key, place in naming.members_of(home).items()}
        return lambda value: (naming.member, members[id(value)]) if id(value) in members else NotImplemented

    def _reduce_class(self, kind: type) -> Reduced:
        if naming.is_own_class(kind):
            return self._classes.reduce(kind)
        place = None if naming.has_name(kind) else naming.members_of("types").get(id(kind))
        return (naming.member, place) if place else NotImplemented

    def _reduce_hint(self, hint: Any) -> Reduced:
        if place := naming.members_of(getattr(hint, "__module__", "")).get(id(hint)):
            return naming.member, place
        self._visits[id(hint)] += 1
        if self._visits[id(hint)] > _MAX_VISITS:
            raise Unsavable(f"the type {hint} is defined by itself")
        return hints.REDUCERS[type(hint)](hint)

    def _reduce_exception(self, layout: instances.Layout, error: BaseException) -> Reduced:
        if error.__traceback__:
            self.dropped.add("traceback")
        return layout.reduce(error)

    def _note_array(self, array: Any) -> Reduced:
        self.arrays.append(array)
        return NotImplemented

    def _strip(self, result: Any) -> Reduced:
        self.dropped.add("blocks")
        return _WITHOUT_BLOCKS[type(result)](result)


class Pickler(pickle.Pickler):
    def __init__(self, sink: Any) -> None:
        self.reducer = Reducer()
        self.reducer_override = self.reducer.reduce
        super().__init__(sink, PROTOCOL)


class CarefulPickler(pickle._Pickler):
    """Python's own pickler is slow, but raises RecursionError where the C one would be fatal to Pyodide."""

    def __init__(self, sink: Any) -> None:
        self.reducer = Reducer()
        self.reducer_override = self.reducer.reduce
        super().__init__(sink, PROTOCOL)
