"""Finding tools, and reading about them."""

import sys
from typing import Any

from . import _errors, _manual, _proxies
from ._results import AttrDict


class Hit(AttrDict):
    """A tool that a search found: `name`, `server`, `tool`, `signature` and `summary`. It can be called."""

    __slots__ = ()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._target(*args, **kwargs)

    @property
    def _target(self) -> Any:
        if self["name"] == f"codemode.{self['tool']}":
            return getattr(sys.modules["codemode"], self["tool"])
        return _proxies.servers[self["server"]][self["tool"]]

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
    if server is None and (helpers := [_helper_hit(entry) for entry in _manual.matching(query)]):
        # They come after the tools, so that a script which calls the best hit still gets a tool.
        room = limit or len(hits) + len(helpers)
        del hits[max(room - len(helpers), 1) :]
        hits.extend(helpers[: room - len(hits)])
    return hits


def _helper_hit(entry: _manual.Entry) -> Hit:
    name, signature = f"codemode.{entry.name}", f"codemode.{entry.signature}"
    return Hit(name=name, server="codemode", tool=entry.name, signature=signature, summary=entry.summary)


def describe(*targets: object) -> str:
    """The signature, docs and result shape of a tool, or the tools of a server. Takes names or objects."""
    return "\n\n".join(map(_describe, targets or _proxies.servers.values()))


def _describe(target: Any) -> str:
    if isinstance(target, _proxies.Server | _proxies.Tool):
        return target.__doc__
    if entry := _helper_entry(target):
        return _manual.text_of(entry)
    if isinstance(target, Hit):
        return target._target.__doc__
    if target is sys.modules["codemode"] or (isinstance(target, str) and target.strip() == "codemode"):
        return _manual.overview()
    if isinstance(target, list | tuple):
        return "\n\n".join(map(_describe, target))  # pyright: ignore[reportUnknownArgumentType]
    try:
        return _errors.ask("catalog.describe", {"name": str(target)}).result
    except _errors.UnknownNameError:
        # A tool has the first claim on a bare name such as "search".
        if entry := _manual.entry_for(f"codemode.{target}"):
            return _manual.text_of(entry)
        raise


def _helper_entry(target: object) -> _manual.Entry | None:
    """The manual's entry, if `target` is one of codemode's own helpers, its name or its hit."""
    if isinstance(target, Hit):
        return _manual.entry_for(target["name"]) if target["server"] == "codemode" else None
    if isinstance(target, str):
        return _manual.entry_for(target)
    members = vars(sys.modules["codemode"]).items()
    return next((_manual.entry_for(f"codemode.{name}") for name, member in members if member is target), None)


def show_help(target: object = None) -> None:
    """`help()`, which also knows servers and tools, and never waits for input."""
    names_tool = isinstance(target, str) and target.partition(".")[0] in _proxies.by_global
    if target is None or target is sys.modules["codemode"]:
        print(_manual.overview())
    elif names_tool or _helper_entry(target) or isinstance(target, _proxies.Server | _proxies.Tool | Hit):
        print(describe(target))
    else:
        import pydoc

        print(pydoc.plain(pydoc.render_doc(target)))  # pyright: ignore[reportArgumentType]
