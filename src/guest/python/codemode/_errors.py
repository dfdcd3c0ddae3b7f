"""The exceptions that a script can catch, and how the gateway's errors become them."""

import builtins
import errno
from contextlib import suppress
from typing import Any

from . import _pipe


class Error(Exception):
    """Any failure that comes from codemode. `server` and `tool` are set where a call failed."""

    code = "script"
    server: str | None = None
    tool: str | None = None

    @property
    def message(self) -> str:
        return str(self)


class ToolError(Error):
    """The tool ran and said no. `data` is its structured answer, and `status` an API's HTTP status."""

    code = "tool"
    status: int | None = None
    _data: Any = None

    @property
    def data(self) -> Any:
        from ._results import with_attributes  # That module imports this one.

        return with_attributes(self._data)

    @property
    def text(self) -> str:
        """The tool's own words."""
        return self.message.removeprefix(f"{self.server}.{self.tool}: ")


class ValidationError(Error):
    """The call does not fit the tool, and was never sent."""

    code = "validation"
    _has_dict_for_text = False


class UnknownNameError(ValidationError, AttributeError, LookupError):
    """There is no such server or tool, or the name fits several."""

    code = "name"


class PolicyError(Error):
    """Policy or the user refused the call, and it was never sent."""

    code = "policy"


class UpstreamError(Error):
    """The connection to the server failed. `may_have_run` says whether the call may have taken effect."""

    code = "upstream"
    may_have_run = False


class LimitError(Error):
    """A limit was reached. `setting` names it."""

    code = "limit"
    setting: str | None = None


_BY_CODE: dict[str, type[Error]] = {
    kind.code: kind
    for kind in (ToolError, ValidationError, UnknownNameError, PolicyError, UpstreamError, LimitError)
}
# The gateway's details whose attribute has another name.
_ATTRIBUTES = {"data": "_data", "mayHaveRun": "may_have_run", "hasDictForText": "_has_dict_for_text"}


def limit_error(setting: str, what: str) -> LimitError:
    error = LimitError(f'{what} (the "{setting}" setting).')
    error.setting = setting
    return error


def ask(method: str, params: dict[str, Any]) -> _pipe.Reply:
    """A blocking request that fails with an exception meant for scripts."""
    try:
        return _pipe.request(method, params)
    except _pipe.GatewayError as cause:
        raise _from_gateway(cause, params) from None


async def ask_later(method: str, params: dict[str, Any], *, more_follow: bool = False) -> _pipe.Reply:
    try:
        return await _pipe.request_later(method, params, more_follow=more_follow)
    except _pipe.GatewayError as cause:
        raise _from_gateway(cause, params) from None


def _from_gateway(cause: _pipe.GatewayError, params: dict[str, Any]) -> Exception:
    if cause.code == "os":
        return OSError(getattr(errno, cause.details.get("errno", ""), errno.EIO), cause.message)
    if cause.code == "host":
        kind = getattr(builtins, name := cause.details.get("type", ""), None)
        # StopIteration and StopAsyncIteration would silently end the loop that the call stands in.
        if isinstance(kind, type) and issubclass(kind, Exception) and not name.startswith("Stop"):
            with suppress(TypeError):  # UnicodeDecodeError and a few more need other arguments.
                return kind(cause.message)
        return RuntimeError(cause.message)
    error = _BY_CODE.get(cause.code, Error)(cause.message)
    error.code, error.server, error.tool = cause.code, params.get("server"), params.get("tool")
    for detail in ("server", "tool", "status", "setting", *_ATTRIBUTES):
        if detail in cause.details and hasattr(error, attribute := _ATTRIBUTES.get(detail, detail)):
            setattr(error, attribute, cause.details[detail])
    return error
