"""The common ways in which a page points to the next one, or says that it is the last.

A short page is no sign of the end, since servers cap the size that was asked for.
"""

import re
from typing import Any, Literal

from .page import Lost, Page, plain
from .parameters import PAGES, Parameters

# The arguments for the next page, or the gateway's link to it, or None at the end.
type Step = dict[str, Any] | Literal["link"] | None

_MORE = (
    *("hasnextpage", "hasmore", "hasnext", "more", "morepages", "hasmoreresults", "istruncated"),
    "truncated",
)
_LAST = ("islast", "islastpage", "endofstream")
_NEXT = (
    *("nextcursor", "endcursor", "nextpagetoken", "nexttoken", "nextpagecursor", "nextcontinuationtoken"),
    *("continuationtoken", "nextmarker", "nextafter", "aftercursor", "nextoffset", "nextpage", "next"),
    *("nexturl", "nexthref", "nextlink", "odatanextlink", "nextpageurl", "nextpageuri", "continue"),
    *("cursor", "after"),
)
_PAGE_COUNTS = ("totalpages", "pages", "lastpage")
LINK = re.compile(r"https?://|/[^?]*\?|\?")


def add_headers(page: Page, headers: dict[str, str]) -> None:
    """X-Next-Cursor says what "next_cursor" says in a body. Where both speak, the body holds."""
    has_pointer = any(key in page.facts for key in _NEXT)
    for header, value in headers.items():
        name = plain(header)
        if "total" in name:
            page.facts.setdefault("totalcount", value)
        elif not has_pointer:
            page.facts[max((key for key in _NEXT if name.endswith(key)), key=len, default=name)] = value


def says_more(page: Page) -> bool | None:
    """What a flag such as `has_more` says, if the page has one."""
    flags = [page.facts[key] for key in _MORE if isinstance(page.facts.get(key), bool)]
    flags += [not page.facts[key] for key in _LAST if isinstance(page.facts.get(key), bool)]
    return flags[0] if flags else None


def pointers_in(page: Page) -> list[Any]:
    """The values of keys such as `next_cursor`. The last page has them empty."""
    return [page.facts[key] for key in _NEXT if key in page.facts and key.startswith(("next", "continu"))]


def leaves_pointer_out(page: Page, parameters: Parameters) -> bool:
    """Whether the page lacks a pointer whose place is known, from the tool's schema or from OData."""
    declared = [key for key in parameters.result_keys if key in _NEXT and "next" in key]
    is_known = bool(declared) or "odatacontext" in page.facts
    return is_known and not any(value for key, value in page.facts.items() if "next" in key)


def pointed(page: Page, parameters: Parameters) -> dict[str, Any] | None:
    """The step that a cursor or a link in the page names."""
    facts = page.facts
    # Beside a key that says "next", a plain "cursor" is that of this page.
    keys = [key for key in _NEXT if key in facts and ("next" in key or key == "endcursor")] or _NEXT
    key = next((key for key in keys if type(facts.get(key)) in (str, int) and facts[key]), None)
    if key is None:
        # An "offset" that is no number is a cursor.
        offset = facts.get("offset")
        is_cursor = isinstance(offset, str) and offset and not offset.isdecimal()
        return parameters.changed({"offset": offset}) if is_cursor and parameters.offset == "offset" else None
    value = facts[key]
    if isinstance(value, str) and LINK.match(value):
        return parameters.from_link(value)
    name = parameters.find((key, key.removeprefix("next"))) or parameters.cursor
    name = name or (parameters.page if key == "nextpage" else _counter_for(value, page, parameters))
    if name is None:
        raise Lost(f"a page has {key!r}, which fits none of its parameters")
    return parameters.changed({name: value})


def _counter_for(value: str | int, page: Page, parameters: Parameters) -> str | None:
    """A plain "next" may be a page's number or an offset. It is taken for one only if the count agrees."""
    if parameters.page:
        number = page_number(page, parameters)
        if value in ((1, 2) if number is None else (number + 1,)):
            return parameters.page
    if parameters.offset and value == int(parameters.current(parameters.offset) or 0) + len(page.items):
        return parameters.offset
    return None


def can_count(parameters: Parameters) -> bool:
    return bool(parameters.find(("startingafter",)) or parameters.page or parameters.offset)


def page_number(page: Page, parameters: Parameters) -> int | None:
    """None where the tool takes no number, or nothing says whether it counts from 0 or from 1."""
    echoes = (page.facts[key] for key in (*PAGES, "currentpage") if type(page.facts.get(key)) is int)
    number = parameters.current(parameters.page, next(echoes, None)) if parameters.page else None
    return None if number is None else int(number)


def has_last_number(page: Page, parameters: Parameters) -> bool:
    counts = [page.facts[key] for key in _PAGE_COUNTS if type(page.facts.get(key)) is int]
    number = page_number(page, parameters) if counts else None
    return number is not None and number >= counts[0] > 0


def counted(page: Page, parameters: Parameters) -> dict[str, Any] | None:
    """The step by the last item's id, by a page's number or by an offset."""
    items = page.items
    if items and parameters.find(("startingafter",)) and hasattr(items[-1], "get") and "id" in items[-1]:
        return parameters.changed({"startingafter": items[-1]["id"]})
    if name := parameters.page:
        return parameters.changed({name: (page_number(page, parameters) or 0) + 1})
    if items and (name := parameters.offset):
        # Where items are counted from 1, as in SCIM, the first page says so.
        start = 1 if page.facts.get(name) == 1 and (len(items) > 1 or name == "startindex") else None
        return parameters.changed({name: int(parameters.current(name, start) or 0) + len(items)})
    return None
