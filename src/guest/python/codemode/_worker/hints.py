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
from typing import Annotated, Any, Literal, NotRequired, Required, Union, cast, get_args, get_origin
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


@dataclasses.dataclass
class Form:
    """How a type travels as JSON: its schema, and how a value that has passed the schema is read."""

    schema: Schema
    read: Callable[[Any], Any] | None = None

    def convert(self, value: Any) -> Any:
        return self.read(value) if self.read and value is not None else value


def hints_of(owner: Any) -> dict[str, Any]:
    """Evaluates each hint alone, so that a `TYPE_CHECKING` import spoils only the hints that use it."""
    hints: dict[str, Any] = {}
    for part in reversed(owner.__mro__) if isinstance(owner, type) else [owner]:
        for name, hint in get_annotations(part, format=Format.FORWARDREF).items():
            hints[name] = _evaluate(hint, part)
    return hints


def form_of(hint: Any, enclosing: tuple[Any, ...] = ()) -> Form:
    """A hint that JSON has no form for allows anything, as does a class inside itself."""
    if hint in enclosing:
        return Form({}, lambda value: form_of(hint).convert(value))
    if (inner := _inner(hint)) is not hint:
        notes = [note for note in getattr(hint, "__metadata__", ()) if isinstance(note, str)]
        form = form_of(inner, (*enclosing, hint))
        return Form(form.schema | ({"description": notes[0]} if notes else {}), form.read)
    kind, args = get_origin(hint) or hint, get_args(hint)
    if kind is Union:
        options = [form_of(option, enclosing).schema for option in args]
        return Form({"anyOf": options} if all(options) else {}, lambda value: _convert_to_one(value, args))
    if kind is Literal:
        values = list(map(_arguments.simplify, args))
        return Form({"enum": values}, lambda value: args[values.index(value)] if value in values else value)
    return _class_form(kind, args, enclosing) if isinstance(kind, type) else Form({})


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


def _class_form(kind: Any, args: tuple[Any, ...], enclosing: tuple[Any, ...]) -> Form:
    if kind in _SCALARS:
        return Form({"type": _SCALARS[kind]}, kind if kind in (int, float) else None)
    if kind is Decimal:
        return Form({"type": "number"}, lambda value: Decimal(str(value)))
    if kind in _TEXTS:
        return Form({"type": "string", "format": _TEXTS[kind][0]}, _TEXTS[kind][1])
    if issubclass(kind, enum.Enum):
        return Form({"enum": [member.value for member in kind]}, kind)
    if (fields := _fields(kind)) is not None:
        return _record_form(kind, fields, (*enclosing, kind))
    if issubclass(kind, Mapping):
        if len(args) != 2:
            return Form({"type": "object", "additionalProperties": True})
        keys, items = (form_of(arg, enclosing) for arg in args)
        schema = {"type": "object", "additionalProperties": items.schema or True}
        return Form(schema, lambda value: {keys.convert(key): items.convert(value[key]) for key in value})
    if places := [form_of(place, (*enclosing, kind)) for place in _places(kind, args)]:
        least = len(places) - len(getattr(kind, "_field_defaults", ()))
        schema = {"type": "array", "prefixItems": [place.schema for place in places]}
        schema |= {"minItems": least, "maxItems": len(places)}
        return Form(schema, lambda value: _tuple_of(kind, map(Form.convert, places, value)))
    if issubclass(kind, Iterable) and not issubclass(kind, str | bytes | bytearray):
        item = form_of(args[0] if args else Any, enclosing)
        schema = {"type": "array"} | ({"items": item.schema} if args else {})
        return Form(schema, lambda value: _COLLECTIONS.get(kind, list)(map(item.convert, value)))
    return Form({})


def _record_form(kind: Any, fields: dict[str, tuple[Any, bool]], enclosing: tuple[Any, ...]) -> Form:
    forms = {name: form_of(hint, enclosing) for name, (hint, _) in fields.items()}
    schema = {
        "type": "object",
        "properties": {name: form.schema for name, form in forms.items()},
        "required": [name for name, (_, is_required) in fields.items() if is_required],
        "additionalProperties": False,
    }
    if hasattr(kind, "model_validate"):
        return Form(schema, kind.model_validate)
    return Form(schema, lambda value: kind(**{name: forms[name].convert(value[name]) for name in value}))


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


def _tuple_of(kind: Any, items: Iterable[Any]) -> Any:
    return tuple(items) if kind is tuple else kind(*items)


def _convert_to_one(value: Any, options: tuple[Any, ...]) -> Any:
    if type(value) in options:
        return value
    failure: Exception | None = None
    for form in map(form_of, options):
        schema = form.schema
        if value in schema["enum"] if "enum" in schema else _has_type(value, schema.get("type")):
            try:
                return form.convert(value)
            except (TypeError, ValueError, KeyError) as error:
                failure = error
    if failure:
        raise failure
    return value


def _has_type(value: Any, name: str | None) -> bool:
    own = {**_SCALARS, list: "array"}.get(type(cast("object", value)), "object")
    return name in (None, own) or (own, name) == ("integer", "number")
