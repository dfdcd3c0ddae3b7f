"""The parts of a script in which a plan must treat a write with care.

Where the script can act on a write's failure, the write is watched: it is sent before the script goes on.
A write that cleans up is collected like any other, but it is not dropped if the script then raises.
"""

import contextlib
import sys
from collections.abc import Awaitable
from types import CodeType
from typing import Any, Literal, cast

from .. import _errors, _pipe
from . import placeholders, places

type Kind = Literal["try", "with", "gather", "eval", "clean-up"]

# The blocks that any task is in, oldest first.
_watching: dict["Block", None] = {}
_cleaning: dict["Block", None] = {}
_has_cleaned_up = False

_ALWAYS_ACT = (contextlib.suppress, contextlib.ExitStack, contextlib.AsyncExitStack)


class Block:
    def __init__(self, kind: Kind) -> None:
        self.kind: Kind = kind
        self._among = _cleaning if kind == "clean-up" else _watching

    def __enter__(self) -> None:
        self._among[self] = None
        placeholders.watchers = len(_watching)

    def __exit__(self, *_: object) -> None:
        # A generator may leave its block in a later run.
        self._among.pop(self, None)
        placeholders.watchers = len(_watching)


def mark_call(params: dict[str, Any], *, needs_real_value: bool) -> None:
    """A plan must not put off a call whose failure or result the script is about to look at."""
    global _has_cleaned_up
    if needs_real_value or _watching:
        params.update(isWatched=True, watcher=next(reversed(_watching)).kind if _watching else "module")
    elif _cleaning or sys.exception():
        params["isCleanUp"] = _has_cleaned_up = True


def send_clean_up(error: BaseException) -> list[str]:
    """Call it when the script has raised, before its collected writes are dropped. Gives notes."""
    if not _has_cleaned_up or isinstance(error, _pipe.Stopped):
        return []
    try:
        _errors.ask("run.end_stage", {"cause": "failure", **places.of_failure(error)})
    except (Exception, _pipe.Stopped):
        # The user said no, or a write failed. The gateway then tells of that in place of this error.
        return [f"Before that, the script had failed with {type(error).__name__}."]
    return []


def forget() -> None:
    global _has_cleaned_up
    _has_cleaned_up = False
    _watching.clear()
    _cleaning.clear()


async def gathered(outcomes: Awaitable[Any]) -> Any:
    with Block("gather"):
        return await outcomes


def managed(manager: Any, exit_name: str) -> Any:
    """The manager of a `with`. Files, locks and other managers of libraries are left as they are."""
    kind = type(cast("object", manager))
    if not hasattr(kind, exit_name) or not hasattr(kind, exit_name.replace("exit", "enter")):
        return manager
    if isinstance(manager, _ALWAYS_ACT):
        return _Managed(manager, is_watched=True)
    code, module = _exit_of(manager, exit_name)
    if code is None or _is_library(code, module):
        return manager
    # A rewritten generator that acts on a failure has a `try` around its `yield`, and so watches by itself.
    watches_itself = _generator_of(manager) is not None and code.co_filename in placeholders.rewritten
    return _Managed(manager, is_watched=not watches_itself)


class _Managed:
    def __init__(self, manager: Any, *, is_watched: bool) -> None:
        self._manager = manager
        self._body = Block("with") if is_watched else contextlib.nullcontext()

    def __enter__(self) -> Any:
        value = self._manager.__enter__()
        self._body.__enter__()
        return value

    def __exit__(self, *failure: Any) -> Any:
        self._body.__exit__(None, None, None)
        with Block("clean-up"):
            return self._manager.__exit__(*failure)

    async def __aenter__(self) -> Any:
        value = await self._manager.__aenter__()
        self._body.__enter__()
        return value

    async def __aexit__(self, *failure: Any) -> Any:
        self._body.__exit__(None, None, None)
        with Block("clean-up"):
            return await self._manager.__aexit__(*failure)


def _generator_of(manager: Any) -> Any:
    is_generator = isinstance(manager, contextlib._GeneratorContextManagerBase)
    return cast("Any", manager).gen if is_generator else None


def _exit_of(manager: Any, exit_name: str) -> tuple[CodeType | None, str]:
    """The code that runs as the block is left, and its module."""
    if generator := _generator_of(manager):
        frame = getattr(generator, "gi_frame", None) or getattr(generator, "ag_frame", None)
        return (frame.f_code, frame.f_globals.get("__name__", "")) if frame else (None, "")
    owner: object = manager
    if type(owner) in (contextlib.closing, contextlib.aclosing):
        owner, exit_name = cast("object", manager.thing), "close" if exit_name == "__exit__" else "aclose"
    function = getattr(type(owner), exit_name, None)
    return getattr(function, "__code__", None), str(getattr(function, "__module__", ""))


def _is_library(code: CodeType, module: str) -> bool:
    is_python = module.partition(".")[0] in sys.stdlib_module_names
    return is_python or module.startswith("codemode._") or "/site-packages/" in code.co_filename
