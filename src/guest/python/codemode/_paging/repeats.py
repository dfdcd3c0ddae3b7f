"""Finds the items of a page that an earlier page has given already.

A page begins with such items when someone adds to the start of the list, or when an API gives more without
a page number than with one. They are left out. A repeat elsewhere in a page shows that the order changed
between the pages, and then another item has usually been skipped.
"""

from typing import Any

from .page import Lost


class Repeats:
    def __init__(self) -> None:
        # The items are kept as hashes of their text, since the script may change the items themselves.
        self._given: list[int] = []
        self._places: dict[int, int] = {}
        # Whether the latest page has a repeat that was not left out.
        self.shows_reordering = False

    def new_items(self, items: list[Any], *, is_first_by_number: bool) -> list[Any]:
        hashes = [hash(repr(item)) for item in items]
        count = self._count_leading(hashes)
        # Items without an id may be equal by chance, so they are never left out.
        if count and not all(map(_has_id, items)):
            if is_first_by_number and count == min(len(items), len(self._given)):
                raise Lost(
                    "its page 1 repeats items that it gives without a page number, "
                    "so give paginate the first page's number"
                )
            count = 0
        new = list(zip(items, hashes, strict=True))[count:]
        self.shows_reordering = any(_has_id(item) and digest in self._places for item, digest in new)
        for _, digest in new:
            self._places[digest] = len(self._given)
            self._given.append(digest)
        return items[count:]

    def _count_leading(self, hashes: list[int]) -> int:
        """How many of the first items repeat earlier ones in their order, until one of the two runs out."""
        if not hashes or hashes[0] not in self._places:
            return 0
        start = self._places[hashes[0]]
        earlier = self._given[start : start + len(hashes)]
        return len(earlier) if hashes[: len(earlier)] == earlier else 0


def _has_id(item: Any) -> bool:
    return hasattr(item, "get") and "id" in item
