"""Does for a run what its start and exit do for a program: opens the streams, and saves its files."""

import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from . import _notes

_KINDS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)

count_open: Callable[[], int] = int
_named: WeakSet[Any] = WeakSet()


def _open_streams() -> list[io.TextIOWrapper]:
    """Their descriptors lead to guest/pipe.ts, so output from C is caught too."""
    stdin = io.TextIOWrapper(io.BufferedReader(io.FileIO(0, closefd=False)), encoding="utf-8")
    files = (io.FileIO(descriptor, "w", closefd=False) for descriptor in (1, 2))
    outputs = (io.TextIOWrapper(file, "utf-8", "backslashreplace", write_through=True) for file in files)
    return [stdin, *outputs]


_streams = _open_streams()


def reset_streams() -> None:
    """Undo what the last script did to them: a run must be able to print."""
    try:
        is_usable = all(not stream.closed and stream.encoding == "utf-8" for stream in _streams)
    except ValueError:  # Detached.
        is_usable = False
    if not is_usable:
        _streams[:] = _open_streams()
    sys.stdin, sys.stdout, sys.stderr = _streams


def flush() -> None:
    """Saves what a script wrote to files that it did not close."""
    if not count_open():
        return
    # A file may be held only by another object, such as a CSV writer.
    files: list[Any] = [item for item in gc.get_objects() if type(item) in _KINDS and _is_open(item)]
    under_text = {getattr(file, "buffer", None) for file in files}
    for file in files:
        if file in under_text:
            continue
        try:
            file.flush()
            os.fsync(file.fileno())  # A small write does not wait to hear of its failure.
        except OSError as error:
            _notes.add(f"{file.name} was left open, and its last writes failed: {error}.")
        if not isinstance(file, io.TextIOWrapper) and file not in _named:
            _named.add(file)
            _notes.add(
                f"{file.name} is still open. An archive or a workbook is whole only once it is closed."
            )


def _is_open(file: Any) -> bool:
    """Whether it is open for writing on a descriptor, and is no standard stream."""
    try:
        return file.writable() and file.fileno() > 2
    except (ValueError, OSError, AttributeError):  # It is closed, detached, or kept in memory.
        return False
