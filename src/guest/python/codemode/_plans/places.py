"""Tells the gateway where the script stands, so that it can say which line has ended a stage."""

import sys
from types import CodeType, FrameType
from typing import Any

from .. import _pipe
from .._script import source

# A tool of `sys.monitoring` that Python reserves for nobody.
_MONITOR = 4
# Each followed line costs a message, so a long computation is not followed to its end.
_MAX_FOLLOWED_LINES = 2000

# The file name of the planned run's own script.
script = ""
_lines_left = 0


def here() -> dict[str, Any]:
    """The line of the run's script, or of the saved script that it has called. It is 0 if there is none."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not _is_current(frame.f_code):
        frame = frame.f_back
    return _place(frame.f_lineno if frame else 0)


def of_failure(error: BaseException) -> dict[str, Any]:
    line, traceback = 0, error.__traceback__
    while traceback:
        if traceback.tb_frame.f_code.co_filename == script:
            line = traceback.tb_lineno
        traceback = traceback.tb_next
    return {"line": line}


def follow() -> None:
    """Reports each line from now on. The next use of a file ends the stage, and its request has no line."""
    global _lines_left
    _lines_left = _MAX_FOLLOWED_LINES
    if sys.monitoring.get_tool(_MONITOR) is None:
        sys.monitoring.use_tool_id(_MONITOR, "codemode")
        sys.monitoring.register_callback(_MONITOR, sys.monitoring.events.LINE, _on_line)
    sys.monitoring.set_events(_MONITOR, sys.monitoring.events.LINE)
    _pipe.notify("run.line", here())


def stop_following() -> None:
    global _lines_left
    if _lines_left:
        _lines_left = 0
        sys.monitoring.set_events(_MONITOR, 0)
        _pipe.notify("run.line", {})


def _on_line(code: CodeType, line: int) -> object:
    global _lines_left
    if not _is_current(code):
        return sys.monitoring.DISABLE
    if _lines_left <= 1:
        return stop_following()
    _lines_left -= 1
    return _pipe.notify("run.line", _place(line))


def _place(line: int) -> dict[str, Any]:
    from .._calls import via  # That module imports this one.

    return {"line": line} if via.get() is None else {"line": line, "via": via.get()}


def _is_current(code: CodeType) -> bool:
    return code.co_filename == script or bool(source.saved_name(code.co_filename))
