"""One HTTP exchange, made by the gateway. Clients follow redirects with a new one, which it checks anew."""

import errno
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from . import _calls, _open_lists, _pipe

# Headers that must not follow a redirect to another origin.
CREDENTIALS = frozenset({"authorization", "cookie", "proxy-authorization", "x-api-key"})

_MAX_TIMEOUT_MS = 2**31 - 1


@dataclass
class Response:
    status: int
    reason: str
    headers: list[list[str]]
    body: bytes


@dataclass
class Request:
    method: str
    url: str
    headers: Iterable[tuple[str, str]]
    body: bytes = b""
    timeout_seconds: float | None = None

    def send(self) -> Response:
        _open_lists.before_request(self.method.upper())
        try:
            reply = _pipe.request("net.request", self._params(), self.body)
        except _pipe.GatewayError as error:
            raise _os_error(error) from None
        return Response(**reply.result, body=reply.body)

    async def send_async(self) -> Response:
        _open_lists.before_request(self.method.upper())
        try:
            reply = await _pipe.request_later("net.request", self._params(), self.body)
        except _pipe.GatewayError as error:
            raise _os_error(error) from None
        return Response(**reply.result, body=reply.body)

    def _params(self) -> dict[str, Any]:
        headers = list(self.headers)
        params = _calls.marked({"method": self.method.upper(), "url": self.url, "headers": headers})
        if self.timeout_seconds is not None:
            params["timeoutMs"] = int(min(max(self.timeout_seconds * 1000, 1), _MAX_TIMEOUT_MS))
        return params


def is_same_origin(url: str, other: str) -> bool:
    return urlsplit(url.lower())[:2] == urlsplit(other.lower())[:2]


def _os_error(error: _pipe.GatewayError) -> OSError:
    """`OSError` picks its own subclass by the number: `PermissionError`, `TimeoutError` and so on."""
    name = error.details.get("errno", "EACCES" if error.code == "policy" else "EIO")
    return OSError(getattr(errno, name, errno.EIO), error.message)
