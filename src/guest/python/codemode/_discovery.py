"""Finding tools, and reading about them."""

import sys
from typing import Any

from . import _errors, _proxies
from ._results import AttrDict


class Hit(AttrDict):
    """A tool that a search found: `name`, `server`, `tool`, `signature` and `summary`. It can be called."""

    __slots__ = ()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return _proxies.servers[self["server"]][self["tool"]](*args, **kwargs)

    @property
    def description(self) -> str:
        return self["summary"]

    def __missing__(self, key: str) -> Any:
        return self.description if key == "description" else super().__missing__(key)

    def __repr__(self) -> str:
        return f"{self['signature']}  # {self['summary']}" if self["summary"] else self["signature"]


class Hits(list[Hit]):
    """The best hit comes first. They print one to a line."""

    note: str | None = None

    def __repr__(self) -> str:
        return "\n".join(filter(None, [*map(repr, self), self.note])) or "No tool matches."


def search(query: str = "", server: "str | _proxies.Server | None" = None, limit: int | None = None) -> Hits:
    """Finds tools by what they do, on every server or on one."""
    if isinstance(server, _proxies.Server):
        server = server.__server__
    found = _errors.ask("catalog.search", {"query": query, "server": server, "limit": limit}).result
    hits = Hits(map(Hit, found["hits"]))
    hits.note = found.get("note")
    return hits


def describe(*targets: object) -> str:
    """The signature, docs and result shape of a tool, or the tools of a server. Takes names or objects."""
    return "\n\n".join(map(_describe, targets or _proxies.servers.values()))


def _describe(target: Any) -> str:
    if isinstance(target, _proxies.Server | _proxies.Tool):
        return target.__doc__
    if isinstance(target, Hit):
        return _proxies.servers[target["server"]][target["tool"]].__doc__
    if isinstance(target, list | tuple):
        return "\n\n".join(map(_describe, target))  # pyright: ignore[reportUnknownArgumentType]
    return _errors.ask("catalog.describe", {"name": str(target)}).result


def show_help(target: object = None) -> None:
    """`help()`, which also knows servers and tools, and never waits for input."""
    names_tool = isinstance(target, str) and target.partition(".")[0] in _proxies.by_global
    if names_tool or isinstance(target, _proxies.Server | _proxies.Tool | Hit):
        print(describe(target))
    elif target is None or target is sys.modules["codemode"]:
        print(sys.modules["codemode"].__doc__)
    else:
        import pydoc

        print(pydoc.plain(pydoc.render_doc(target)))  # pyright: ignore[reportArgumentType]
