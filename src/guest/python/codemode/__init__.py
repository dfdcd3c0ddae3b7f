"""Reach the gateway from a script. Each server is a global, and each of its tools a function.

search(query, server=None, limit=None)   find tools; the hits print as signatures
describe(name)                           a tool's signature, docs and result shape, or a server's tools
paginate(tool, **arguments)              every item of a list that comes in pages; use `async for`
save(name, function)                     keep a function, to be called later as scripts.<name>(...)
servers["exact name"]                    every server
calls                                    recent calls, each with .state, .result and .content
acknowledge(call_id)                     let a retry go on past an earlier write
output                                   all that the previous run printed
show(image)                              put an image in the reply
host_path(path)                          where a local server finds a file of the workspace or a mount
log(message, level="info")               tell the host while the script runs
submit_result(summary, changed_files)    record a summary for `codemode changes`
ask_llm(prompt, context="")              ask the gateway's own model
Error                                    ToolError, ValidationError, PolicyError, UpstreamError, LimitError
"""

from typing import Any

from . import _errors, _host, _journal, _proxies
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

ask_llm = _host.AskLlm()


def __getattr__(name: str) -> Any:
    if name == "calls":
        return _journal.calls()
    if name == "output":
        return _errors.ask("run.printed", {}).body.decode(errors="replace")
    if name in _proxies.by_global:
        return _proxies.by_global[name]
    raise AttributeError(f"codemode has no attribute {name!r}", name=name)


def __dir__() -> list[str]:
    return [*__all__, "calls", "output"]
