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

from . import _errors, _loop, _placeholders

max_nesting = 0

# As in platform/json.ts, which writes the digits after it as a number.
_DECIMAL_MARK = "\uf8ffdecimal:"
_AS_IS = frozenset({str, int, bool, type(None)})


class _Unsendable(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.path: list[str | int] = []


def encode(tool_name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """A copy, so that a call awaited later sends what was there when it was written."""
    if not args and _AS_IS.issuperset(map(type, kwargs.values())):
        return [], kwargs
    try:
        return _encode(args, 0) if args else [], _encode(kwargs, 0)
    except _Unsendable as problem:
        *inner, first = problem.path
        field = first if isinstance(first, str) else f"argument {first + 1}"
        field += "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in reversed(inner))
        raise _errors.ValidationError(f"{tool_name} was not called: {field} {problem.reason}") from None
    except RecursionError:
        what = (
            f"{tool_name} was not called: an argument holds itself, or is nested more than {max_nesting} deep"
        )
        raise _errors.limit_error("maxNesting", what) from None


def simplify(value: Any) -> Any:
    """One step towards JSON, for the types that have an obvious form there. Others come back as they are."""
    if type(value) is _placeholders.Placeholder:
        return value if _placeholders.is_dropped(value) else _placeholders.real(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, PurePath | UUID):
        return str(value)
    if isinstance(value, set | frozenset):
        return _in_order(cast("set[Any]", value))
    if isinstance(value, type):
        return cast("Any", value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    kind = cast("Any", type(value))
    if hasattr(kind, "model_dump"):  # pydantic
        return value.model_dump()
    if hasattr(kind, "to_dict") and hasattr(kind, "columns"):  # a data frame
        return value.to_dict("records")
    if hasattr(kind, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    return value


def _in_order(items: set[Any]) -> list[Any]:
    # A retry finds a finished call by its arguments, so their order must not vary.
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _encode(value: Any, depth: int) -> Any:
    if depth > max_nesting:
        raise RecursionError
    if isinstance(value, dict):
        encoded: Any = {}
        pairs = cast("dict[Any, Any]", value).items()
    elif isinstance(value, list | tuple):
        encoded = [None] * len(cast("list[Any]", value))
        pairs = enumerate(cast("list[Any]", value))
    else:
        return _encode_other(value, depth)
    is_object = isinstance(encoded, dict)
    for key, item in pairs:
        if is_object and type(key) is not str:
            key = _encode_key(key, depth)
        if is_object and key in encoded:
            raise _Unsendable(f"has two keys that both become {key!r} in JSON. Keep one of them.")
        try:
            encoded[key] = item if type(item) in _AS_IS else _encode(item, depth + 1)
        except _Unsendable as problem:
            problem.path.append(key)
            raise
    return cast("Any", encoded)


def _encode_key(key: Any, depth: int) -> str:
    encoded = _encode(_placeholders.real(key), depth)
    if not isinstance(encoded, str | int | float):
        raise _Unsendable(f"has the key {key!r}, but JSON's keys are strings.")
    return str(encoded)


def _encode_decimal(value: Decimal) -> int | float | str:
    if value == int(value):
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else f"{_DECIMAL_MARK}{value}"


def _encode_other(value: Any, depth: int) -> Any:
    if type(value) is _placeholders.Placeholder:
        is_known = _placeholders.is_known(value)
        return _encode(_placeholders.real(value), depth) if is_known else _placeholders.as_argument(value)
    if (simpler := simplify(value)) is not value:
        return _encode(simpler, depth)
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            raise _Unsendable(
                f"is {'NaN' if math.isnan(value) else value}, which JSON cannot carry. Pass None."
            )
        return _encode_decimal(value) if isinstance(value, Decimal) else float(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, bytes | bytearray):
        raise _Unsendable(
            "is bytes. Pass `data.decode()`, or `base64.b64encode(data).decode()`. "
            "Where an API takes a file, write them to one and pass its path."
        )
    if isinstance(value, Awaitable):
        return _encode(_loop.run(cast("Awaitable[Any]", value)), depth)
    if isinstance(value, Mapping):
        return _encode(dict(cast("Mapping[Any, Any]", value)), depth)
    if isinstance(value, Iterable) and not hasattr(type(cast("object", value)), "read"):
        return _encode(list(cast("Iterable[Any]", value)), depth)
    raise _Unsendable(f"is a {type(cast('object', value)).__name__}, which JSON cannot carry.")
