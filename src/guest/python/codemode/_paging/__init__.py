"""`codemode.paginate`: every item of a list that a tool gives page by page."""

import re
from collections.abc import AsyncIterator, Generator, Iterator
from dataclasses import dataclass
from typing import Any

from .. import _arguments, _calls, _errors, _notes, _pipe, _proxies, _results
from .conventions import Pager
from .page import Lost

type Request = tuple[str, dict[str, Any]]


@dataclass(eq=False)
class Pages:
    """Works with `async for` and with `for`. Awaiting it gives a list of all the items."""

    _tool: _proxies.Tool
    _args: list[Any]
    _kwargs: dict[str, Any]
    _items_key: str | None

    def __iter__(self) -> Iterator[Any]:
        walk = _Walk(self)
        while walk.request:
            yield from walk.take(_errors.ask(*walk.request))

    async def __aiter__(self) -> AsyncIterator[Any]:
        walk = _Walk(self)
        while walk.request:
            for item in walk.take(await _errors.ask_later(*walk.request)):
                yield item

    def __await__(self) -> Generator[Any, None, list[Any]]:
        async def collect() -> list[Any]:
            return [item async for item in self]

        return collect().__await__()

    def __repr__(self) -> str:
        return f"<pages of {self._tool._name}: loop over them, or await them for a list>"


class _Walk:
    """One pass through the pages. `request` is what to ask next, or None after the last page."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._kwargs = dict(pages._kwargs)
        self._pager: Pager | None = None
        for name in ("select", "select_"):
            if isinstance(select := self._kwargs.get(name), str):
                self._kwargs[name] = _with_page_info(select)
        self.request: Request | None = self._call(self._kwargs)

    def take(self, reply: _pipe.Reply) -> list[Any]:
        """The items of a page. Where the way on is unknown, it raises before any of them is used."""
        name = self._pages._tool._name
        if "script" in reply.result:
            raise TypeError(f"{name} is a saved script, which has no pages. Call it directly.")
        if not self._pager:
            parameters = _errors.ask("catalog.parameters", self._pages._tool._address).result
            self._pager = Pager(parameters, self._kwargs, self._pages._items_key)
        try:
            page = _results.decode(reply, name)
            items, step = self._pager.read(page, reply.result.get("paging"), reply.result.get("cursors", {}))
        except Lost as lost:
            raise _errors.Error(
                f"paginate cannot tell how to go on with {name}: {lost}. "
                f"It does not give a part as the whole. Call {name} in a loop of your own."
            ) from None
        seen, total = self._pager.seen, self._pager.total
        # A search may stop at a cap, and a total may be a guess, so this is no error.
        if step is None and total is not None and seen < total:
            _notes.add(f"The pages of {name} ended after {seen:,} items, but its total is {total:,}.")
        if step == "link":
            self.request = ("run.next_page", _calls.marked({"id": reply.result["id"]}))
        else:
            self.request = None if step is None else self._call(step)
        return items

    def _call(self, kwargs: dict[str, Any]) -> Request:
        # A plan must not put the call off, since the next one needs its answer.
        params = self._pages._tool._params(self._pages._args, kwargs) | {"isWatched": True}
        return "tool.call", _calls.marked(params)


def _with_page_info(select: str) -> str:
    """A GraphQL selection, with the two fields added that it takes to follow a connection."""
    fields = re.sub(r"(?s)^\s*\{(.*)\}\s*$", r"\1", select)
    # Each nested selection becomes "<>", so that only the fields at the top are left.
    top, replaced = fields, 1
    while replaced:
        top, replaced = re.subn(r"\{[^{}]*\}", "<>", top)
    has_own = "pageInfo" in top and re.search("hasNextPage|endCursor", fields)
    if has_own or not re.search(r"\b(nodes|edges)\s*<>", top):
        return select
    return f"{fields}\npageInfo {{ hasNextPage endCursor }}"


def paginate(tool: Any, /, *args: Any, items_key: str | None = None, **kwargs: Any) -> Pages:
    """Every item of a tool's list: `[x async for x in codemode.paginate(server.list_x, state="open")]`."""
    if not isinstance(tool, _proxies.Tool):
        raise TypeError(
            "paginate takes the tool itself, and then its arguments: paginate(crm.find, q='late')"
        )
    if len(args) == 1 and isinstance(args[0], dict) and not kwargs:
        args, kwargs = (), dict(args[0])  # pyright: ignore[reportUnknownArgumentType]
    return Pages(tool, *_arguments.encode(tool._name, args, kwargs), items_key)
