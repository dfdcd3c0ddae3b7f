"""The script's value as text: a string as it is, anything else as JSON, and a preview where it is too long."""

import json
import math
from collections import deque
from collections.abc import Iterator, Mapping, MappingView
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple, cast

from . import _arguments, _images, _proxies
from ._discovery import Hit, Hits
from ._results import Block, Mixed
from ._shapes import shape_of

_ALL = 2**30
_MAX_DEPTH = 100
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class _Cut(NamedTuple):
    """How much is kept of each list, dict and string."""

    items: int = _ALL
    keys: int = _ALL
    chars: int = _ALL
    depth: int = _MAX_DEPTH


class _TooLong(Exception):
    pass


class _Copier:
    """Copies a value as JSON data, and gives up as soon as that cannot fit."""

    def __init__(self, cut: _Cut, room_chars: float) -> None:
        self._cut = cut
        self._room_chars = room_chars
        self._open: set[int] = set()

    def copy(self, value: Any) -> Any:
        self._spend(2)
        if type(value) is str:
            return self._copy_text(value)
        if value is None or type(value) in (int, bool):
            return value
        if id(value) in self._open:
            return "<cycle>"
        if len(self._open) >= self._cut.depth and isinstance(value, dict | list):
            return "…"
        self._open.add(id(value))
        try:
            return self._copy_object(value)
        finally:
            self._open.remove(id(value))

    def _copy_object(self, value: Any) -> Any:
        if isinstance(value, Hit | _proxies.Server | _proxies.Tool):
            return self._copy_text(repr(value))
        if isinstance(value, _proxies.Servers):
            return list(value)
        if isinstance(value, Block):
            return self._copy_mapping(value.summary())
        if (simpler := _arguments.simplify(value)) is not value:
            return self.copy(simpler)
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else str(value)
        if isinstance(value, Mapping):
            return self._copy_mapping(cast("Mapping[Any, Any]", value))
        if isinstance(value, tuple) and hasattr(cast("Any", value), "_asdict"):
            return self._copy_mapping(cast("Any", value)._asdict())
        if isinstance(value, list | tuple | deque | MappingView):
            return self._copy_items(cast("list[Any]", value))
        return self._copy_text(str(value) if isinstance(value, str | Decimal) else _repr(value))

    def _copy_items(self, items: list[Any]) -> list[Any]:
        kept = [self.copy(item) for item in islice(items, self._cut.items)]
        return kept if len(kept) == len(items) else [*kept, f"… {len(items) - len(kept):,} more items"]

    def _copy_mapping(self, mapping: Mapping[Any, Any]) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for key, item in islice(mapping.items(), self._cut.keys):
            name = self._copy_text(str(key))
            kept[f"{name} ({type(key).__name__})" if name in kept else name] = self.copy(item)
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
            raise _TooLong


def to_data(value: Any) -> Any:
    return _Copier(_Cut(), math.inf).copy(value)


def render(value: Any, max_chars: int) -> tuple[str, list[str]]:
    """The value's text, and notes on what was cut. Images go to the host."""
    text = _show_images(value) or _as_text(value)
    if text is None:
        for cut in _cuts():
            text = _attempt(value, cut, max_chars)
            if text is not None:
                return text, [] if cut == _Cut() else [_preview_note(value)]
        return '"…"', [_preview_note(value)]
    if len(text) <= max_chars:
        return text, []
    gap = f"\n… {len(text):,} characters in all …\n"
    kept = max(0, max_chars - len(gap))
    head, tail = kept - kept // 4, kept // 4
    rest = f"text[{head}:{head + max_chars}]"
    note = f"The value was cut. All of it is in `_`, with no new call: `text = {_whole(value)}; {rest}`"
    return text[:head] + gap + text[len(text) - tail :], [note]


def _whole(value: Any) -> str:
    return "_" if isinstance(value, str) else "str(_)"


def _show_images(value: Any) -> str | None:
    """Sends the images that the value is, or directly holds. Gives a text where it is only an image."""
    if type(value) in (str, int, float, bool):
        return None
    if _images.send_if_image(value):
        return "<image>"
    held: Any = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    )
    for item in cast("list[Any]", [value, *islice(held, 100)]):
        if isinstance(item, Mixed):
            _images.show(item)
        elif item is not value and type(item) not in (str, int, dict):
            _images.send_if_image(item)
    return None


def _as_text(value: Any) -> str | None:
    """The text of a value that reads better as it is than as JSON."""
    if isinstance(value, str):
        return value or '""'
    if isinstance(value, Hit | Hits):
        return repr(value)
    if isinstance(value, _proxies.Server | _proxies.Tool):
        return value.__doc__
    if type(value) is list and value and all(isinstance(item, Hit) for item in cast("list[Any]", value)):
        return repr(Hits(cast("list[Hit]", value)))
    if hasattr(type(cast("object", value)), "to_string"):  # a data frame or series, which cuts itself
        size = " x ".join(f"{length:,}" for length in cast("Any", value).shape)
        return f"{cast('Any', value).to_string(max_rows=60)}\n[{size}]"
    if isinstance(value, Mapping | list | tuple | set | frozenset | deque | MappingView):
        return None
    simpler = _arguments.simplify(value)
    if isinstance(simpler, dict | list):
        return None
    return str(simpler) if simpler is not value or isinstance(value, Decimal) else _repr(value)


def _cuts() -> Iterator[_Cut]:
    yield _Cut()
    # A preview is there to show what the data is like, so it does not fill the room with rows.
    for items, chars in ((20, 4000), (20, 500), (10, 300), (5, 200), (3, 120), (2, 80), (1, 80)):
        yield _Cut(items, keys=20 + 3 * items, chars=chars)
    for depth in (4, 3, 2, 1):
        yield _Cut(items=1, keys=3 * depth, chars=40, depth=depth)


def _attempt(value: Any, cut: _Cut, max_chars: int) -> str | None:
    try:
        text = _to_json(_Copier(cut, max_chars).copy(value))
    except _TooLong:
        return None
    return text if len(text) <= max_chars else None


def _preview_note(value: Any) -> str:
    data = _arguments.simplify(value)
    size, rest = "", "str(data)[:2000]"
    if isinstance(data, dict) and data:
        fields = cast("dict[Any, Any]", data)
        key = max(islice(fields, 1000), key=lambda key: _length(fields[key]))
        size = f"{len(fields):,} keys, "
        if isinstance(value, dict):
            is_long = isinstance(fields[key], list | str) and len(fields[key]) > len(fields)
            rest = f"data[{key!r}]{_slice(fields[key])}" if is_long else "list(data.items())[20:40]"
    elif isinstance(data, list | tuple):
        size = f"{_length(data):,} items, "
        rest = f"data{_slice(data)}" if data is value else "list(data)[20:40]"
    return (
        f"The value is a preview ({size}shape {shape_of(cast('object', data))}). "
        f"All of it is in `_`, with no new call: `data = _; {rest}`"
    )


def _slice(sequence: Any) -> str:
    if isinstance(sequence, str):
        return "[:10000]"
    return "[20:40]" if len(sequence) > 20 else "[0]"


def _length(value: Any) -> int:
    return len(cast("str", value)) if isinstance(value, str | list | tuple | dict) else 0


def _repr(value: object) -> str:
    try:
        if type(value).__repr__ is object.__repr__ and (fields := getattr(value, "__dict__", None)):
            return f"{type(value).__name__}({', '.join(f'{key}={item!r}' for key, item in fields.items())})"
        return repr(value)
    except Exception as error:
        return f"<{type(value).__name__}, whose repr raised {type(error).__name__}>"
