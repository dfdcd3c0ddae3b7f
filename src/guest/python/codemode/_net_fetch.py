"""`pyodide.http` without a browser's `fetch`."""

import builtins
import json
import shutil
import sys
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from io import StringIO
from tempfile import NamedTemporaryFile
from typing import Any, Literal, Self
from urllib.parse import urljoin, urlsplit

from . import _loop
from ._net_request import CREDENTIALS, Request, is_same_origin

_MAX_REDIRECTS = 20
_REDIRECTS = (301, 302, 303, 307, 308)
_BODY_HEADERS = frozenset({"content-type", "content-encoding", "content-language", "content-location"})


@dataclass(repr=False)
class FetchResponse:
    """Pyodide's response, except that the body can be read more than once."""

    url: str
    status: int
    status_text: str
    headers: dict[str, str]
    redirected: bool
    _body: builtins.bytes

    def __repr__(self) -> str:
        return f"<FetchResponse {self.status} {self.url}>"

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def raise_for_status(self) -> None:
        if self.status >= 400:
            raise sys.modules["pyodide.http"].HttpStatusError(self.status, self.status_text, self.url)

    def clone(self) -> Self:
        return self

    async def bytes(self) -> builtins.bytes:
        if self._body and self.headers.get("content-encoding") in ("gzip", "deflate"):
            return zlib.decompress(self._body, zlib.MAX_WBITS | 32)  # 32: either kind of header
        return self._body

    async def memoryview(self) -> builtins.memoryview:
        return memoryview(await self.bytes())

    async def text(self) -> str:
        return (await self.bytes()).decode("utf-8-sig", errors="replace")

    string = text

    async def json(self, **options: Any) -> Any:
        return json.loads(await self.text(), **options)

    async def unpack_archive(self, *, extract_dir: str | None = None, format: str | None = None) -> None:
        with NamedTemporaryFile(suffix=urlsplit(self.url).path.rpartition("/")[2]) as file:
            file.write(await self.bytes())
            file.flush()
            shutil.unpack_archive(file.name, extract_dir, format)


async def pyfetch(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, object] | Iterable[tuple[str, object]] = (),
    body: str | bytes | None = None,
    redirect: Literal["follow", "manual", "error"] = "follow",
    **browser_options: object,
) -> FetchResponse:
    if unknown := browser_options.keys() & {"json", "data", "params"}:
        raise TypeError(
            f"pyfetch() has no {unknown.pop()!r}: put the query in the URL and text or bytes in body="
        )
    method = method.upper()
    fields = {str(name).lower(): str(value) for name, value in dict(headers).items()}
    if isinstance(body, str):
        fields.setdefault("content-type", "text/plain;charset=UTF-8")
    content = body.encode() if isinstance(body, str) else bytes(memoryview(body or b""))
    fields = {"accept": "*/*", "user-agent": "codemode", **fields}

    for hops in range(_MAX_REDIRECTS + 1):
        response = await Request(method, url, fields.items(), content).send_async()
        received: dict[str, str] = {}
        for name, value in response.headers:
            key = name.lower()
            received[key] = f"{received[key]}, {value}" if key in received else value
        if response.status not in _REDIRECTS or "location" not in received or redirect == "manual":
            return FetchResponse(url, response.status, response.reason, received, hops > 0, response.body)
        if redirect == "error":
            raise OSError(f"{url} redirects to {received['location']}.")
        previous, url = url, urljoin(url, received["location"])
        if not is_same_origin(previous, url):
            fields = {name: value for name, value in fields.items() if name not in CREDENTIALS}
        if (response.status == 303 and method != "HEAD") or (response.status < 303 and method == "POST"):
            method, content = "GET", b""
            fields = {name: value for name, value in fields.items() if name not in _BODY_HEADERS}
    raise OSError(f"Gave up after {_MAX_REDIRECTS} redirects, at {url}.")


def open_url(url: str) -> StringIO:
    return StringIO(_loop.run(_loop.run(pyfetch(url)).text()))


def adapt_pyodide_http(http: Any) -> None:
    http.pyfetch, http.open_url, http.FetchResponse = pyfetch, open_url, FetchResponse
