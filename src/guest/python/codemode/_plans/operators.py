"""Gives a placeholder Python's operators and conversions, each of which works on the real value."""

import math
import operator
from collections.abc import Callable
from typing import Any

_FUNCTIONS = (bool, int, float, str, len, iter, hash, format, round, abs, reversed, setattr, dir)
_ROUNDINGS = (math.floor, math.ceil, math.trunc)
_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge", "index", "neg", "contains", "setitem", "delitem", "call")
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")


def forward_all(kind: type, real: Callable[[Any], Any]) -> None:
    def forward(name: str, operation: Callable[..., Any], *, is_reflected: bool = False) -> None:
        def method(*operands: Any) -> Any:
            return operation(*map(real, reversed(operands) if is_reflected else operands))

        setattr(kind, f"__{name}__", method)

    for function in (*_FUNCTIONS, *_ROUNDINGS):
        forward(function.__name__, function)
    for name in _OPERATORS:
        forward(name, getattr(operator, name))
    for name in _ARITHMETIC:
        forward(name, getattr(operator, f"__{name}__"))
        forward(f"i{name}", getattr(operator, f"__i{name}__"))
        forward(f"r{name}", getattr(operator, f"__{name}__"), is_reflected=True)
    forward("reduce_ex", _as_copy)


def _as_copy(value: Any, _protocol: int) -> tuple[Any, ...]:
    return operator.getitem, ((value,), 0)
