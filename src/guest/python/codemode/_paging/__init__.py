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
        walk = self._walk()
        items, request = next(walk)
        while request:
            items, request = walk.send(_errors.ask(*request))
            yield from items

    async def __aiter__(self) -> AsyncIterator[Any]:
        walk = self._walk()
        items, request = next(walk)
        while request:
            items, request = walk.send(await _errors.ask_later(*request))
            for item in items:
                yield item

    def __await__(self) -> Generator[Any, None, list[Any]]:
        async def collect() -> list[Any]:
            return [item async for item in self]

        return collect().__await__()

    def __repr__(self) -> str:
        return f"<pages of {self._tool._name}: loop over them, or await them for a list>"

    def _walk(self) -> Generator[tuple[list[Any], Request | None], _pipe.Reply]:
        """One pass through the pages. For each reply it gives the items, and what to ask next, if anything.

        Where the way on is unknown, it raises before any item of that page is used.
        """
        name, kwargs = self._tool._name, dict(self._kwargs)
        for key in ("select", "select_"):
            if isinstance(kwargs.get(key), str):
                kwargs[key] = _with_page_info(kwargs[key])
        reply = yield [], self._call(kwargs)
        if "script" in reply.result:
            raise TypeError(f"{name} is a saved script, which has no pages. Call it directly.")
        pager = Pager(_errors.ask("catalog.parameters", self._tool._address).result, kwargs, self._items_key)
        while True:
            try:
                page = _results.decode(reply, name)
                items, step = pager.read(page, reply.result.get("paging"), reply.result.get("cursors", {}))
            except Lost as lost:
                raise _errors.Error(
                    f"paginate cannot tell how to go on with {name}: {lost}. "
                    f"It does not give a part as the whole. Call {name} in a loop of your own."
                ) from None
            seen, total = pager.seen, pager.total
            # A search may stop at a cap, and a total may be a guess, so this is no error.
            if step is None and total is not None and seen < total:
                _notes.add(f"The pages of {name} ended after {seen:,} items, but its total is {total:,}.")
            if step == "link":
                reply = yield items, ("run.next_page", _calls.marked({"id": reply.result["id"]}))
            else:
                reply = yield items, None if step is None else self._call(step)

    def _call(self, kwargs: dict[str, Any]) -> Request:
        # A plan must not put the call off, since the next one needs its answer.
        return "tool.call", _calls.marked(self._tool._params(self._args, kwargs) | {"isWatched": True})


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
