"""The lists that `paginate` has begun and not finished.

A write may move the items of a list from page to page, so that a later page would skip some. So the
remaining pages of every open list are read before a write leaves the sandbox. That reading blocks, which
keeps every other task's write back too, and keeps all calls in their order.
"""

from typing import Any, Protocol

from . import _errors

_READ_METHODS = ("GET", "HEAD", "OPTIONS")


class OpenList(Protocol):
    name: str
    has_begun: bool

    def read_rest(self) -> None: ...


# Oldest first, so that a retry reads them in the same order.
lists: list[OpenList] = []


def before_call(name: str, params: dict[str, Any]) -> None:
    effect = _errors.ask("pages.effect", params).result
    if effect["isWrite"]:
        # A retry may hold a list's first page back until this write has been replayed.
        _finish([each for each in lists if each.has_begun or not effect["isReplaying"]], name)


def before_request(method: str) -> None:
    if method not in _READ_METHODS:
        _finish(list(lists), f"The {method} request")


def _finish(open_lists: list[OpenList], write: str) -> None:
    for each in open_lists:
        try:
            each.read_rest()
        except _errors.Error as error:
            raise _errors.Error(
                f"{write} was not sent. paginate reads the remaining pages of {each.name} before a write, "
                f"and that failed: {error}\nIf the loop needs only the first items, take them before it "
                "writes: `list(itertools.islice(pages, 10))`."
            ) from None
