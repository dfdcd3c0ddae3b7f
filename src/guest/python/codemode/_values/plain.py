"""Any value as JSON data, whole or cut down."""

import math
from collections import deque
from collections.abc import Mapping, MappingView
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple, cast

from .. import _arguments, _numbers, _proxies
from .._discovery import Hit
from .._results import AttrDict, Block

COLLECTIONS = (Mapping, list, tuple, set, frozenset, deque, MappingView)

_ALL = 2**30
# Python refuses to write out an integer much longer than this.
_MAX_INTEGER_BITS = 14_000
# The value crosses the pipe in a frame's header, which holds 64 MB.
_MAX_DATA_CHARS = 60_000_000


class Cut(NamedTuple):
    """How much is kept of each list, dict and string."""

    items: int = _ALL
    keys: int = _ALL
    chars: int = _ALL
    depth: int = _ALL


class TooLong(Exception):
    pass


class Copier:
    """Copies a value as JSON data, and gives up as soon as that cannot fit."""

    def __init__(self, cut: Cut, room_chars: int) -> None:
        self._cut = cut
        self._max_depth = min(cut.depth, _arguments.max_nesting)
        self._room_chars = room_chars
        self._open: set[int] = set()

    def copy(self, value: Any) -> Any:
        self._spend(2)
        if type(value) is str:
            return self._copy_text(value)
        if value is None or type(value) is bool:
            return value
        if type(value) is int:
            return value if value.bit_length() < _MAX_INTEGER_BITS else readable(value)
        if type(value) is float:
            return value if math.isfinite(value) else str(value)
        if id(value) in self._open:
            return "<cycle>"
        if len(self._open) >= self._max_depth and isinstance(value, COLLECTIONS):
            return "…"
        self._open.add(id(value))
        try:
            return self._copy_object(value)
        except (TooLong, MemoryError):
            raise
        except Exception:  # The value's own methods may do anything, and the script has succeeded.
            return f"<{type(value).__name__}>"
        finally:
            self._open.remove(id(value))

    def _copy_object(self, value: Any) -> Any:
        if type(value) is _numbers.LongFloat:
            return _numbers.Digits(value)
        if type(value) in (dict, AttrDict):
            return self._copy_mapping(value)
        if isinstance(value, Hit | _proxies.Server | _proxies.Tool):
            return self._copy_text(repr(value))
        if isinstance(value, _proxies.Servers):
            return list(value)
        if isinstance(value, Block):
            return self._copy_mapping(value.summary())
        if (simpler := _arguments.simplify(value)) is not value:
            return self.copy(simpler)
        if isinstance(value, int | float):
            return self.copy(int(value) if isinstance(value, int) else float(value))
        if isinstance(value, Mapping):
            return self._copy_mapping(cast("Mapping[Any, Any]", value))
        if isinstance(value, tuple) and hasattr(cast("Any", value), "_asdict"):
            return self._copy_mapping(cast("Any", value)._asdict())
        if isinstance(value, list | tuple | deque | MappingView):
            return self._copy_items(cast("list[Any]", value))
        return self._copy_text(str(value) if isinstance(value, str | Decimal) else readable(value))

    def _copy_items(self, items: list[Any]) -> list[Any]:
        kept = [self.copy(item) for item in islice(items, self._cut.items)]
        return kept if len(kept) == len(items) else [*kept, f"… {len(items) - len(kept):,} more items"]

    def _copy_mapping(self, mapping: Mapping[Any, Any]) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for key, item in islice(mapping.items(), self._cut.keys):
            name = self._copy_text(str(key))
            while name in kept:
                name += f" ({type(key).__name__})"
            kept[name] = self.copy(item)
        left = len(mapping) - self._cut.keys
        return kept | {"…": f"{left:,} more keys"} if left > 0 else kept

    def _copy_text(self, text: str) -> str:
        if len(text) > self._cut.chars:
            text = f"{text[: self._cut.chars]}… ({len(text):,} characters)"
        self._spend(len(text))
        return text

    def _spend(self, chars: int) -> None:
        self._room_chars -= chars
        if self._room_chars < 0:
            raise TooLong


def to_data(value: Any) -> Any:
    try:
        # Even the densest data is small enough when it fits this room, and need not be measured.
        return Copier(Cut(), _MAX_DATA_CHARS // 100).copy(value)
    except TooLong:
        data = Copier(Cut(), _MAX_DATA_CHARS).copy(value)
    if len(_numbers.dumps(data)) > _MAX_DATA_CHARS:
        raise TooLong
    return data


def readable(value: object) -> str:
    """`repr`, or something better where that says nothing or fails."""
    try:
        if isinstance(value, int) and value.bit_length() >= _MAX_INTEGER_BITS:
            return f"{Decimal(value):.15e}"
        if type(value).__repr__ is object.__repr__ and (fields := getattr(value, "__dict__", None)):
            return f"{type(value).__name__}({', '.join(f'{key}={item!r}' for key, item in fields.items())})"
        return repr(value)
    except Exception as error:
        return f"<{type(value).__name__}, whose repr raised {type(error).__name__}>"
