"""F-strings and printed lines, which may wait for a placeholder."""

import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any, TextIO

from . import placeholders, search
from .placeholders import SKIPPED, Placeholder, is_known

type Text = str | Placeholder

_CONVERSIONS: dict[str, Callable[[Any], str]] = {"r": repr, "s": str, "a": ascii}

_stdout: TextIO = sys.stdout
_stderr: TextIO = sys.stderr
# Lines that wait for a placeholder, and all output after them.
_unprinted: deque[Text] = deque()


def start() -> None:
    global _stdout, _stderr
    _stdout, _stderr = sys.stdout, sys.stderr


def close() -> None:
    """Prints the lines that still wait, but for those whose write was not sent."""
    vars(_stdout).pop("write", None)
    while _unprinted:
        with suppress(Exception):
            _stdout.write(placeholders.shown(_unprinted.popleft()))


def text(value: Any, convert: Callable[[Any], str] = format) -> Text:
    """A part of an f-string or of a printed line, as it is now, whatever the script changes in it later."""
    if type(value) is not Placeholder or is_known(value):
        return _converted(value, convert)
    if value.__write__ is None:
        return value
    return Placeholder(None, parts=[Placeholder(value.__write__, value.__steps__, is_text=True)])


def formatted(value: Any, conversion: str, spec: str) -> Text:
    """A part of an f-string such as `{value!r:>10}`. The gateway cannot fill that in."""
    if type(value) is Placeholder and value.__write__ and not is_known(value):
        convert = _CONVERSIONS.get(conversion)
        return text(placeholders.later(value, lambda part: format(convert(part) if convert else part, spec)))
    if conversion:
        value = _converted(value, _CONVERSIONS[conversion])
    return _converted(value, format, spec)


def joined(*texts: Text) -> Text:
    """One text from those that `text` gave, and plain ones."""
    parts: list[Any] = []
    for each in texts:
        parts += each.__parts__ if type(each) is Placeholder else [each]
    return Placeholder(None, parts=parts) if Placeholder in map(type, parts) else "".join(parts)


def is_output(file: Any) -> bool:
    """Whether what is printed to `file` goes to the reply."""
    stream = sys.stdout if file is None else file
    return placeholders.mark is not None and (stream is _stdout or stream is _stderr)


def print_line(*values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: bool = False) -> None:
    """Printing what was made is common, and need not end a stage: the line waits for the real value."""
    parts = [part for value in values for part in (" " if sep is None else sep, value)]
    line = joined(*[text(part, str) for part in (*parts[1:], "\n" if end is None else end)])
    if type(line) is Placeholder and (file or sys.stdout) is _stdout:
        _unprinted.append(line)
        vars(_stdout)["write"] = _hold
    else:
        print(placeholders.shown(line), end="", file=file, flush=flush)


def print_waiting() -> None:
    """Prints the lines that wait, which ends the stage."""
    while _unprinted:
        type(_stdout).write(_stdout, placeholders.shown(_unprinted.popleft()))


def _hold(output: str) -> int:
    """Stands in for `sys.stdout.write` once a line waits, so that the output keeps its order."""
    _unprinted.append(output)
    while _unprinted and not placeholders.is_awaited(_unprinted[0]):
        type(_stdout).write(_stdout, placeholders.shown(_unprinted.popleft()))
    return len(output)


def _converted(value: Any, convert: Callable[..., str], *options: str) -> Text:
    """The text of a value that holds a skipped result is a placeholder again, so it can only be shown."""
    if type(value) in search.ATOMS:
        return convert(value, *options)
    value, skipped = search.real_except(placeholders.is_skipped, value)
    if not skipped:
        return apply(convert, value, *options)
    if type(value) is Placeholder:
        return text(value)
    with placeholders.showing_skipped():
        shown = apply(convert, value, *options)
    return with_gaps(shown, skipped[0])


def with_gaps(shown: str, skipped: Placeholder) -> Text:
    """A text that shows skipped results, with a placeholder for each."""
    first, *others = shown.split(SKIPPED)
    gap = text(Placeholder(placeholders.skipped_write_of(skipped)))
    return joined(first, *[part for other in others for part in (gap, other)])


def _call(function: Callable[..., Any], *args: Any) -> Any:
    return function(*args)


# With globals of no module, its frame gets only real values back from a script's `__str__`.
apply = FunctionType(_call.__code__, {})
