"""Type hints as JSON Schemas, and JSON data as the values that the hints ask for."""

import dataclasses
import datetime
import enum
import typing
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Callable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from contextlib import suppress
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin, cast
from uuid import UUID

from .. import _arguments

type Schema = dict[str, Any]

_SCALARS: dict[Any, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
_COLLECTIONS: dict[Any, Any] = {tuple: tuple, set: set, frozenset: frozenset, AbstractSet: set}
# Types that travel as strings: their format, and how each is read.
_TEXTS: dict[Any, tuple[str, Callable[[str], Any]]] = {
    datetime.datetime: ("date-time", datetime.datetime.fromisoformat),
    datetime.date: ("date", datetime.date.fromisoformat),
    datetime.time: ("time", datetime.time.fromisoformat),
    UUID: ("uuid", UUID),
    Path: ("path", Path),
    PurePath: ("path", PurePath),
}


def hints_of(owner: Any) -> dict[str, Any]:
    """Evaluates each hint alone, so that a `TYPE_CHECKING` import spoils only the hints that use it."""
    hints: dict[str, Any] = {}
    for part in reversed(owner.__mro__) if isinstance(owner, type) else [owner]:
        for name, hint in get_annotations(part, format=Format.FORWARDREF).items():
            hints[name] = _evaluate(hint, part)
    return hints


def schema_of(hint: Any, enclosing: tuple[Any, ...] = ()) -> Schema:
    """A hint that JSON has no form for allows anything, as does a class inside itself."""
    if hint in enclosing:
        return {}
    if (inner := _inner(hint)) is not hint:
        notes = [note for note in getattr(hint, "__metadata__", ()) if isinstance(note, str)]
        return schema_of(inner, (*enclosing, hint)) | ({"description": notes[0]} if notes else {})
    kind, args = get_origin(hint) or hint, get_args(hint)
    if kind is Union:
        options = [schema_of(option, enclosing) for option in args]
        return {"anyOf": options} if all(options) else {}
    if kind is Literal:
        return {"enum": [_arguments.simplify(value) for value in args]}
    return _class_schema(kind, args, enclosing) if isinstance(kind, type) else {}


def convert(value: Any, hint: Any) -> Any:
    """`value` has passed the schema of `hint`."""
    while (inner := _inner(hint)) is not hint:
        hint = inner
    kind: Any = get_origin(hint) or hint
    args = get_args(hint)
    if value is None or kind is Any:
        return value
    if kind is Union:
        return _convert_to_one(value, args)
    if kind is Literal:
        return next((option for option in args if _arguments.simplify(option) == value), value)
    return _convert_to_class(value, kind, args) if isinstance(kind, type) else value


def _evaluate(hint: Any, owner: Any) -> Any:
    with suppress(Exception):
        written = ForwardRef(hint) if isinstance(hint, str) else hint
        if isinstance(written, ForwardRef):
            return typing.evaluate_forward_ref(written, owner=owner, format=Format.FORWARDREF)
    return hint


def _inner(hint: Any) -> Any:
    """What a hint stands for, where it only names or marks another."""
    if get_origin(hint) in (Annotated, Required, NotRequired, typing.ReadOnly):
        return get_args(hint)[0]
    if isinstance(hint, typing.TypeAliasType):
        return hint.__value__
    if isinstance(hint, typing.NewType):
        return hint.__supertype__
    return type(None) if hint is None else hint


def _class_schema(kind: Any, args: tuple[Any, ...], enclosing: tuple[Any, ...]) -> Schema:
    if kind in _SCALARS or kind is Decimal:
        return {"type": _SCALARS.get(kind, "number")}
    if kind in _TEXTS:
        return {"type": "string", "format": _TEXTS[kind][0]}
    if issubclass(kind, enum.Enum):
        return {"enum": [member.value for member in kind]}
    if (fields := _fields(kind)) is not None:
        return {
            "type": "object",
            "properties": {name: schema_of(hint, (*enclosing, kind)) for name, (hint, _) in fields.items()},
            "required": [name for name, (_, is_required) in fields.items() if is_required],
            "additionalProperties": False,
        }
    if issubclass(kind, Mapping):
        values = schema_of(args[1], enclosing) if len(args) == 2 else {}
        return {"type": "object", "additionalProperties": values or True}
    if places := _places(kind, args):
        items = [schema_of(item, (*enclosing, kind)) for item in places]
        least = len(items) - len(getattr(kind, "_field_defaults", ()))
        return {"type": "array", "prefixItems": items, "minItems": least, "maxItems": len(items)}
    if issubclass(kind, Iterable) and not issubclass(kind, str | bytes | bytearray):
        return {"type": "array"} | ({"items": schema_of(args[0], enclosing)} if args else {})
    return {}


def _fields(kind: Any) -> dict[str, tuple[Any, bool]] | None:
    """A record's fields, each with its hint and whether it is required."""
    if typing.is_typeddict(kind):
        # `__required_keys__` misses the marks in hints that were written as strings.
        marks: dict[Any, bool] = {Required: True, NotRequired: False}
        return {
            name: (hint, marks.get(get_origin(hint), name in kind.__required_keys__))
            for name, hint in hints_of(kind).items()
        }
    if dataclasses.is_dataclass(kind):
        hints = hints_of(kind)
        return {
            field.name: (hints[field.name], field.default is field.default_factory is dataclasses.MISSING)
            for field in dataclasses.fields(kind)
            if field.init
        }
    if hasattr(kind, "model_fields"):  # pydantic
        return {
            field.alias or name: (field.annotation, field.is_required())
            for name, field in kind.model_fields.items()
        }
    return None


def _places(kind: Any, args: tuple[Any, ...]) -> list[Any]:
    """The hint of each item, for a tuple of a fixed length."""
    if hasattr(kind, "_field_defaults"):  # a named tuple
        hints = hints_of(kind)
        return [hints.get(name, Any) for name in kind._fields]
    return list(args) if kind is tuple and ... not in args else []


def _convert_to_one(value: Any, options: tuple[Any, ...]) -> Any:
    if type(value) in options:
        return value
    failure: Exception | None = None
    for option in options:
        schema = schema_of(option)
        if value in schema["enum"] if "enum" in schema else _has_type(value, schema.get("type")):
            try:
                return convert(value, option)
            except (TypeError, ValueError, KeyError) as error:
                failure = error
    if failure:
        raise failure
    return value


def _has_type(value: Any, name: str | None) -> bool:
    own = {**_SCALARS, list: "array"}.get(type(cast("object", value)), "object")
    return name in (None, own) or (own, name) == ("integer", "number")


def _convert_to_class(value: Any, kind: Any, args: tuple[Any, ...]) -> Any:
    if kind in _TEXTS:
        return _TEXTS[kind][1](value)
    if kind is Decimal:
        return Decimal(str(value))
    if kind in (int, float) or issubclass(kind, enum.Enum):
        return kind(value)
    if hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    if (fields := _fields(kind)) is not None:
        return kind(**{name: convert(item, fields[name][0]) for name, item in value.items()})
    if issubclass(kind, Mapping) and len(args) == 2:
        return {convert(key, args[0]): convert(item, args[1]) for key, item in value.items()}
    if places := _places(kind, args):
        items = tuple(map(convert, value, places))
        return items if args else typing.cast("Any", kind)(*items)
    if _class_schema(kind, (), ()).get("type") == "array":
        return _COLLECTIONS.get(kind, list)(convert(item, args[0] if args else Any) for item in value)
    return value
