"""Stand-ins for the socket of `http.client`, under `urllib` and `requests`, and for `httpx`'s transport."""

from http.client import HTTPConnection, HTTPResponse
from io import BytesIO
from typing import Any

from ._net_request import CREDENTIALS, Request, Response, is_same_origin


class _Socket:
    """Collects one request as it is written, and sends it when the response is read."""

    def __init__(self, origin: str, timeout: object) -> None:
        self._origin = origin
        self._written = BytesIO()
        self.settimeout(timeout)

    def settimeout(self, timeout: object) -> None:
        self._timeout_seconds = timeout if isinstance(timeout, int | float) else None

    def sendall(self, data: bytes) -> None:
        self._written.write(data)

    def makefile(self, mode: str) -> BytesIO:
        first_line, _, rest = self._written.getvalue().partition(b"\r\n")
        method, path, _ = first_line.decode("latin-1").split(" ")
        # Past its first line a request reads like a response, and that parser knows chunked bodies.
        message = HTTPResponse(_Recording(b"HTTP/1.1 200 OK\r\n" + rest))  # pyright: ignore[reportArgumentType]
        message.begin()
        url = self._origin + path if path.startswith("/") else path
        response = Request(method, url, message.getheaders(), message.read(), self._timeout_seconds).send()
        lines = [f"HTTP/1.1 {response.status} {response.reason}", *map(": ".join, response.headers)]
        return BytesIO("\r\n".join([*lines, "Connection: close", "", ""]).encode("latin-1") + response.body)

    def shutdown(self, how: int) -> None:
        pass

    def close(self) -> None:
        pass


class _Recording(BytesIO):
    def makefile(self, mode: str) -> BytesIO:
        return self


def _connect(connection: HTTPConnection) -> None:
    scheme = "https" if connection.default_port == 443 else "http"
    host = f"[{connection.host}]" if ":" in connection.host else connection.host
    connection.sock = _Socket(f"{scheme}://{host}:{connection.port}", connection.timeout)


def adapt_http_client(client: Any) -> None:
    client.HTTPConnection.connect = client.HTTPSConnection.connect = _connect
    # A refused request leaves a response half made, and its finalizer reads this.
    client.HTTPResponse.fp = None


def adapt_urllib(urllib: Any) -> None:
    """By itself, `urllib` carries credentials to wherever it is redirected."""
    redirect = urllib.HTTPRedirectHandler.redirect_request

    def redirect_request(handler: Any, request: Any, *details: Any) -> Any:
        redirected = redirect(handler, request, *details)
        if not is_same_origin(request.full_url, redirected.full_url):
            for name in CREDENTIALS:
                redirected.remove_header(name.capitalize())
        return redirected

    urllib.HTTPRedirectHandler.redirect_request = redirect_request


def adapt_urllib3(emscripten: Any) -> None:
    """Keeps the usual connections of `urllib3`, which it would swap for ones that need a browser."""

    def inject_into_urllib3() -> None:
        connection = emscripten.urllib3.connection
        connection.HTTPConnection.connect = connection.HTTPSConnection.connect = _connect
        # The gateway checks every certificate.
        connection.HTTPSConnection.is_verified = True

    emscripten.inject_into_urllib3 = inject_into_urllib3


def adapt_httpx(httpx: Any) -> None:
    def outgoing(request: Any, body: bytes) -> Request:
        headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in request.headers.raw]
        timeout_seconds = request.extensions.get("timeout", {}).get("read")
        return Request(request.method, str(request.url), headers, body, timeout_seconds)

    def incoming(response: Response) -> Any:
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in response.headers]
        return httpx.Response(response.status, headers=headers, stream=httpx.ByteStream(response.body))

    def failure(error: OSError) -> Exception:
        return (httpx.ReadTimeout if isinstance(error, TimeoutError) else httpx.ConnectError)(error.strerror)

    class Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
        def __init__(self, *args: object, **options: object) -> None:
            """Connections and certificates are the gateway's business, so no option applies."""

        def handle_request(self, request: Any) -> Any:
            try:
                return incoming(outgoing(request, request.read()).send())
            except OSError as error:
                raise failure(error) from None

        async def handle_async_request(self, request: Any) -> Any:
            try:
                return incoming(await outgoing(request, await request.aread()).send_async())
            except OSError as error:
                raise failure(error) from None

    for module in (httpx, httpx._client):
        module.HTTPTransport = module.AsyncHTTPTransport = Transport
