"""Sends the requests of `httpx` through the gateway."""

from typing import Any

from ._net_request import Request, Response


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
