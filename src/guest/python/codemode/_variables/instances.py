"""Keeps an exception, or an instance of a script's class, as what it holds.

Pickle would call the class, and its `__setitem__`, `__reduce__` and the like. Those can count, send or change
what they are given. So only the methods of the built-in type beneath the class are used here.
"""

import gc
from collections import OrderedDict, defaultdict, deque
from contextlib import suppress
from types import BuiltinFunctionType, MemberDescriptorType
from typing import Any, cast

from .naming import Reduced, Unsavable

_IMMUTABLE: tuple[Any, ...] = (int, float, complex, str, bytes, tuple)
# Those that inherit from another come before it.
_CONTAINERS: tuple[Any, ...] = (OrderedDict, defaultdict, dict, list, set, deque)
_OF_EXCEPTIONS = ("args", "__cause__", "__context__")


class Layout:
    """Where the instances of one class hold their values."""

    def __init__(self, kind: type) -> None:
        self._kind = kind
        in_c = (each for each in kind.__mro__ if type(vars(each).get("__new__")) is BuiltinFunctionType)
        self._base: Any = next((each for each in _CONTAINERS if issubclass(kind, each)), None) or next(in_c)
        self._has_dict = kind.__dictoffset__ != 0
        self._has_own_hash = kind.__hash__ not in (None, self._base.__hash__)
        # A built-in exception has such fields too, as `errno`.
        owners = (
            each for each in kind.__mro__ if "__slots__" in vars(each) or issubclass(each, BaseException)
        )
        self._slots = {
            name: item
            for owner in reversed(list(owners))
            for name, item in vars(owner).items()
            if type(item) is MemberDescriptorType
        }

    def reduce(self, instance: Any) -> Reduced:
        attributes = object.__getattribute__(instance, "__dict__") if self._has_dict else None
        if self._base is object and not self._slots and not self._has_own_hash:  # There may be many of these.
            return make_plain, (self._kind,), attributes, None, None, set_dict
        fields = self._fields_of(instance)
        # An instance may hold a set that has it. Its hash is then needed before it is filled.
        early = [_simple_in(each) if self._has_own_hash else {} for each in (attributes or {}, fields)]
        state = attributes, fields, self._base, self._items_of(instance)
        return make, (self._kind, self._base, self._args_of(instance), *early), state, None, None, fill

    def _args_of(self, instance: Any) -> tuple[Any, ...]:
        base = self._base
        if base in _IMMUTABLE:
            return base.__getnewargs__(instance)
        if base is deque:
            return (), instance.maxlen
        if base is defaultdict:
            return (instance.default_factory,)
        if base is object or base in _CONTAINERS:
            return ()
        maker, args, *state = base.__reduce__(instance)
        if maker is not self._kind or (any(state) and not issubclass(base, BaseException | frozenset)):
            raise Unsavable(f"a {self._kind.__name__} is a {base.__name__}, whose contents cannot be read")
        return args

    def _items_of(self, instance: Any) -> list[Any]:
        if self._base not in _CONTAINERS:
            return []
        read = self._base.items if dict in self._base.__mro__ else self._base.__iter__
        return list(read(instance))

    def _fields_of(self, instance: Any) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        is_exception = issubclass(self._base, BaseException)
        if is_exception:
            fields = {name: getattr(instance, name) for name in _OF_EXCEPTIONS}
        for name, slot in self._slots.items():
            with suppress(AttributeError):  # The slot is empty.
                fields[name] = slot.__get__(instance)
        if is_exception:
            # An unset field reads as None, and setting it would change the message. `obj` only serves hints.
            unwanted = ("obj", "message", "exceptions") if self._base.__module__ == "builtins" else ()
            return {name: item for name, item in fields.items() if item is not None and name not in unwanted}
        return fields


def _simple_in(values: dict[str, Any]) -> dict[str, Any]:
    def is_simple(value: Any) -> bool:
        return not any(map(gc.is_tracked, cast("Any", value) if type(value) is tuple else [value]))

    return {name: value for name, value in values.items() if is_simple(value)}


def make_plain(kind: type[object]) -> object:
    return object.__new__(kind)


def set_dict(instance: object, attributes: dict[str, Any]) -> None:
    """The dict itself is set, since other objects may share it."""
    object.__setattr__(instance, "__dict__", attributes)


def make(
    kind: type, base: Any, args: tuple[Any, ...], attributes: dict[str, Any], fields: dict[str, Any]
) -> Any:
    instance = base.__new__(kind, *args)
    if base.__init__ is not object.__init__:
        base.__init__(instance, *args)
    fill(instance, (attributes or None, fields, object, []))
    return instance


def fill(instance: Any, state: tuple[dict[str, Any] | None, dict[str, Any], Any, list[Any]]) -> None:
    attributes, fields, base, items = state
    if attributes is not None:
        set_dict(instance, attributes)
    for name, value in fields.items():
        object.__setattr__(instance, name, value)
    if dict in base.__mro__:
        for key, value in items:
            base.__setitem__(instance, key, value)
    elif items:
        getattr(base, "update" if base is set else "extend")(instance, items)
