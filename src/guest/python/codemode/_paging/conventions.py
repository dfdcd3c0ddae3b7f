"""The common ways to ask for a next page.

A list ends only on a clear sign: a link or cursor that says so, an empty page, or a total that is reached.
A short page is no such sign, since servers cap the size that was asked for.
"""

import json
import re
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from .page import Lost, plain, split

type Step = dict[str, Any] | Literal["link"] | None

_MORE = ("hasnextpage", "hasmore", "hasnext", "more", "morepages", "hasmoreresults", "istruncated")
_LAST = ("islast", "islastpage", "endofstream")
_NEXT = (
    *("nextcursor", "endcursor", "nextpagetoken", "nexttoken", "nextpagecursor", "nextcontinuationtoken"),
    *("continuationtoken", "nextmarker", "nextafter", "aftercursor", "nextoffset", "nextpage", "next"),
    *("nexturl", "nexthref", "nextlink", "odatanextlink", "nextpageurl", "nextpageuri", "cursor", "after"),
)
_CURSORS = (
    *("cursor", "after", "startcursor", "pagetoken", "nexttoken", "nextpagetoken", "nextcursor"),
    *("pagecursor", "continuationtoken", "paginationtoken", "marker", "pageafter"),
)
_PAGES = ("page", "pagenumber", "pagenum", "pageno", "pageindex")
_OFFSETS = ("offset", "skip", "startat", "startindex", "start", "pageoffset")
_TOTALS = ("totalcount", "total", "totalresults", "totalitems", "totalsize", "totalelements", "odatacount")
_SIZES = ("limit", "first", "perpage", "pagesize", "maxresults")
_SUSPECT = re.compile("next|cursor|token|more|truncated|continu|incomplete")
# A filtered scan may give some empty pages. This many in a row suggest a cursor that never ends.
_MAX_EMPTY_PAGES = 100


class Pager:
    def __init__(
        self, parameters: list[dict[str, Any]], kwargs: dict[str, Any], items_key: str | None
    ) -> None:
        self._parameters = {plain(parameter["key"]): parameter for parameter in parameters}
        self._kwargs = kwargs
        self._items_key = items_key
        self.seen = 0
        # How many items the latest page says that the list has.
        self.total: int | None = None
        self._empty_pages = 0
        self._pages: set[int] = set()
        self._steps: set[str] = set()
        self._follows_pointers = False
        self._is_wrapped = False
        # Set while page 1 is asked for only to learn whether the API counts from 0.
        self._is_probing = False

    def read(self, page: Any, paging: str | None, headers: dict[str, str]) -> tuple[list[Any], Step]:
        """A page's items, and the arguments for the next one."""
        items, facts = split(page, self._items_key)
        if not any(key in facts for key in _NEXT):
            facts |= {_fact_name(header): value for header, value in headers.items()}
        self._is_wrapped = isinstance(page, dict)
        digest = hash(repr([item.get("id", item) if hasattr(item, "get") else item for item in items]))
        is_repeat = bool(items) and digest in self._pages
        was_probing, self._is_probing = self._is_probing, False
        self.total = next((facts[key] for key in _TOTALS if type(facts.get(key)) is int), None)
        if is_repeat and not was_probing:
            # Asked for a page past the end, some APIs give the last one again.
            if self.seen == self.total and self.seen > len(items):
                return [], None
            raise Lost("it gave the same page twice")
        self._pages.add(digest)
        self.seen += 0 if is_repeat else len(items)
        self._empty_pages = 0 if items else self._empty_pages + 1
        step = self._step(items, facts, paging)
        if step and self._empty_pages == _MAX_EMPTY_PAGES:
            raise Lost(f"it gave {_MAX_EMPTY_PAGES} empty pages in a row, and still points to more")
        if isinstance(step, dict):
            if (text := json.dumps(step, sort_keys=True)) in self._steps:
                raise Lost("it points to a page that has been read already")
            self._steps.add(text)
            self._kwargs = step
        return [] if is_repeat else items, step

    def _step(self, items: list[Any], facts: dict[str, Any], paging: str | None) -> Step:
        if paging == "elsewhere":
            raise Lost("its link to the next page leads to another server")
        if paging == "more":
            self._follows_pointers = True
            return "link"
        if self._kwargs.get("last") and "hasnextpage" in facts:
            raise Lost("it reads a connection only from the start, so give first= in place of last=")
        flags = [facts[key] for key in _MORE if isinstance(facts.get(key), bool)]
        flags += [not facts[key] for key in _LAST if isinstance(facts.get(key), bool)]
        has_more = flags[0] if flags else None
        if has_more is False or (paging == "last" and not has_more):
            return None
        if step := self._pointed(facts):
            # Some APIs hand out a cursor even with the empty page at the end.
            return None if not items and not has_more and step == self._kwargs else step
        is_short = has_more or (self.total is not None and self.seen < self.total)
        # A cursor that is empty, or is left out after earlier pages had one, marks the last page.
        pointers = [facts[key] for key in _NEXT if key in facts and key.startswith("next")]
        is_marked = not any(pointers) if pointers else self._follows_pointers
        if not has_more and (is_marked or not items):
            return None
        if step := self._counted(items, facts):
            return step
        if is_short:
            raise Lost("a page says that there is more, but not how to ask for it")
        if odd := [key for key, value in facts.items() if value and _SUSPECT.search(key)]:
            raise Lost(f"a page has {odd[0]!r}, which fits none of its parameters")
        if self.total is not None or paging == "unlinked" or self._lacks_cursor(items, facts):
            return None
        raise Lost("neither its answer nor its parameters say whether there is more")

    def _lacks_cursor(self, items: list[Any], facts: dict[str, Any]) -> bool:
        """A tool that takes a cursor leaves it out of its last page. A bare list has no place for one."""
        name = self._find(_CURSORS)
        sizes = [self._current(size, facts.get(size)) for size in _SIZES]
        # These two often take the last item's id, and then no page has a cursor.
        if name in ("after", "marker") and len(items) in sizes:
            return False
        return name is not None and self._is_wrapped

    def _pointed(self, facts: dict[str, Any]) -> dict[str, Any] | None:
        """The step that a cursor or a link in the page names."""
        # Beside a key that says "next", a plain "cursor" is that of this page.
        keys = [key for key in _NEXT if key in facts and ("next" in key or key == "endcursor")] or _NEXT
        key = next((key for key in keys if type(facts.get(key)) in (str, int) and facts[key]), None)
        if key is None:
            return None
        value = facts[key]
        self._follows_pointers = True
        if isinstance(value, str) and re.match(r"https?://|/[^?]*\?|\?", value):
            return self._from_link(value)
        name = self._find((key, key.removeprefix("next"), *_CURSORS))
        name = name or (self._find(_PAGES) if key == "nextpage" else None)
        if name is None:
            raise Lost(f"a page has {key!r}, which fits none of its parameters")
        return self._with({name: value})

    def _from_link(self, link: str) -> dict[str, Any]:
        """The link's query becomes the tool's own arguments, so policy judges them as in any call."""
        given: dict[str, Any] = {plain(key): value for key, value in self._kwargs.items()}
        changes: dict[str, Any] = {}
        query = parse_qsl(urlsplit(link).query)
        for key, text in query:
            name = plain(key)
            # The gateway adds a key itself, and a link's text cannot stand for a list or a dict.
            if text == "***" or isinstance(given.get(name), list | dict):
                continue
            if name not in self._parameters:
                raise Lost(f"its link to the next page has {key!r}, which is none of its parameters")
            if name not in given or text not in (given[name], json.dumps(given[name])):
                changes[name] = text
        if not query:
            raise Lost("its link to the next page has no query")
        return self._with(changes)

    def _counted(self, items: list[Any], facts: dict[str, Any]) -> dict[str, Any] | None:
        """The step by the last item's id, by a page's number or by an offset."""
        if items and self._find(("startingafter",)) and "id" in items[-1]:
            return self._with({"startingafter": items[-1]["id"]})
        if name := self._find(_PAGES):
            echoes = [facts[key] for key in (*_PAGES, "currentpage") if type(facts.get(key)) is int]
            current = self._current(name, echoes[0] if echoes else None)
            self._is_probing = current is None
            return self._with({name: 1 if current is None else int(current) + 1})
        name = self._find(_OFFSETS)
        # A parameter named "start" may as well be a date.
        if name and items and (self._parameters[name]["isNumber"] or name in ("offset", "skip")):
            # Where items are counted from 1, as in SCIM, the first page says so.
            start = 1 if facts.get(name) == 1 and len(items) > 1 else None
            return self._with({name: int(self._current(name, start) or 0) + len(items)})
        return None

    def _current(self, name: str, echo: int | None) -> Any:
        given = [value for key, value in self._kwargs.items() if plain(key) == name]
        default = self._parameters.get(name, {}).get("default")
        return next((value for value in (*given, echo, default) if value is not None), None)

    def _find(self, names: tuple[str, ...]) -> str | None:
        return next((name for name in names if name in self._parameters), None)

    def _with(self, changes: dict[str, Any]) -> dict[str, Any]:
        kwargs = {key: value for key, value in self._kwargs.items() if plain(key) not in changes}
        for name, value in changes.items():
            parameter = self._parameters[name]
            if not parameter["isText"] and isinstance(value, str) and re.fullmatch(r"\d+|true|false", value):
                value = json.loads(value)
            elif parameter["isText"] and not parameter["isNumber"]:
                value = str(value)
            kwargs[parameter["key"]] = value
        return kwargs


def _fact_name(header: str) -> str:
    """X-Next-Cursor says what "next_cursor" says in a body."""
    name = plain(header)
    return max((key for key in _NEXT if name.endswith(key)), key=len, default=name)
