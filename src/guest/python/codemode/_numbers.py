"""Numbers whose digits a float would lose, on their way from JSON and back into it."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Self, cast

_IDLE_ZERO = re.compile(r"-?\d+\.\d+0")
# A Decimal with more places keeps its exponent.
_MAX_PLACES = 21


class LongFloat(float):
    """A float that is shown, and sent on, with the digits that it was read from."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = str(digits)
        return number

    def __getnewargs__(self) -> tuple[Any]:
        return (self.digits,)

    def __repr__(self) -> str:
        return self.digits


def is_long(digits: str) -> bool:
    """Whether the nearest float is another number."""
    shortest = repr(float(digits))
    try:
        return shortest != digits and Decimal(shortest) != Decimal(digits)
    except ArithmeticError:  # Its exponent is too large even for a Decimal.
        return True


def read_result(digits: str) -> float:
    """A plain float wherever that is the same number, since scripts test `type(value) is float`."""
    return LongFloat(digits) if is_long(digits) else float(digits)


def read_argument(digits: str) -> float:
    """This also keeps the zero of 1.10, for a parameter that takes a Decimal."""
    return LongFloat(digits) if _IDLE_ZERO.fullmatch(digits) else read_result(digits)


class Digits:
    """A number in data that is about to be written. `json` would round any kind of float."""

    __slots__ = ("text",)

    def __init__(self, number: Decimal | LongFloat) -> None:
        has_few_places = isinstance(number, Decimal) and -_MAX_PLACES <= int(number.as_tuple().exponent) < 0
        self.text = f"{number:f}" if has_few_places else str(number)

    def __repr__(self) -> str:
        return self.text


class _Unquoted(str):
    __slots__ = ()


def _unquoted(value: object) -> _Unquoted:
    return _Unquoted(value.text) if isinstance(value, Digits) else json.JSONEncoder().default(value)


def writer(quote: Callable[[str], str], colon: str, comma: str) -> Callable[[Any], str]:
    """A `json.dumps` that writes `Digits` as numbers, and refuses NaN."""

    def make(default: Callable[[Any], Any], write_text: Callable[[str], str]) -> Any:
        # `JSONEncoder.encode` would make one of these for every value.
        make_encoder = cast(Any, json.encoder).c_make_encoder
        return make_encoder(None, default, write_text, None, colon, comma, False, False, False)

    fast = make(json.JSONEncoder().default, quote)
    exact = make(_unquoted, lambda text: str(text) if type(text) is _Unquoted else quote(text))

    def write(value: Any) -> str:
        try:
            return "".join(fast(value, 0))
        except TypeError:
            return "".join(exact(value, 0))

    return write


dumps = writer(json.encoder.encode_basestring, ": ", ", ")
