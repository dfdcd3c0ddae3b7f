"""Requests to the gateway: the only thing that a sandbox can do."""

import asyncio
import json
import time
from collections.abc import Awaitable, Buffer
from typing import Any, NamedTuple, Protocol

# As in core/frames.ts.
_ALARM_ID = 0
_INTERRUPT_ID = 1


class GatewayError(Exception):
    """The gateway's `CodemodeError`."""

    def __init__(self, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details or {}


class Stopped(KeyboardInterrupt):
    """The gateway has interrupted the run."""


class Reply(NamedTuple):
    result: Any
    body: bytes


class Bridge(Protocol):
    """The JavaScript side, in guest/bridge.ts."""

    def send(self, header: str, wants_reply: bool, body: Buffer = ..., /) -> int: ...
    def receive(self) -> str: ...
    def take_body(self, into: Buffer, /) -> None: ...
    def start_output(self) -> None: ...
    def pause(self, ms: float, /) -> Awaitable[None]: ...
    def mount(self, folders_json: str, /) -> None: ...


class _ReplyFuture(asyncio.Future[Reply]):
    request_id: int

    def cancel(self, msg: Any = None) -> bool:
        if _awaited.pop(self.request_id, None) is not None:
            notify("sandbox.cancel", {"id": self.request_id})
        return super().cancel(msg)


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
_decode = json.JSONDecoder().raw_decode
_awaited: dict[int, _ReplyFuture] = {}
_alarm_at: float | None = None

accepts_requests = True
"""False while the tasks that a run left behind are being cancelled."""


def connect(bridge: Bridge) -> None:
    # Each look-up on a JavaScript object makes a new proxy, so these are looked up once.
    global _send, _receive, _take_body
    _send, _receive, _take_body = bridge.send, bridge.receive, bridge.take_body


def request(method: str, params: dict[str, Any], body: Buffer = b"") -> Reply:
    """Block until the gateway answers. No task runs meanwhile; other replies go to their futures."""
    future = request_later(method, params, body)
    try:
        while not future.done():
            receive()
    except BaseException:
        future.cancel()
        raise
    return future.result()


def request_later(method: str, params: dict[str, Any], body: Buffer = b"") -> asyncio.Future[Reply]:
    """Send at once. Cancelling the future aborts the gateway's handler."""
    if not accepts_requests:
        raise asyncio.CancelledError
    request_id = _post(method, params, body, wants_reply=True)
    future = _awaited[request_id] = _ReplyFuture()
    future.request_id = request_id
    return future


def notify(method: str, params: dict[str, Any], body: Buffer = b"") -> None:
    _post(method, params, body, wants_reply=False)


def receive(until: float | None = None) -> None:
    """Block for one frame, which may be the alarm for `until` on the monotonic clock."""
    global _alarm_at
    if until is not None and (_alarm_at is None or until < _alarm_at):
        notify("sandbox.alarm", {"ms": min(max(until - time.monotonic(), 0), 3600) * 1000})
        _alarm_at = until
    frame_id, header, body_bytes = _decode(_receive())[0]
    if frame_id == _ALARM_ID:
        _alarm_at = None
    elif frame_id == _INTERRUPT_ID:
        raise Stopped
    elif (future := _awaited.pop(frame_id, None)) is not None and not future.done():
        if "error" in header:
            future.set_exception(GatewayError(**header["error"]))
        else:
            future.set_result(Reply(header.get("result"), _read_body(body_bytes) if body_bytes else b""))


def next_run(end: dict[str, Any] | None) -> dict[str, Any]:
    """Report how the last run ended, and block until there is another."""
    global _alarm_at
    _awaited.clear()
    _alarm_at = None
    request_id = _post("sandbox.next", {"end": end} if end else {}, b"", wants_reply=True)
    while True:
        # Whatever comes first belongs to the run that has ended, an interrupt included.
        frame_id, header, _ = _decode(_receive())[0]
        if frame_id == request_id:
            return header["result"]


def _post(method: str, params: dict[str, Any], body: Buffer, *, wants_reply: bool) -> int:
    header = _encode({"method": method, "params": params})
    return _send(header, wants_reply, body) if body else _send(header, wants_reply)


def _read_body(size: int) -> bytes:
    # JavaScript fills the new object in place, before anything else can see it: one copy, not two.
    body = bytes(size) if size > 1 else bytearray(1)
    _take_body(body)
    return bytes(body)
