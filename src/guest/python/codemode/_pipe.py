"""Python's end of the channel. Requests to the gateway are the only thing that a sandbox can do.

A reply goes to the request with its id, whichever code reads it. What is left of one run never
reaches the next.
"""

import asyncio
import itertools
import json
import os
import struct
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from . import _numbers

type _Frame = tuple[int, dict[str, Any], bytes]

# As in core/frames.ts.
_PREFIX = struct.Struct("<III")
_UNNUMBERED_ID = 0
_INTERRUPT_ID = 1
_FIRST_REQUEST_ID = 3

_FIRST_READ_BYTES = 8192
# Waking the gateway costs more than making a request. A longer batch would leave it idle meanwhile.
_BATCH_FRAMES = 16
# The gateway answers these without waiting for any call. A script that is blocked on one is about to go on.
_LOOK_UPS = (
    "catalog.",
    "fs.host_path",
    "packages.",
    "pages.",
    "run.acknowledge",
    "run.calls",
    "run.content",
    "run.headers",
    "run.printed",
    "run.result",
)
_TOO_LARGE = "A message to the gateway may hold {} MB of JSON and {} MB of bytes. Send less at a time."


class GatewayError(Exception):
    """The gateway's `CodemodeError`."""

    def __init__(self, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details or {}


class Stopped(KeyboardInterrupt):
    """The gateway has interrupted the run."""


@dataclass(slots=True)
class Reply:
    result: Any
    body: bytes


class Bridge(Protocol):
    """The JavaScript side, in guest/bridge.ts."""

    descriptor: int
    limits_json: str

    def count_open_for_writing(self) -> int: ...
    def forbid_file_changes(self, is_forbidden: bool, /) -> None: ...
    def start_output(self) -> None: ...
    def pause(self, ms: float, /) -> Awaitable[None]: ...
    def use_zone(self, zone_json: str, /) -> None: ...
    def mount(self, folders_json: str, /) -> None: ...


class _ReplyFuture(asyncio.Future[Reply]):
    request_id: int
    held_bytes: int

    def cancel(self, msg: Any = None) -> bool:
        # At the end of a run the gateway cancels all requests together, so that no queued call starts.
        if _take_awaited(self.request_id) is not None and accepts_requests:
            notify("sandbox.cancel", {"id": self.request_id})
        return super().cancel(msg)


_encode = _numbers.writer(json.encoder.encode_basestring_ascii, ":", ",")
_decode = json.JSONDecoder(parse_float=_numbers.read_argument).raw_decode
_request_ids = itertools.count(_FIRST_REQUEST_ID)
_awaited: dict[int, _ReplyFuture] = {}
# Blocking requests and their replies. There are several where a finalizer makes one inside another.
_blocked: dict[int, _Frame | None] = {}
_unsent: list[bytes] = []
_limits: dict[str, int] = {}
_held_bytes = 0
_alarm_at: float | None = None
_was_probed = False

accepts_requests = True
"""False while the tasks that a run left behind are being cancelled."""


def connect(bridge: Bridge) -> None:
    global _descriptor
    _descriptor = bridge.descriptor
    _limits.update(json.loads(bridge.limits_json))


def request(method: str, params: dict[str, Any], body: bytes = b"", *, is_idle: bool = True) -> Reply:
    """Block until the gateway answers. No task runs meanwhile; other replies go to their futures."""
    is_idle = is_idle and not method.startswith(_LOOK_UPS)
    request_id = _next_request()
    _post(request_id, method, params, body)
    _blocked[request_id] = None
    try:
        while (frame := _blocked[request_id]) is None:
            receive(is_idle=is_idle)
    except BaseException:
        notify("sandbox.cancel", {"id": request_id})
        raise
    finally:
        del _blocked[request_id]
    _, header, reply_body = frame
    if "error" in header:
        raise GatewayError(**header["error"])
    return Reply(header.get("result"), reply_body)


def request_later(
    method: str, params: dict[str, Any], body: bytes = b"", *, more_follow: bool = False
) -> asyncio.Future[Reply]:
    """Send at once, or with the requests that follow. Cancelling the future aborts the gateway's handler."""
    global _held_bytes
    request_id = _next_request()
    future = _ReplyFuture()
    future.request_id = request_id
    future.held_bytes = _post(request_id, method, params, body, more_follow) + _limits["overheadBytes"]
    _held_bytes += future.held_bytes
    _awaited[request_id] = future
    return future


def notify(method: str, params: dict[str, Any], body: bytes = b"") -> None:
    _post(_UNNUMBERED_ID, method, params, body)


def receive(until: float | None = None, *, is_idle: bool = True) -> None:
    """Block for one frame, which may be the alarm for `until` on the monotonic clock.

    The gateway sends a probe to learn when the script has sent all that it can. It is answered
    only in a wait that `is_idle`.
    """
    global _alarm_at, _was_probed
    if _was_probed and is_idle:
        _was_probed = False
        notify("sandbox.idle", {})
    if until is not None and (_alarm_at is None or until < _alarm_at):
        notify("sandbox.alarm", {"ms": min(max(until - time.monotonic(), 0), 3600) * 1000})
        _alarm_at = until
    frame_id, header, body = frame = _read()
    if frame_id in _blocked:
        _blocked[frame_id] = frame
    elif "probe" in header:
        _was_probed = True
    elif frame_id == _UNNUMBERED_ID:
        _alarm_at = None
    elif frame_id == _INTERRUPT_ID:
        raise Stopped
    elif (future := _take_awaited(frame_id)) is not None and not future.done():
        if "error" in header:
            future.set_exception(GatewayError(**header["error"]))
        else:
            future.set_result(Reply(header.get("result"), body))


def next_run(end: dict[str, Any] | None, when_idle: Callable[[], None], idle_ms: int) -> dict[str, Any]:
    """Report how the last run ended, if there was one, and block until there is another."""
    global _alarm_at, _held_bytes, _was_probed
    _awaited.clear()
    _alarm_at, _held_bytes, _was_probed = None, 0, False
    request_id = next(_request_ids)
    _post(request_id, "sandbox.next", {"end": end} if end else {})
    if idle_ms:
        notify("sandbox.alarm", {"ms": idle_ms})
    else:
        when_idle()
    # Any other frame belongs to the run that has ended, even if it is an interrupt.
    while (frame := _read())[0] != request_id:
        if idle_ms and frame[0] == _UNNUMBERED_ID:
            when_idle()
    return frame[1]["result"]


def _next_request() -> int:
    if not accepts_requests:
        raise asyncio.CancelledError
    # A huge `gather` waits here for replies, well before the gateway would take it for a flood.
    while _awaited and _held_bytes > _limits["heldBytes"] // 4:
        receive()
    return next(_request_ids)


def _take_awaited(request_id: int) -> _ReplyFuture | None:
    global _held_bytes
    if (future := _awaited.pop(request_id, None)) is not None:
        _held_bytes -= future.held_bytes
    return future


def _post(
    frame_id: int, method: str, params: dict[str, Any], body: bytes = b"", more_follow: bool = False
) -> int:
    header = _encode({"method": method, "params": params}).encode()
    max_header_bytes, max_body_bytes = _limits["headerBytes"], _limits["bodyBytes"]
    if len(header) > max_header_bytes or len(body) > max_body_bytes:
        raise GatewayError("limit", _TOO_LARGE.format(max_header_bytes >> 20, max_body_bytes >> 20))
    frame = _PREFIX.pack(frame_id, len(header), len(body)) + header + body
    _unsent.append(frame)
    if not more_follow or len(_unsent) >= _BATCH_FRAMES:
        _flush()
    return len(frame)


def _flush() -> None:
    frames = b"".join(_unsent)
    _unsent.clear()
    os.write(_descriptor, frames)


def _read() -> _Frame:
    if _unsent:
        _flush()
    start = os.pread(_descriptor, _FIRST_READ_BYTES, 0)
    frame_id, header_bytes, body_bytes = _PREFIX.unpack_from(start)
    body_at = _PREFIX.size + header_bytes
    if body_at + body_bytes <= len(start):
        header, body = start[_PREFIX.size : body_at], start[body_at:]
    else:
        header = os.pread(_descriptor, header_bytes, _PREFIX.size)
        body = os.pread(_descriptor, body_bytes, body_at)
    return frame_id, _decode(header.decode())[0], body
