"""The script's value as text: a string as it is, data as JSON, and a preview where that is too long."""

from collections.abc import Sized
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from itertools import islice
from typing import Any, cast

from .. import _arguments, _errors, _images, _numbers, _proxies, _results
from .._discovery import Hit, Hits
from .._results import AttrDict, Mixed
from . import plain
from .plain import Cut
from .shapes import shape_of

keeps_state = True

_WHOLE = Cut()
# A preview is there to show what the data is like, so it does not fill the room with rows.
_PREVIEWS = (
    *(
        Cut(items, keys=20 + 3 * items, chars=chars)
        for items, chars in ((20, 8000), (20, 500), (10, 300), (5, 200), (3, 120), (2, 80), (1, 80))
    ),
    *(Cut(items=1, keys=3 * depth, chars=40, depth=depth) for depth in (4, 3, 2, 1)),
)
_SCALARS = (int, float, bool)
_DATA = frozenset({*_SCALARS, str, list, dict, AttrDict, type(None)})
# How far into a list or dict images are looked for.
_SEARCHED_ITEMS = 100


def report(value: Any, script: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """The value's text, and its data if that is wanted. `notes` hear what was cut. Images go to the host."""
    if type(value) in _SCALARS:
        text = plain.readable(value)
    elif type(value) not in _DATA and _images.send_if_image(value):
        text = "<image>"
    else:
        _show_held_images(value)
        text = _as_text(value)
    max_chars = script["maxValueChars"]
    text, cuts = _render_data(value, max_chars) if text is None else _render_text(value, text, max_chars)
    notes += cuts
    try:
        return {"text": text, "data": plain.to_data(value)} if script["wantsData"] else {"text": text}
    except plain.TooLong:
        notes.append("The value is too large to pass on as data. Write it to a file.")
        return {"text": text}


def _show_held_images(value: Any) -> None:
    held: list[Any] = [value] if isinstance(value, Mixed) else []
    if isinstance(value, dict | list | tuple):
        items = cast("Any", value).values() if isinstance(value, dict) else cast("Any", value)
        held += (item for item in islice(items, _SEARCHED_ITEMS) if type(item) not in _DATA)
    # An array is looked into too, whether it is the value or, as in `fig, axes`, a part of it.
    for array in filter(_images.is_array_of_objects, cast("list[Any]", [value, *held])):
        held += islice(array.flat, _SEARCHED_ITEMS)
    for item in _images.each_once(held):
        if isinstance(item, Mixed):
            with suppress(_errors.Error):  # The journal may have dropped its blocks.
                _images.show(_results.take_images(item))
        else:
            _images.send_if_image(item)


def _as_text(value: Any) -> str | None:
    """The text of a value that reads better as it is than as JSON."""
    if isinstance(value, str) and not isinstance(value, Enum):
        return value or '""'
    if isinstance(value, Hit | Hits):
        return repr(value)
    if isinstance(value, _proxies.Server | _proxies.Tool):
        return value.__doc__
    if type(value) is list and value and all(isinstance(item, Hit) for item in cast("list[Any]", value)):
        return repr(Hits(cast("list[Hit]", value)))
    if isinstance(value, plain.COLLECTIONS):
        return None
    with suppress(Exception):
        if hasattr(frame := cast("Any", value), "to_string"):
            # A data frame or series. Its own `to_string` leaves out the middle rows, and would round floats.
            size = " x ".join(f"{length:,}" for length in frame.shape)
            return f"{frame.to_string(max_rows=60, float_format=str)}\n[{size}]"
        simpler = _arguments.simplify(value)
        if isinstance(simpler, dict | list):
            return None
        if simpler is not value or isinstance(value, Decimal):
            return str(simpler)
    return plain.readable(value)


def _render_text(value: Any, text: str, max_chars: int) -> tuple[str, list[str]]:
    if len(text) <= max_chars:
        return text, []
    gap = f"\n… {len(text):,} characters in all …\n"
    kept = max(0, max_chars - len(gap))
    head, tail = kept - kept // 4, kept // 4
    rest = f"text = {'_' if isinstance(value, str) else 'str(_)'}; text[{head}:{head + kept}]"
    return text[:head] + gap + text[len(text) - tail :], [f"The value was cut. {_how_to_get(rest)}"]


def _render_data(value: Any, max_chars: int) -> tuple[str, list[str]]:
    for cut in (_WHOLE, *_PREVIEWS):
        with suppress(plain.TooLong):
            text = _numbers.dumps(plain.Copier(cut, max_chars).copy(value))
            if len(text) <= max_chars:
                return text, [] if cut is _WHOLE else [_preview_note(value, cut)]
    return '"…"', [_preview_note(value, _PREVIEWS[-1])]


def _preview_note(value: Any, cut: Cut) -> str:
    data: Any = _arguments.simplify(value)
    shape = shape_of(data)
    if not isinstance(data, Sized):
        return f"The value is a preview. {_how_to_get('data = _')}"
    page = f"[{cut.items}:{2 * cut.items}]" if len(data) > cut.items else "[0]"
    length = len(data)
    size = f"{length:,} {'key' if isinstance(data, dict) else 'item'}{'s' * (length != 1)}"
    if isinstance(value, dict):
        rest = _longest_field(cast("dict[Any, Any]", value), cut)
    elif isinstance(value, list | tuple):
        rest = f"data{page}"
    else:
        rest = f"list(data){page}" if isinstance(value, plain.COLLECTIONS) else "str(data)[:10000]"
    return f"The value is a preview of {size}, shaped {shape}. {_how_to_get(f'data = _; {rest}')}"


def _longest_field(fields: dict[Any, Any], cut: Cut) -> str:
    """An expression for more of the dict `data`."""
    if len(fields) > cut.keys:
        return f"dict(list(data.items())[{cut.keys}:{2 * cut.keys}])"
    key = max(fields, key=lambda key: len(item) if isinstance(item := fields[key], Sized) else 0)
    if isinstance(fields[key], str):
        return f"data[{key!r}][{cut.chars}:{cut.chars + 10_000}]"
    is_paged = isinstance(fields[key], list) and len(fields[key]) > cut.items
    return f"data[{key!r}]" + f"[{cut.items}:{2 * cut.items}]" * is_paged


def _how_to_get(line: str) -> str:
    if not keeps_state:
        return "Variables do not outlive a run here: have the script filter it, or write it to a file."
    # The line names the value, since the next one takes its place in `_`.
    return f"All of it is in `_`, with no new call: `{line}`"
