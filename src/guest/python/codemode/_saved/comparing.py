"""Finds where two values would behave differently, by what `_variables` would keep of each."""

import ast
import asyncio
import copyreg
from collections.abc import Iterator
from enum import EnumType
from types import CellType, CodeType, FunctionType
from typing import Any, cast
from weakref import WeakKeyDictionary

from .._script.outline import FUNCTIONS, end_of
from .._script.source import parse
from .._variables import classes, enums, functions, naming, pickling, records, sources

_ATOMS = (type(None), bool, int, float, complex, str, bytes)
# Two names for one of these must not become two of them, nor the reverse.
_SHARED = (list, dict, set, type, FunctionType)
# These say where a definition stood, or are worked out when they are first read.
_INCIDENTAL = (
    "__firstlineno__",
    "__annotate__",
    "__annotate_func__",
    "__annotations__",
    "__annotations_cache__",
)


class Comparison:
    def __init__(self) -> None:
        self._reducer = pickling.Reducer()
        # By id, and holding the objects so that no id is used twice.
        self._pairs: dict[tuple[int, int], tuple[Any, Any]] = {}
        self._partners: dict[int, int] = {}

    def difference(self, one: Any, other: Any, name: str) -> str | None:
        """Names a part that differs, such as "the default for n of f"."""
        waiting = [(one, other, name)]
        while waiting:
            one, other, name = waiting.pop()
            if one is other or (id(one), id(other)) in self._pairs:
                continue
            self._pairs[id(one), id(other)] = one, other
            if not self._may_be_alike(one, other):
                return name
            try:
                parts, others = self._parts_of(one), self._parts_of(other)
            except naming.Unsavable as unsavable:
                raise naming.Unsavable(f"{unsavable}, so a file may not behave as {name} does") from None
            except Exception:
                return name
            if unmatched := parts.keys() ^ others.keys():
                return _label(min(unmatched, key=str), name)
            waiting += [(parts[key], others[key], _label(key, name)) for key in reversed(parts)]
        return None

    def _may_be_alike(self, one: object, other: object) -> bool:
        if type(one) is not type(other) and not (
            naming.is_own_class(type(one)) and naming.is_own_class(type(other))
        ):
            return False
        if type(one) in _ATOMS:
            return one == other or repr(one) == repr(other) == "nan"
        if not issubclass(type(one), _SHARED):
            return True
        pair = id(one), id(other)
        return (self._partners.setdefault(*pair), self._partners.setdefault(*pair[::-1])) == pair[::-1]

    def _parts_of(self, value: Any) -> dict[str | int, Any]:
        """A part has a name if a user would know it by one, and otherwise a number."""
        kind = type(cast("object", value))
        # What a weak dict holds belongs to this session, as the cache of `singledispatch` does.
        if kind in _ATOMS or kind is WeakKeyDictionary:
            return {}
        # One that has made a task wait also holds the loop, which changes nothing.
        if kind is asyncio.Semaphore or kind is asyncio.Lock:
            return {0: value.locked(), 1: getattr(value, "_value", None)}
        if kind is list or kind is tuple:
            return dict(enumerate(cast("list[Any]", value)))
        if kind is dict:
            return dict(enumerate(cast("dict[Any, Any]", value).items()))
        if kind is set or kind is frozenset:
            return dict(enumerate(sorted(value, key=repr)))
        if issubclass(kind, type | FunctionType):
            is_own = not naming.has_name(value) if kind is FunctionType else naming.is_own_class(value)
            if not is_own:
                return {0: id(value)}
            return _function_parts(value) if kind is FunctionType else _class_parts(value)
        self._reducer.reduce(value)  # The first instance of a class only brings that class in.
        reduced: Any = self._reducer.reduce(value)
        if reduced is NotImplemented:
            registered: Any = copyreg.dispatch_table.get(kind)
            reduced = registered(value) if registered else value.__reduce_ex__(pickling.PROTOCOL)
        return {n: list(each) if isinstance(each, Iterator) else each for n, each in enumerate(reduced)}  # pyright: ignore


def _label(key: str | int, name: str) -> str:
    return name if isinstance(key, int) else f"{key} of {name}"


def _function_parts(function: FunctionType) -> dict[str | int, Any]:
    code, attributes = function.__code__, functions.attributes_of(function)
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(attributes.pop("__defaults__") or ()), strict=False))
    defaults |= attributes.pop("__kwdefaults__") or {}
    attributes |= attributes.pop("__dict__")
    del attributes["__qualname__"]
    cells: dict[str, CellType] = functions.cells_of(function)
    return {
        "the code": _text_of(code),
        **{f"the default for {name}": value for name, value in defaults.items()},
        **{f"the variable {name}": cell for name, cell in cells.items()},
        **_named(attributes),
    }


def _class_parts(kind: Any) -> dict[str | int, Any]:
    attributes = classes.attributes_of(kind)
    fields: dict[str, Any] = attributes.pop("__dataclass_fields__", {})
    parts = _named(attributes)
    for name, field in fields.items():
        parts[f"the field {name}"] = [getattr(field, slot) for slot in field.__slots__ if slot != "type"]
    for name, held in records.held_by_generated(kind).items():
        parts[f"a default of {name}"] = held["__defaults__"], held["__kwdefaults__"]
    if isinstance(kind, EnumType):
        parts["the list of members"] = enums.members_of(kind), enums.extras_of(kind)
    return {**parts, "a base": (type(kind), *kind.__bases__), 0: set(classes.registered_with(kind))}


def _named(attributes: dict[str, Any]) -> dict[str | int, Any]:
    return {f"the attribute {name}": value for name, value in attributes.items() if name not in _INCIDENTAL}


def _text_of(code: CodeType) -> object:
    """The same text may be compiled differently, depending on the script that it is in."""
    if not (place := sources.place_of(code)):
        return id(code)
    nodes = (node for node in ast.walk(parse(place.script.text, "<saved>")) if isinstance(node, FUNCTIONS))
    rivals = sorted((node for node in nodes if _start_of(node) == (place.name, place.line)), key=end_of)
    if len(rivals) != place.among:
        return place.name
    body = rivals[place.position].body
    statements = body if isinstance(body, list) else [body]
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], [*map(ast.unparse, statements)]


def _start_of(node: Any) -> tuple[str, int]:
    lines = (part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return getattr(node, "name", "<lambda>"), min(lines)
