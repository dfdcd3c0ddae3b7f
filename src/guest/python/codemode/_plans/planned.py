"""Starts and ends a script's run under a plan, and names the functions that its rewritten code calls."""

import builtins
import sys
from contextlib import suppress
from typing import Any

from .. import _errors, _open_files
from . import frames, overwrites, placeholders, search, texts
from .guards import added, attribute, container, guard, returned
from .overwrites import before_emptying
from .placeholders import real
from .rewrite import HOOKS
from .search import all_real
from .strings import plus
from .texts import formatted, joined, text

__all__ = [
    "added",
    "all_real",
    "attribute",
    "before_emptying",
    "container",
    "formatted",
    "guard",
    "joined",
    "plus",
    "real",
    "returned",
    "text",
]


def start(mark: str) -> None:
    placeholders.mark, placeholders.watchers = mark, 0
    placeholders.on_first_write = frames.watch
    overwrites.is_at_risk = False
    texts.start()
    setattr(builtins, HOOKS, sys.modules[__name__])


def finish(result: Any) -> Any:
    """Has the last stage sent. Gives the script's value, made real."""
    _open_files.flush()  # What is still in a buffer belongs to the last stage.
    _errors.ask("run.settle", {})
    for write in placeholders.writes:
        if write.is_needed:
            write.resolve()
        if write.failure:  # Without a plan, the script would have ended with it.
            raise write.failure
    placeholders.shows_skipped = True  # All that is left to do is to show the value.
    return search.real_except(placeholders.is_skipped, result)[0]


def close(namespace: dict[str, Any]) -> None:
    """Leaves real values in the session's variables. Those of writes that were not sent raise when used."""
    if not placeholders.mark:
        return
    placeholders.mark, placeholders.watchers, placeholders.shows_skipped = None, 0, False
    frames.stop_watching()
    search.forget()
    outcome: dict[str, Any] = {}
    with suppress(Exception):
        outcome = _errors.ask("run.settle", {"drop": True}).result
    sent, skipped = outcome.get("sent", 0), set(outcome.get("skipped", ()))
    for write in placeholders.writes:
        write.is_skipped = write.number in skipped
        if write.number <= sent and write.is_needed:
            with suppress(Exception):
                write.resolve()
        write.is_dropped = not write.is_skipped
    texts.close()
    for write in placeholders.writes:
        write.is_dropped, write.is_skipped = True, False
    placeholders.writes.clear()
    with suppress(Exception):
        variables = {name: value for name, value in namespace.items() if not name.startswith("__")}
        namespace.update(search.real_except(placeholders.is_lost, variables)[0])
