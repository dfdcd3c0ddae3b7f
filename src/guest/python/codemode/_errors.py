"""The exceptions that a script can catch, and how the gateway's errors become them."""

import builtins
import errno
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


def limit_error(setting: str, what: str) -> LimitError:
    error = LimitError(f'{what} (the "{setting}" setting).')
    error.setting = setting
    return error


def from_gateway(cause: _pipe.GatewayError, server: str | None = None, tool: str | None = None) -> Exception:
    details = cause.details
    if cause.code == "os":
        return OSError(getattr(errno, details.get("errno", ""), errno.EIO), cause.message)
    if cause.code == "host":
        return _builtin_named(details.get("type", ""), cause.message)
    error = _BY_CODE.get(cause.code, Error)(cause.message)
    error.code = cause.code
    error.server = details.get("server", server)
    error.tool = details.get("tool", tool)
    if isinstance(error, ToolError):
        error._data, error.status = details.get("data"), details.get("status")
    if isinstance(error, UpstreamError):
        error.may_have_run = bool(details.get("mayHaveRun"))
    if isinstance(error, ValidationError):
        error._has_dict_for_text = bool(details.get("hasDictForText"))
    if isinstance(error, LimitError):
        error.setting = details.get("setting")
    return error


def ask(method: str, params: dict[str, Any]) -> _pipe.Reply:
    """A blocking request that fails with an exception meant for scripts."""
    try:
        return _pipe.request(method, params)
    except _pipe.GatewayError as cause:
        raise from_gateway(cause) from None


def _builtin_named(name: str, message: str) -> Exception:
    kind = getattr(builtins, name, None)
    # StopIteration and StopAsyncIteration would silently end the loop that the call stands in.
    if isinstance(kind, type) and issubclass(kind, Exception) and not name.startswith("Stop"):
        try:
            return kind(message)
        except TypeError:  # UnicodeDecodeError and a few more need other arguments.
            pass
    return RuntimeError(message)
