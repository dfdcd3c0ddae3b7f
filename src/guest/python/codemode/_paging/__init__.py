"""`codemode.paginate`: every item of a list that a tool gives page by page."""

import re
from collections.abc import AsyncIterator, Generator, Iterator
from dataclasses import dataclass
from typing import Any

from .. import _arguments, _proxies
from .walk import Walk


@dataclass(eq=False)
class Pages:
    """Works with `async for` and with `for`. Awaiting it gives a list of all the items."""

    _tool: _proxies.Tool
    _args: list[Any]
    _kwargs: dict[str, Any]
    _items_key: str | None
    _ignores_total: bool = False

    def __iter__(self) -> Iterator[Any]:
        with self._walk() as walk:
            while walk.has_more():
                if walk.items:
                    yield walk.items.popleft()
                else:
                    walk.read_page()

    async def __aiter__(self) -> AsyncIterator[Any]:
        with self._walk() as walk:
            while walk.has_more():
                if walk.items:
                    yield walk.items.popleft()
                else:
                    await walk.read_page_later()

    def __await__(self) -> Generator[Any, None, list[Any]]:
        async def collect() -> list[Any]:
            return [item async for item in self]

        return collect().__await__()

    def __repr__(self) -> str:
        return f"<pages of {self._tool._name}: loop over them, or await them for a list>"

    def _walk(self) -> Walk:
        kwargs = dict(self._kwargs)
        for key in ("select", "select_"):
            if isinstance(kwargs.get(key), str):
                kwargs[key] = _with_page_info(kwargs[key])
        return Walk(self._tool, self._args, kwargs, self._items_key, ignores_total=self._ignores_total)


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


def paginate(
    tool: Any, /, *args: Any, items_key: str | None = None, ignore_total: bool = False, **kwargs: Any
) -> Pages:
    """Every item of a tool's list: `[x async for x in codemode.paginate(server.list_x, state="open")]`.

    The loop may change or delete the items: the remaining pages are read before its first write.
    `items_key` names the list where a page holds several. `ignore_total=True` accepts a list that ends
    short of the total that its pages state, as a capped search does.
    """
    if not isinstance(tool, _proxies.Tool):
        raise TypeError(
            "paginate takes the tool itself, and then its arguments: paginate(crm.find, q='late')"
        )
    if len(args) == 1 and isinstance(args[0], dict) and not kwargs:
        args, kwargs = (), dict(args[0])  # pyright: ignore[reportUnknownArgumentType]
    return Pages(tool, *_arguments.encode(tool._name, args, kwargs), items_key, ignore_total)
