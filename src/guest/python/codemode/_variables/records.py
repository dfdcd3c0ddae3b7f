"""Dataclasses and named tuples have methods with no source. They are generated again from the kept fields."""

import collections
import dataclasses
import reprlib
from types import FunctionType
from typing import Any

from .naming import Call

_OPTIONS = ("init", "repr", "eq", "order", "unsafe_hash", "frozen", "slots")


def generated_in(kind: type) -> dict[str, FunctionType]:
    held = vars(kind)
    if "__dataclass_fields__" in held:
        return {name: item for name, item in held.items() if _is_from_dataclass(item, kind, name)}
    if "_field_defaults" in held and issubclass(kind, tuple):
        functions = {name: getattr(item, "__func__", item) for name, item in held.items()}
        return {name: item for name, item in functions.items() if _is_from_namedtuple(item)}
    return {}


def held_by_generated(kind: type) -> dict[str, dict[str, Any]]:
    """By method: the values that generating it again would not give."""
    held: dict[str, dict[str, Any]] = {}
    for name, method in generated_in(kind).items():
        held[name] = {"__defaults__": method.__defaults__, "__kwdefaults__": method.__kwdefaults__}
        if name == "__new__":
            held[name]["__annotate__"] = method.__annotate__
    return held


def steps_for(kind: Any) -> list[Call]:
    if not (methods := held_by_generated(kind)):
        return []
    if "__dataclass_fields__" not in vars(kind):
        return [Call(add_namedtuple_methods, kind, methods, kind._fields)]
    options = {name: getattr(kind.__dataclass_params__, name) for name in _OPTIONS}
    has_post_init = "__init__" in methods and "__post_init__" in kind.__init__.__code__.co_names
    # A ClassVar is listed among the fields. It may hold instances, which need these methods first.
    listed: dict[str, Any] = kind.__dataclass_fields__
    fields = {name: each for name, each in listed.items() if each._field_type.name != "_FIELD_CLASSVAR"}
    return [Call(add_dataclass_methods, kind, methods, fields, options, has_post_init)]


def add_namedtuple_methods(kind: type, methods: dict[str, dict[str, Any]], fields: tuple[str, ...]) -> None:
    _move(methods, collections.namedtuple(kind.__name__, fields, rename=True), kind)  # pyright: ignore


def add_dataclass_methods(
    kind: type,
    methods: dict[str, dict[str, Any]],
    fields: dict[str, Any],
    options: dict[str, bool],
    has_post_init: bool,
) -> None:
    # A model that inherits the fields takes them as they are.
    base: Any = dataclasses.dataclass(frozen=options["frozen"])(type("Base", (), {"__doc__": "A base."}))
    base.__dataclass_fields__ = fields
    if has_post_init:
        base.__post_init__ = None
    body = {"__qualname__": kind.__qualname__, "__module__": kind.__module__, "__doc__": "A model."}
    _move(methods, dataclasses.dataclass(**options)(type(kind.__name__, (base,), body)), kind)


def _move(methods: dict[str, dict[str, Any]], model: Any, kind: type) -> None:
    for name, attributes in methods.items():
        method = model.__dict__[name]
        function = getattr(method, "__func__", method)
        for attribute, value in attributes.items():
            setattr(function, attribute, value)
        # A frozen class's `__setattr__` and the annotations of `__init__` refer to their class.
        for each in (function, function.__annotate__) if name == "__init__" else (function,):
            for variable, cell in zip(each.__code__.co_freevars, each.__closure__ or (), strict=True):
                if variable in ("cls", "__class__"):
                    cell.cell_contents = kind
        type.__setattr__(kind, name, method)


def _is_from_dataclass(item: Any, kind: type, name: str) -> bool:
    if type(item) is not FunctionType or item.__qualname__ != f"{kind.__qualname__}.{name}":
        return False
    inner: Any = getattr(item, "__wrapped__", item) if item.__globals__ is reprlib.__dict__ else item
    return inner.__code__.co_qualname.startswith("__create_fn__.")


def _is_from_namedtuple(item: Any) -> bool:
    if type(item) is not FunctionType:
        return False
    return item.__globals__ is collections.__dict__ or "_tuple_new" in item.__globals__
