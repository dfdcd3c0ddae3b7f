"""Reach the gateway from a script."""

from typing import Any

from . import _errors, _host, _journal, _manual, _proxies
from ._discovery import describe, search
from ._errors import (
    Error,
    LimitError,
    PolicyError,
    ToolError,
    UnknownNameError,
    UpstreamError,
    ValidationError,
)
from ._host import host_path, log, submit_result
from ._images import show
from ._journal import acknowledge
from ._paging import paginate
from ._plans import texts as _texts
from ._proxies import servers
from ._saved.saving import save

__all__ = [
    "Error",
    "LimitError",
    "PolicyError",
    "ToolError",
    "UnknownNameError",
    "UpstreamError",
    "ValidationError",
    "acknowledge",
    "ask_llm",
    "describe",
    "host_path",
    "log",
    "paginate",
    "save",
    "search",
    "servers",
    "show",
    "submit_result",
]

__doc__ = _manual.overview()
ask_llm = _host.AskLlm()


def __getattr__(name: str) -> Any:
    if name == "calls":
        return _journal.calls()
    if name == "output":
        _texts.print_waiting()
        return _errors.ask("run.printed", {}).body.decode(errors="replace")
    if name in _proxies.by_global:
        return _proxies.by_global[name]
    raise AttributeError(f"codemode has no attribute {name!r}", name=name)


def __dir__() -> list[str]:
    return [*__all__, "calls", "output"]
