"""Looks for a cursor in a page that follows no known convention.

A tool that takes a cursor may leave it out of its last page. It may also keep it under a name that we do
not know, and the two look alike. So each value that could be a cursor is tried as one. It is the cursor if
it gives items that the page did not have, and the page is the last only if none does.
"""

import re
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .conventions import LINK
from .page import Page, plain
from .parameters import Parameters

LAST_ID = "the last item's id"
# These parameters often take the last item's id, and then no page has a cursor.
TAKE_IDS = ("after", "afterid", "marker")

_SUSPECT = re.compile("next|cursor|token|more|truncated|continu|incomplete")
# These lead back, or to later changes.
_NOT_ONWARD = re.compile("prev|before|sync|delta|startcursor|incompletesearch|incompleteresults")
_ORDINARY = re.compile(
    "(name|title|type|kind|object|status|etag|version|message|description|query|requestid|traceid"
    "|createdat|updatedat|count|total|size|limit|perpage|results|took|ms)$"
)
_REMARK = re.compile(r"(?i)cursor|next.?page|page.?token|more (results|items|pages)|truncated")


def candidates(page: Page, parameters: Parameters) -> dict[str, str | int]:
    """The values that could be the cursor, by where they stand."""
    if not (cursor := parameters.cursor):
        return {}
    echoes = {plain(key) for key in parameters.given} - {cursor}
    values = {
        name: _cursor_in(value, cursor)
        for name, value in page.facts.items()
        if _is_suspect(name) or not (name in echoes or _ORDINARY.search(name) or _NOT_ONWARD.search(name))
    }
    last: Any = page.items[-1] if page.items else {}
    fields: dict[str, Any] = last if hasattr(last, "get") else {"id": last}
    for key, value in fields.items():
        if re.search("cursor|pag(e|ing)token", plain(key)):
            values[f"the last item's {key}"] = value
    if cursor in TAKE_IDS:
        by_name = {plain(key): value for key, value in fields.items()}
        values[LAST_ID] = next(
            (by_name[key] for key in ("id", "uuid", "key", "name") if key in by_name), None
        )
    return {name: value for name, value in values.items() if type(value) in (str, int) and value}


def suspicion(page: Page) -> str | None:
    """What suggests that the list goes on, although no trial has found the way."""
    if names := [name for name, value in page.facts.items() if value and _is_suspect(name)]:
        return f"a page has {names[0]!r}, which fits none of its parameters"
    if _REMARK.search(page.remarks):
        return f"a page came with the text {page.remarks[:200]!r}"
    return None


def _is_suspect(name: str) -> bool:
    return bool(_SUSPECT.search(name)) and not _NOT_ONWARD.search(name)


def _cursor_in(value: Any, parameter: str) -> Any:
    """A link may hold the cursor in its query. A sentence is no cursor."""
    if not isinstance(value, str):
        return value
    if LINK.match(value):
        return next((text for key, text in parse_qsl(urlsplit(value).query) if plain(key) == parameter), None)
    return None if value.count(" ") > 1 else value
