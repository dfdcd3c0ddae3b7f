"""Finds the items of one page, and what the page says about the others."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from .. import _results

_ITEM_KEYS = (
    *("nodes", "edges", "items", "data", "results", "records", "values", "value", "entries"),
    "Resources",
)
# Objects in which APIs keep their facts about paging.
_HOLDERS = re.compile("meta|(response)?metadata|(pagination|paging|page)(info)?|(result)?info|links|cursors?")
_FOR_PAGING = re.compile(f"next.*|{_HOLDERS.pattern}")
_NOT_ITEMS = frozenset({"errors", "warnings", "links", "included"})
# These lists hold the items only where a page has no other.
_SIDE_LISTS = re.compile(".+links|(warning|error)messages")
# All that is left of a page whose server leaves an empty list out.
_BESIDE_NO_ITEMS = re.compile("kind|etag|next.+|total.*|resultsizeestimate|hasmore")
_MAX_DEPTH = 5


class Lost(Exception):
    """It says why the way to the next page is not known."""


class Answer(NamedTuple):
    value: Any
    # What an API's Link header says: "more", "last", "unlinked" or "elsewhere".
    link: str | None
    # An API's other headers about paging.
    headers: dict[str, str]


@dataclass
class Page:
    items: list[Any]
    # The other values, by their plain names.
    facts: dict[str, Any]
    link: str | None
    # Whether the items came in a dict. A bare list has no place for a cursor.
    is_wrapped: bool
    # The text that an MCP tool gave beside its data.
    remarks: str


def plain(name: str) -> str:
    """A name without its spelling: nextCursor and next_cursor are the same."""
    return re.sub("[^a-z0-9]", "", name.lower())


def page_of(answer: Answer, items_key: str | None) -> Page:
    items, facts = _split(answer.value, items_key)
    return Page(items, facts, answer.link, isinstance(answer.value, dict), _remarks(answer.value))


def _split(value: Any, items_key: str | None) -> tuple[list[Any], dict[str, Any]]:
    if isinstance(value, list) and not items_key:
        return list(cast("list[Any]", value)), {}
    facts: dict[str, Any] = {}
    path = items_key.split(".") if items_key else []
    while isinstance(value, dict):
        fields = cast("dict[str, Any]", value)
        if path != ["errors"]:
            _refuse_failure(fields)
        if all(_is_beside_no_items(key, item) for key, item in fields.items()):
            return [], facts | _facts(fields)
        key = path.pop(0) if path else _items_key(fields)
        if key not in fields:
            raise Lost(f"a page has no key {key!r}, only {list(fields)}")
        facts |= _facts({name: item for name, item in fields.items() if name != key})
        value = fields[key]
        if not path and (value is None or isinstance(value, list)):
            items = list(cast("list[Any]", value or []))
            if key == "edges" and not items_key and all("node" in edge for edge in items):
                return [edge["node"] for edge in items], facts | _last_edge(items)
            return items, facts
    raise Lost("it gives no list" + (", only text" if isinstance(value, str) else ""))


def _refuse_failure(fields: dict[str, Any]) -> None:
    """Some APIs report a failure with a status of 200 and an empty list, which would pass for the end."""
    has_items = any(fields[key] for key in fields.keys() - {"errors"} if isinstance(fields[key], list))
    reason = fields.get("error") or fields.get("errors")
    if fields.get("ok") is False or fields.get("success") is False or (reason and not has_items):
        raise Lost(f"a page reports a failure: {str(reason or fields)[:200]}")


def _is_beside_no_items(key: str, value: Any) -> bool:
    return not isinstance(value, list | dict) and _BESIDE_NO_ITEMS.fullmatch(plain(key)) is not None


def _items_key(fields: dict[str, Any]) -> str:
    lists = [key for key, value in fields.items() if isinstance(value, list) and plain(key) not in _NOT_ITEMS]
    lists = [key for key in lists if not _SIDE_LISTS.fullmatch(plain(key))] or lists
    # Beside a "result", "messages" are the server's own.
    if "messages" in lists and ("result" in lists or {"result", "success"} <= fields.keys()):
        return "result"
    usual = [key for key in _ITEM_KEYS if key in lists]
    if len(usual) == 1 or usual == ["nodes", "edges"]:
        return usual[0]
    objects = {key: plain(key) for key, value in fields.items() if isinstance(value, dict)}
    inner = [key for key, name in objects.items() if not _FOR_PAGING.fullmatch(name)]
    # In {"data": {"rows": [...]}, "tags": []}, the only list at the top does not hold the items.
    rivals = [key for key in inner if key in _ITEM_KEYS]
    if len(lists) == 1 and not rivals:
        return lists[0]
    empty = [key for key in _ITEM_KEYS if fields.get(key, ...) is None]
    if not lists and len(inner or empty) == 1:
        return (inner or empty)[0]
    choices = [*lists, *rivals] if lists else list(fields)
    raise Lost(f"its items could be under any of {choices}. Name the key with items_key=")


def _facts(fields: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for key, value in fields.items():
        name = plain(key)
        if name.endswith("links") and isinstance(value, list):
            for link in cast("list[Any]", value):
                if hasattr(link, "get") and "next" in (link.get("rel"), link.get("relation")):
                    facts["nexthref"] = link.get("href") or link.get("url") or link
        elif isinstance(value, dict) and depth < _MAX_DEPTH:
            # {"next_page": {"offset": 2}} gives "nextoffset". Any other object lends its whole name to its
            # keys, so that a cursor in an unknown place is tried before it is trusted.
            prefix = "next" if name.startswith("next") else "" if _HOLDERS.fullmatch(name) else name
            inner = _facts(cast("dict[str, Any]", value), depth + 1)
            facts |= {prefix + inner_name: item for inner_name, item in inner.items()}
        elif isinstance(value, float) and value.is_integer():
            # Some servers have only floats, and write a total or an offset as 20.0.
            facts[name] = int(value)
        else:
            facts[name] = value
    return facts


def _last_edge(edges: list[Any]) -> dict[str, Any]:
    """A connection may have cursors on its edges, and no `pageInfo`."""
    return {"lastedge": edges[-1]["cursor"]} if edges and "cursor" in edges[-1] else {}


def _remarks(value: Any) -> str:
    blocks = value._blocks if isinstance(value, _results.Mixed) else []
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    return "\n".join(text for text in texts if not text.lstrip().startswith(("[", "{")))
