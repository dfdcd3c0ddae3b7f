"""Turns a call's arguments into JSON data, or says which field cannot be sent."""

import dataclasses
import datetime
import enum
import math
from collections.abc import Awaitable, Iterable, Mapping
from decimal import Decimal
from pathlib import PurePath
from typing import Any, cast
from uuid import UUID

from . import _errors, _loop, _numbers, _tables
from ._plans import placeholders

max_nesting = 0

_AS_IS = frozenset({str, int, bool, type(None)})
_BYTES = (
    "is bytes. Pass `data.decode()`, or `base64.b64encode(data).decode()`. "
    "Where an API takes a file, write them to one and pass its path."
)

type Path = tuple[str | int, ...]


class Unsendable(Exception):
    """Its arguments are the path to a value, and why JSON cannot carry that."""


def encode(tool_name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """A copy, so that a call awaited later sends what was there when it was written."""
    if not args and _AS_IS.issuperset(map(type, kwargs.values())):
        return [], kwargs
    try:
        return to_json(args), to_json(kwargs)
    except Unsendable as problem:
        (first, *inner), reason = problem.args
        field = first if isinstance(first, str) else f"argument {first + 1}"
        field += "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in inner)
        raise _errors.ValidationError(f"{tool_name} was not called: {field} {reason}") from None
    except RecursionError:
        what = (
            f"{tool_name} was not called: an argument holds itself, or is nested more than {max_nesting} deep"
        )
        raise _errors.limit_error("maxNesting", what) from None


def simplify(value: Any) -> Any:
    """One step towards JSON, for the types that have an obvious form there. Others come back as they are."""
    if type(value) is placeholders.Placeholder:
        return value if placeholders.is_dropped(value) else placeholders.real(value)
    if (simpler := _tables.simplify(value)) is not value:
        return simpler
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, PurePath | UUID):
        return str(value)
    if isinstance(value, set | frozenset):
        # A retry finds a finished call by its arguments, so their order must not vary.
        try:
            return sorted(cast("set[Any]", value))
        except TypeError:
            return sorted(cast("set[Any]", value), key=repr)
    if isinstance(value, type):
        return cast("Any", value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    kind = cast("Any", type(value))
    if hasattr(kind, "model_dump"):  # pydantic
        return value.model_dump()
    if hasattr(kind, "to_dict") and hasattr(kind, "columns"):  # a data frame that imitates those of pandas
        return value.to_dict("records")
    if hasattr(kind, "tolist"):  # such as array.array
        return value.tolist()
    return value


def to_json(value: Any, path: Path = ()) -> Any:
    if len(path) > max_nesting:
        raise RecursionError
    if isinstance(value, dict):
        return _encode_object(cast("dict[Any, Any]", value), path)
    if isinstance(value, list | tuple):
        items = enumerate(cast("list[Any]", value))
        return [item if type(item) in _AS_IS else to_json(item, (*path, index)) for index, item in items]
    kind = type(cast("object", value))
    if kind is placeholders.Placeholder and not placeholders.is_known(value):
        return placeholders.as_argument(value)
    if (simpler := simplify(value)) is not value:
        return to_json(simpler, path)
    if isinstance(value, float | Decimal):
        return _encode_number(value, path)
    if value is None or isinstance(value, str | int | _numbers.Digits):
        return value
    if isinstance(value, bytes | bytearray):
        raise Unsendable(path, _BYTES)
    if isinstance(value, Awaitable):
        return to_json(_loop.run(cast("Awaitable[Any]", value)), path)
    if isinstance(value, Mapping):
        return to_json(dict(cast("Mapping[Any, Any]", value)), path)
    if isinstance(value, Iterable) and not hasattr(kind, "read"):
        return to_json(list(cast("Iterable[Any]", value)), path)
    raise Unsendable(path, f"is a {kind.__name__}, which JSON cannot carry.")


def _encode_object(fields: dict[Any, Any], path: Path) -> dict[str, Any]:
    encoded: dict[str, Any] = {}
    for key, item in fields.items():
        name = key if type(key) is str else to_json(placeholders.real(key), path)
        if not isinstance(name, str | int | float | _numbers.Digits):
            raise Unsendable(path, f"has the key {key!r}, but JSON's keys are strings.")
        if (name := str(name)) in encoded:
            raise Unsendable(path, f"has two keys that both become {name!r} in JSON. Keep one of them.")
        encoded[name] = item if type(item) in _AS_IS else to_json(item, (*path, name))
    return encoded


def _encode_number(value: float | Decimal, path: Path) -> int | float | _numbers.Digits:
    if isinstance(value, _numbers.LongFloat):
        return _numbers.Digits(value)
    if not (value.is_finite() if isinstance(value, Decimal) else math.isfinite(value)):
        shown = "NaN" if math.isnan(value) else value
        raise Unsendable(path, f"is {shown}, which JSON cannot carry. Pass None.")
    if not isinstance(value, Decimal):
        return float(value)
    # `Decimal(100).normalize()` is 1E+2, which few servers take for an integer.
    is_integer = int(value.as_tuple().exponent) >= 0 and math.isfinite(value)
    return int(value) if is_integer else _numbers.Digits(value)
