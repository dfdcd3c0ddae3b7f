"""A tool's parameters by their plain names, and the arguments for its next page."""

import json
import re
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

from .page import Lost, plain

# As `KEY_MARK` in sources/api/keys.ts.
_KEY_MARK = "***MaskedByCodemode***"
_CURSORS = (
    *("cursor", "after", "startcursor", "pagetoken", "nexttoken", "nextpagetoken", "nextcursor"),
    *("pagecursor", "continuationtoken", "paginationtoken", "marker", "pageafter", "continue"),
    *("continuation", "skiptoken", "bookmark", "scrollid", "afterid", "aftercursor"),
)
PAGES = ("page", "pagenumber", "pagenum", "pageno", "pageindex", "pageidx")
_OFFSETS = ("offset", "skip", "startat", "startindex", "start", "pageoffset")


class Parameters:
    def __init__(self, kwargs: dict[str, Any]) -> None:
        # The arguments that the script gave, and those of the latest page.
        self.given = self.kwargs = kwargs
        self._by_name: dict[str, dict[str, Any]] = {}
        self._takes_extra_query = False
        # The keys that the tool declares for its result.
        self.result_keys: list[str] = []

    def learn(self, described: dict[str, Any]) -> None:
        """Takes the gateway's answer to `pages.parameters`."""
        self._takes_extra_query = described["takesExtraQuery"]
        self.result_keys = [plain(key) for key in described["resultKeys"]]
        for parameter in described["list"]:
            *holders, key = path = parameter["path"]
            # The field "after" of a dict named "page" is `page[after]` in a link.
            name = plain("".join(path) if holders == ["page"] else key)
            is_given = _value_at(self.given, path) is not None
            if name not in self._by_name or is_given:
                self._by_name[name] = parameter

    @property
    def cursor(self) -> str | None:
        return self.find(_CURSORS)

    @property
    def page(self) -> str | None:
        return self.find(PAGES)

    @property
    def offset(self) -> str | None:
        # Beside "max", "first" is where a page starts. In GraphQL it is the size of a page.
        if self.find(("first",)) and self.find(("max",)):
            return "first"
        name = self.find(_OFFSETS)
        # A parameter named "start" may as well be a date.
        return name if name and (self._by_name[name]["isNumber"] or name in ("offset", "skip")) else None

    def find(self, names: tuple[str, ...]) -> str | None:
        """The first of these that takes a text or a number."""
        known = (name for name in names if name in self._by_name)
        return next((n for n in known if self._by_name[n]["isText"] or self._by_name[n]["isNumber"]), None)

    def starts_midway(self) -> bool:
        """Whether the script has asked to leave the first items out."""
        cursors = [self.cursor, self.find(("startingafter",))]
        if any(name and self._value(self.given, name) for name in cursors):
            return True
        starts = {self.page: ("0", "1"), self.offset: ("0", "1") if self.offset == "startindex" else ("0",)}
        return any(name and str(self._value(self.given, name) or 0) not in at for name, at in starts.items())

    def current(self, name: str, echo: Any = None) -> Any:
        """The latest page's value for a parameter. `echo` is what that page says of it."""
        default = self._by_name.get(name, {}).get("default")
        values = (self._value(self.kwargs, name), echo, default)
        return next((value for value in values if value is not None), None)

    def changed(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The latest page's arguments, with these values in the types of their parameters."""
        kwargs = self.kwargs
        for name, value in changes.items():
            parameter = self._by_name[name]
            if not parameter["isText"] and isinstance(value, str) and re.fullmatch(r"\d+|true|false", value):
                value = json.loads(value)
            elif parameter["isText"] and not parameter["isNumber"]:
                value = str(value)
            kwargs = _with_value(kwargs, parameter["path"], value)
        return kwargs

    def from_link(self, link: str) -> dict[str, Any]:
        """The link's query becomes the tool's own arguments, so policy judges them as in any call."""
        query = parse_qsl(urlsplit(link).query)
        if not query:
            raise Lost("its link to the next page has no query")
        changes: dict[str, Any] = {}
        undeclared: dict[str, list[str]] = {}
        for key, text in query:
            name = plain(key)
            current = self._value(self.kwargs, name)
            # The gateway adds a key itself, and a link's text cannot stand for a list or a dict.
            if text == _KEY_MARK or isinstance(current, list | dict):
                continue
            if name not in self._by_name:
                undeclared.setdefault(key, []).append(text)
            elif current is None or text not in (current, json.dumps(current, default=repr)):
                changes[name] = text
        if not undeclared:
            return self.changed(changes)
        if not self._takes_extra_query:
            key = next(iter(undeclared))
            raise Lost(f"its link to the next page has {key!r}, which is none of its parameters")
        extras = {key: texts if len(texts) > 1 else texts[0] for key, texts in undeclared.items()}
        return self.changed(changes) | {"extra_query": (self.given.get("extra_query") or {}) | extras}

    def _value(self, kwargs: dict[str, Any], name: str) -> Any:
        return _value_at(kwargs, self._by_name[name]["path"] if name in self._by_name else [name])


def _value_at(value: Any, path: list[str]) -> Any:
    """A script may spell a key in its own way, as page_size for pageSize."""
    for key in path:
        fields = cast("dict[str, Any]", value) if isinstance(value, dict) else {}
        value = next((item for name, item in fields.items() if plain(name) == plain(key)), None)
    return value


def _with_value(fields: dict[str, Any], path: list[str], value: Any) -> dict[str, Any]:
    key, *rest = path
    if rest:
        value = _with_value(_value_at(fields, [key]) or {}, rest, value)
    return {name: item for name, item in fields.items() if plain(name) != plain(key)} | {key: value}
