"""The standard streams. Their descriptors lead to guest/output.ts, so output from C is caught too."""

import io
import sys


def _open_output(descriptor: int) -> io.TextIOWrapper:
    raw = io.FileIO(descriptor, "w", closefd=False)
    return io.TextIOWrapper(raw, encoding="utf-8", errors="backslashreplace", write_through=True)


def _open_all() -> tuple[io.TextIOWrapper, ...]:
    stdin = io.TextIOWrapper(io.BufferedReader(io.FileIO(0, closefd=False)), encoding="utf-8")
    return stdin, _open_output(1), _open_output(2)


_streams = _open_all()


def reset() -> None:
    """Undo what the last script did to them: a run must be able to print."""
    global _streams
    try:
        is_usable = not any(stream.closed for stream in _streams)
    except ValueError:  # Detached.
        is_usable = False
    if not is_usable:
        _streams = _open_all()
    sys.stdin, sys.stdout, sys.stderr = _streams
