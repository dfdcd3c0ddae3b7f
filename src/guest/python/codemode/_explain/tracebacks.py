"""Tracebacks that show the user's lines and no others."""

import linecache
from itertools import groupby
from types import TracebackType
from typing import cast

from .._results import MissingKey
from .._script import source

_USER_FOLDERS = ("/workspace/", "/mnt/")
_MAX_FRAMES = 12
_MAX_CHAINED = 3
_MAX_LINE_CHARS = 300
_MAX_MESSAGE_CHARS = 8000


def format_error(error: BaseException, current: str, depth: int = 0) -> str:
    """`current` is the file name of the script that was running."""
    parts = [*_frames(error, current), f"{name_of(error)}: {message_of(error)}".removesuffix(": ")]
    parts += map(str, getattr(error, "__notes__", ()))
    if depth < _MAX_CHAINED:
        cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        # A cause is shown only if it passed through the script, and not if it stayed inside a library.
        if cause and user_frames(cause):
            parts.insert(0, f"{format_error(cause, current, depth + 1)}\n\nThat led to:\n")
        if isinstance(error, BaseExceptionGroup):
            members = cast("BaseExceptionGroup[BaseException]", error).exceptions[:_MAX_CHAINED]
            parts += (f"\n{format_error(member, current, depth + 1)}" for member in members)
    return "\n".join(parts)


def name_of(error: BaseException) -> str:
    return "KeyError" if isinstance(error, MissingKey) else type(error).__name__


def message_of(error: BaseException) -> str:
    try:
        message = error.msg if isinstance(error, SyntaxError) and error.msg else str(error)
    except Exception:
        message = "(its message cannot be shown)"
    return clip(message, _MAX_MESSAGE_CHARS)


def clip(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else f"{text[: max_chars - 1]}…"


def user_frames(error: BaseException) -> list[TracebackType]:
    frames: list[TracebackType] = []
    trace = error.__traceback__
    while trace:
        filename = trace.tb_frame.f_code.co_filename
        # The call that `value.py` adds around a script with `return` is not the user's.
        if (source.is_script(filename) and trace.tb_lineno) or filename.startswith(_USER_FOLDERS):
            frames.append(trace)
        trace = trace.tb_next
    return frames


def _frames(error: BaseException, current: str) -> list[str]:
    places = [
        _place(trace.tb_frame.f_code.co_filename, trace.tb_lineno, trace.tb_frame.f_code.co_name, current)
        for trace in user_frames(error)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append(_place(error.filename, error.lineno, "<module>", current))
    shown: list[str] = []
    for place, repeats in groupby(places):
        count = len(list(repeats))
        shown.append(place if count == 1 else f"{place}\n  [{count:,} times]")
    if len(shown) > _MAX_FRAMES:
        half = _MAX_FRAMES // 2
        shown[half:-half] = [f"  [{len(shown) - 2 * half:,} more frames]"]
    return ["Traceback (most recent call last):", *shown] if shown else []


def _place(filename: str, line: int, function: str, current: str) -> str:
    label = filename
    if source.is_script(filename):
        label = source.saved_name(filename) or ("<script>" if filename == current else "<earlier script>")
    head = f'  File "{label}", line {line}' + ("" if function == "<module>" else f", in {function}")
    text = linecache.getline(filename, line).strip()
    return f"{head}\n    {clip(text, _MAX_LINE_CHARS)}" if text else head
