"""One pass through the pages of a list. It reads a page when the loop needs it, or all before a write."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from .. import _calls, _errors, _open_lists, _pipe, _proxies, _results
from .conventions import Step
from .page import Answer, Lost
from .pager import Pager
from .parameters import Parameters
from .totals import Incomplete

type Request = tuple[str, dict[str, Any]]

# How a server says that it does not know a cursor. An MCP tool's error has no status.
_REFUSALS = (None, 400, 404, 410, 422)


class Walk:
    """It is among the open lists from the start of its `with` block until it has no page left to read."""

    def __init__(
        self,
        tool: _proxies.Tool,
        args: list[Any],
        kwargs: dict[str, Any],
        items_key: str | None,
        *,
        ignores_total: bool,
    ) -> None:
        self.name = tool._name
        # The items that have been read, and that the loop has not had yet.
        self.items: deque[Any] = deque()
        self.has_begun = False
        self._tool = tool
        self._args = args
        self._parameters = Parameters(kwargs)
        self._pager = Pager(self._parameters, items_key, ignores_total=ignores_total)
        # The pages belong to the script that began the list, even if another one's write has them read.
        self._marks = _calls.marked({})
        self._request: Request | None = self._call(kwargs)
        self._awaited: asyncio.Future[_pipe.Reply] | None = None
        self._last_id = 0
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        _open_lists.lists.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def has_more(self) -> bool:
        if self._failure:
            raise self._failure
        return bool(self.items or self._request)

    def read_page(self) -> None:
        awaited, self._awaited = self._awaited, None
        if awaited is None or awaited.cancelled():
            self._take(lambda request: _pipe.request(*request))
            return
        # The loop's own task has asked for this page already.
        while not awaited.done():
            _pipe.receive()
        self._take(lambda _: awaited.result())

    async def read_page_later(self) -> None:
        assert self._request
        try:
            self._awaited = _pipe.request_later(*self._request)
        except _pipe.GatewayError as cause:
            raise _errors._from_gateway(cause, self._request[1]) from None
        with suppress(_pipe.GatewayError):  # `read_page` takes it from the future.
            await self._awaited
        # Another task's write may have had the page read meanwhile.
        if self._awaited:
            self.read_page()

    def read_rest(self) -> None:
        try:
            while self._request:
                self.read_page()
        except Exception as error:
            # The script may catch this at its write. The loop must still not end as if the list were whole.
            self._failure = error
            self._close()
            raise

    def _take(self, reply_to: Callable[[Request], _pipe.Reply]) -> None:
        assert self._request
        try:
            items, step = self._read(self._request, reply_to)
        except Lost as lost:
            raise _errors.Error(
                f"paginate cannot tell how to go on with {self.name}: {lost}. "
                f"It does not give a part as the whole. Call {self.name} yourself: once if one answer holds "
                "the whole list, and else in a loop."
            ) from None
        except Incomplete as incomplete:
            raise _errors.Error(f"paginate cannot give all of {self.name}: {incomplete}.") from None
        self.items += items
        if step is None:
            self._close()
        elif step == "link":
            self._request = "run.next_page", {"id": self._last_id} | self._marks
        else:
            self._request = self._call(step)

    def _read(self, request: Request, reply_to: Callable[[Request], _pipe.Reply]) -> tuple[list[Any], Step]:
        try:
            reply = reply_to(request)
        except _pipe.GatewayError as cause:
            is_refusal = cause.code in ("tool", "validation") and cause.details.get("status") in _REFUSALS
            if is_refusal and self._pager.is_trying:
                return [], self._pager.try_next()
            raise _errors._from_gateway(cause, request[1]) from None
        header = reply.result
        if "script" in header:
            raise TypeError(f"{self.name} is a saved script, which has no pages. Call it directly.")
        if self.has_begun:
            _errors.ask("pages.check", {"previous": self._last_id, "next": header["id"]})
        else:
            self._parameters.learn(_errors.ask("pages.parameters", self._tool._address).result)
        self.has_begun, self._last_id = True, header["id"]
        value = _results.decode(reply, self.name)
        return self._pager.read(Answer(value, header.get("paging"), header.get("cursors", {})))

    def _call(self, kwargs: dict[str, Any]) -> Request:
        # A plan must not put the call off, since the next one needs its answer.
        marks = {"isWatched": True, "isPage": True} | self._marks
        return "tool.call", self._tool._params(self._args, kwargs) | marks

    def _close(self) -> None:
        self._request = None
        if self in _open_lists.lists:
            _open_lists.lists.remove(self)
