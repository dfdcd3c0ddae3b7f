"""The other ways in which scripts build a report from results: `+`, `join` and `json.dumps`."""

import json
import operator
from collections.abc import Callable
from types import BuiltinMethodType
from typing import Any, cast

from . import placeholders, search, texts
from .placeholders import Placeholder, real
from .texts import Text


def is_text(value: Any) -> bool:
    return type(value) is str or (type(value) is Placeholder and value.__write__ is None)


def plus(left: Any, right: Any, add: Callable[[Any, Any], Any] = operator.add) -> Any:
    if type(left) is str and type(right) is str:
        return left + right
    are_texts = (is_text(left) and _may_be_text(right)) or (is_text(right) and _may_be_text(left))
    if are_texts and placeholders.mark:
        return texts.joined(_as_text(left), _as_text(right))
    return texts.apply(add, real(left), real(right))


def _plus_in_place(left: Placeholder, right: Any) -> Any:
    return plus(left, right, cast("Any", operator).iadd)


def _plus_reflected(right: Placeholder, left: Any) -> Any:
    return plus(left, right)


# A `+=` is not rewritten into a call, since Python would then copy the whole string each time.
for _name, _method in (("__iadd__", _plus_in_place), ("__radd__", _plus_reflected)):
    setattr(Placeholder, _name, _method)


def is_join(function: Any, args: tuple[Any, ...]) -> bool:
    """Whether the call joins a list of texts, of which some are placeholders."""
    if type(function) is not BuiltinMethodType or type(function.__self__) is not str:
        return False
    if function.__name__ != "join" or len(args) != 1 or type(args[0]) not in (list, tuple):
        return False
    kinds = set(map(type, args[0]))
    return Placeholder in kinds and kinds <= {str, Placeholder}


def join(separator: str, items: Any) -> Text:
    parts = [part for item in items for part in (separator, _as_text(item))]
    return texts.joined(*parts[1:])


def dumps(value: Any, /, *, default: Any = None, **options: Any) -> Text:
    """`json.dumps`, where a skipped result is a string."""
    value, skipped = search.real_except(placeholders.is_skipped, value)

    def encode(other: Any) -> Any:
        if type(other) is Placeholder:
            return placeholders.shown(other)
        return (default or json.JSONEncoder().default)(other)

    text = json.dumps(value, default=encode if skipped else default, **options)
    return texts.with_gaps(text, skipped[0]) if skipped else text


def _may_be_text(value: Any) -> bool:
    return type(value) in (str, Placeholder)


def _as_text(value: Text) -> Text:
    """A part of a result must be a string here, which only the real value can show."""
    if type(value) is not Placeholder or value.__write__ is None:
        return value
    return texts.text(placeholders.later(value, lambda part: "" + part))
