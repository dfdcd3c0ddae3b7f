"""Reach the gateway from a script. Each server is a global, and each of its tools a function."""

from builtins import list  # A host function may hide it.
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from typing import Any, Literal

from . import _types

class Error(Exception):
    """Any failure that comes from codemode. `server` and `tool` are set where a call failed."""

    code: str
    message: str
    server: str | None
    tool: str | None

class ToolError(Error):
    """The tool ran and said no."""

    text: str
    data: Any
    status: int | None

class ValidationError(Error):
    """The call does not fit the tool, and was never sent."""

class UnknownNameError(ValidationError, AttributeError, LookupError):
    """There is no such server or tool, or the name fits several."""

class PolicyError(Error):
    """Policy or the user refused the call, and it was never sent."""

class UpstreamError(Error):
    """The connection to the server failed."""

    may_have_run: bool

class LimitError(Error):
    """A limit was reached. `setting` names it."""

    setting: str | None

class _Hit(_types.Record):
    name: str
    server: str
    tool: str
    signature: str
    summary: str
    description: str
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...

class _Hits(list[_Hit], _types.Pending[_Hits]):
    note: str | None

class _Text(str, _types.Pending[str]): ...

class _Call(_types.Record):
    id: Any
    run: str
    server: str
    tool: str
    name: str
    arguments: Any
    state: Literal["sent", "done", "failed", "unknown", "replayed"]
    error: Any
    result: Any
    content: list[Any]
    headers: Any

class _Pages(_types.Pending[list[Any]]):
    def __iter__(self) -> Iterator[Any]: ...
    def __aiter__(self) -> AsyncIterator[Any]: ...

class _Servers(Mapping[str, Any]):
    def __call__(self) -> list[str]: ...

servers: _Servers
"""Every server, by its exact name."""

calls: list[_Call]
"""The session's recent calls."""

output: str
"""All that the previous run printed."""

def search(query: str = "", server: str | _types.Server | None = None, limit: int | None = None) -> _Hits:
    """Finds tools by what they do, on every server or on one."""

def describe(*targets: object) -> _Text:
    """The signature, docs and result shape of a tool, or the tools of a server."""

def paginate(tool: object, /, *args: Any, items_key: str | None = None, ignore_total: bool = False, **kwargs: Any) -> _Pages:
    """Every item of a list that a tool gives page by page."""

def save(name: str, function: object, description: str | None = None) -> _Text:
    """Keeps a function, to be called later as `scripts.<name>(...)`."""

def show(*pictures: object) -> Any:
    """Puts images in the reply."""

def host_path(path: object = ".") -> _Text:
    """Where a local server finds a file of the workspace or of a mount."""

def log(*message: object, level: Literal["debug", "info", "warning", "error"] = "info") -> Any:
    """Tells the host something while the script is still running."""

def submit_result(summary: str, changed_files: Iterable[object] = ()) -> Any:
    """Records what the script changed, for `codemode changes` to show."""

def ask_llm(prompt: object, context: object = "") -> Any:
    """Asks the model that the "llm" setting names."""

def acknowledge(call_id: int) -> Any:
    """Tells a retry that the script has taken account of an earlier write, whose id is in `calls`."""
