"""Keeps placeholders from Python code that is not rewritten, however that code comes to run.

A script runs such code without calling it: through a property, an operator, a loop over a generator. And a
function from an earlier run reads variables that it was never passed. So the interpreter tells us whenever
such code starts or goes on, and all that its frame can reach is made real first.
"""

import dis
import inspect
import os
import sys
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from . import placeholders
from .search import LIBRARIES, all_real

# An id of `sys.monitoring` that Python reserves for nobody.
_TOOL = 3
_OWN_CODE = os.path.dirname(os.path.dirname(__file__))
# Code that names one of these can read any variable.
_READ_ALL = frozenset({"globals", "eval", "exec"})

_monitoring = sys.monitoring
_STARTS = (_monitoring.events.PY_START, _monitoring.events.PY_RESUME)
_RETURNS = (_monitoring.events.PY_RETURN, _monitoring.events.PY_YIELD)


def watch() -> None:
    """Call it at a run's first placeholder, so that a run which only reads pays nothing."""
    _monitoring.use_tool_id(_TOOL, "codemode")
    for event in _STARTS + _RETURNS:
        _monitoring.register_callback(_TOOL, event, _on_start if event in _STARTS else _on_return)
    _monitoring.set_events(_TOOL, sum(_STARTS + _RETURNS))


def stop_watching() -> None:
    if _monitoring.get_tool(_TOOL):
        _monitoring.free_tool_id(_TOOL)
        _globals_read_by.cache_clear()


def is_users(code: CodeType) -> bool:
    """Whether it is from a run with no plan, or from a module of the user's."""
    return code.co_filename not in placeholders.rewritten and not code.co_filename.startswith(LIBRARIES)


def fill(frame: FrameType, *, reads_all: bool = False) -> None:
    """Makes real all that the frame's code can reach."""
    if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        _fill_variables(frame.f_locals, frame.f_locals)
    names = _globals_read_by(frame.f_code) if is_users(frame.f_code) else frozenset[str]()
    if reads_all or not names.isdisjoint(_READ_ALL):
        names = [name for name in frame.f_globals if not name.startswith("__")]
    _fill_variables(frame.f_globals, names)


def _on_start(code: CodeType, _offset: int) -> Any:
    file = code.co_filename
    frame = sys._getframe(1)
    if file.startswith(LIBRARIES):
        if file.startswith(_OWN_CODE) or "/asyncio/" in file:
            return _monitoring.DISABLE
        # What a library passes to itself is clean already.
        if not (frame.f_back and frame.f_back.f_code.co_filename in placeholders.rewritten):
            return None
    elif file in placeholders.rewritten:
        return _monitoring.DISABLE
    if placeholders.alive:
        fill(frame)
    return None


def _on_return(code: CodeType, _offset: int, _value: object) -> Any:
    """A callback may have put a placeholder where its callers will look."""
    if code.co_filename not in placeholders.rewritten:
        return _monitoring.DISABLE
    frame = sys._getframe(1).f_back
    while frame and placeholders.alive and not placeholders.may_receive(frame):
        fill(frame)
        frame = frame.f_back
    return None


def _fill_variables(variables: Any, names: Iterable[str]) -> None:
    for name in list(names):
        value = variables.get(name)
        if (changed := all_real(value)) is not value:
            variables[name] = changed


@lru_cache(maxsize=1024)
def _globals_read_by(code: CodeType) -> frozenset[str]:
    steps = dis.get_instructions(code)
    return frozenset(step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
