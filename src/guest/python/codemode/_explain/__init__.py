"""A failed script's error, in its own lines and with a way forward."""

from contextlib import suppress
from typing import Any

from .. import _errors
from .._script.source import Source
from .hints import hint_for
from .tracebacks import format_error, message_of, name_of

# Python's own errors for a limit of ours.
_LIMITS: dict[type, tuple[str, str]] = {
    MemoryError: ("memoryLimit", "Free variables with `del`, or work in pieces."),
    RecursionError: ("recursionLimit", "Check the base case, or use a loop."),
}


def report(error: BaseException, current: Source) -> dict[str, Any]:
    lines = [format_error(error, current.filename)]
    with suppress(Exception):  # A hint reads the script's own objects, which may do anything.
        lines += hint_for(error, current)
    found = {"type": name_of(error), "message": message_of(error)}
    if isinstance(error, _errors.Error) and error.code != "script":
        found["code"] = error.code
    if isinstance(error, _errors.LimitError) and error.setting:
        found["setting"] = error.setting
    if type(error) in _LIMITS:
        setting, advice = _LIMITS[type(error)]
        lines.append(f'The script reached the "{setting}" setting. {advice}')
        found |= {"code": "limit", "setting": setting}
    return found | {"text": "\n".join(lines)}
