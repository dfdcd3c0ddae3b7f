"""Finds the items of one page, and what the page says about the others."""

import re
from typing import Any, cast

_ITEM_KEYS = ("nodes", "edges", "items", "data", "results", "records", "values", "value", "entries")
# Objects in which APIs keep their facts about paging.
_HOLDERS = re.compile("meta|(response)?metadata|(pagination|paging|page)(info)?|(result)?info|links|cursors?")
_FOR_PAGING = re.compile(f"next.*|{_HOLDERS.pattern}")
_NOT_ITEMS = frozenset({"errors", "warnings", "links", "included"})
_MAX_DEPTH = 3


class Lost(Exception):
    """It says why the way to the next page is not known."""


def plain(name: str) -> str:
    """A name without its spelling: nextCursor and next_cursor are the same."""
    return re.sub("[^a-z0-9]", "", name.lower())


def split(page: Any, items_key: str | None) -> tuple[list[Any], dict[str, Any]]:
    """The items, and the other values by their plain names."""
    if isinstance(page, list) and not items_key:
        return list(cast("list[Any]", page)), {}
    facts: dict[str, Any] = {}
    path = items_key.split(".") if items_key else []
    while isinstance(page, dict):
        fields = cast("dict[str, Any]", page)
        key = path.pop(0) if path else _items_key(fields)
        if key not in fields:
            raise Lost(f"a page has no key {key!r}, only {list(fields)}")
        facts |= _facts({name: value for name, value in fields.items() if name != key})
        page = fields[key]
        if not path and (page is None or isinstance(page, list)):
            items = list(cast("list[Any]", page or []))
            is_edges = key == "edges" and not items_key and all("node" in edge for edge in items)
            return [edge["node"] for edge in items] if is_edges else items, facts
    raise Lost("it gives no list" + (", only text" if isinstance(page, str) else ""))


def _items_key(fields: dict[str, Any]) -> str:
    lists = [key for key, value in fields.items() if isinstance(value, list) and plain(key) not in _NOT_ITEMS]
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
        if name == "links" and isinstance(value, list):
            for link in cast("list[Any]", value):
                if hasattr(link, "get") and link.get("rel") == "next":
                    facts["nexthref"] = link.get("href")
        elif isinstance(value, dict) and depth < _MAX_DEPTH:
            # {"next_page": {"offset": 2}} gives "nextoffset". Any other object lends its whole name to its
            # keys, so that a cursor in an unknown place is noticed, and is not followed on a guess.
            prefix = "next" if name.startswith("next") else "" if _HOLDERS.fullmatch(name) else name
            inner = _facts(cast("dict[str, Any]", value), depth + 1)
            facts |= {prefix + inner_name: item for inner_name, item in inner.items()}
        else:
            facts[name] = value
    return facts
