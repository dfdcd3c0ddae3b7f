"""Compares the items that came with the total that the pages state."""

from .page import Page

_TOTALS = (
    *("totalcount", "total", "totalresults", "totalitems", "totalsize", "totalelements", "odatacount"),
    *("totalentries", "totalrecords"),
)
_ADMISSIONS = ("incompleteresults", "incompletesearch")
_WAY_ON = "To take the items that it does give, pass ignore_total=True"


class Incomplete(Exception):
    """It says how the pages show that some items are missing."""


def total_of(page: Page) -> int | None:
    # A bare "count" is often that of the page. Beside these two links it is that of the list.
    keys = (*_TOTALS, "count") if {"next", "previous"} <= page.facts.keys() else _TOTALS
    return next((int(text) for key in keys if (text := str(page.facts.get(key))).isdecimal()), None)


class Tally:
    def __init__(self, *, ignores_total: bool) -> None:
        self.seen = 0
        # The lowest total, since a list may grow at its start while it is read.
        self._expected = 0
        self._latest = 0
        self._ignores_total = ignores_total
        self.starts_midway = False

    @property
    def is_short(self) -> bool:
        return not (self._ignores_total or self.starts_midway) and self.seen < self._expected

    def compare(self, page: Page, *, is_by_position: bool) -> None:
        if self._ignores_total:
            return
        if any(page.facts.get(key) is True for key in _ADMISSIONS):
            raise Incomplete(f"a page says that its results are incomplete. Narrow the search. {_WAY_ON}")
        total = total_of(page)
        # A total that is no more than the page's length may be only that of the page.
        if total is None or total <= len(page.items):
            return
        if is_by_position and total < self._latest:
            raise Incomplete(
                f"its total fell from {self._latest:,} to {total:,} while it was read, so a page may have "
                f"skipped items. Read it again. {_WAY_ON}"
            )
        self._latest, self._expected = total, min(total, self._expected or total)

    def refuse_reordering(self) -> None:
        if not self._ignores_total:
            raise Incomplete(
                "an item came on two pages, so the order changed while it was read, and other items may be "
                f"missing. Sort the list by a field that is unique, such as the id. {_WAY_ON}"
            )

    def check_end(self) -> None:
        if self.is_short:
            raise Incomplete(
                f"its pages ended after {self.seen:,} items, but its total is {self._expected:,}. "
                f"If the server caps the list, ask for it in smaller parts. {_WAY_ON}"
            )
