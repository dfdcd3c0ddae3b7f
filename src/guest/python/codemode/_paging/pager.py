"""Decides after each page whether the list goes on, and how.

A list ends only on evidence: a flag, a link or a cursor that says so, an empty page, a total that is
reached, or a page in which nothing leads on when it is tried as a cursor. Otherwise this raises.
"""

import json
from typing import Any

from . import conventions, trials
from .conventions import Step
from .page import Answer, Lost, Page, page_of
from .parameters import Parameters
from .repeats import Repeats
from .totals import Tally, total_of

_SIZES = ("limit", "first", "perpage", "pagesize", "maxresults")
# A filtered scan may give some empty pages. This many in a row suggest a cursor that never ends.
_MAX_EMPTY_PAGES = 100


class Pager:
    def __init__(self, parameters: Parameters, items_key: str | None, *, ignores_total: bool) -> None:
        self._parameters = parameters
        self._items_key = items_key
        self._tally = Tally(ignores_total=ignores_total)
        self._page = Page([], {}, None, False, "")
        self._repeats = Repeats()
        self._ids: list[str] = []
        self._empty_pages = 0
        self._digests: set[int] = set()
        self._steps: set[str] = set()
        self._follows_pointers = False
        # Set while page 1 is asked for only to learn whether the API counts from 0.
        self._may_repeat = False
        # Where the cursor stands that is being tried, or that a trial has found.
        self._cursor_place: str | None = None
        self._untried: dict[str, str | int] = {}
        self._nothing_follows_id = False
        self.is_trying = False

    def read(self, answer: Answer) -> tuple[list[Any], Step]:
        """A page's items, and the way to the next page."""
        if self.is_trying and not self._leads_on(answer):
            return [], self.try_next()
        self.is_trying = False
        page = page_of(answer, self._items_key)
        conventions.add_headers(page, answer.headers)
        self._tally.starts_midway = self._parameters.starts_midway()
        is_by_position = bool(self._parameters.page or self._parameters.offset)
        self._tally.compare(page, is_by_position=is_by_position)

        ids = _ids_of(page)
        digest = hash(tuple(ids))
        may_repeat, self._may_repeat = self._may_repeat, False
        is_repeat = bool(ids) and digest in self._digests
        if is_repeat and not may_repeat:
            # Asked for a page past the end, some APIs give the last one again.
            if len(ids) < self._tally.seen == total_of(page):
                return [], None
            raise Lost("it gave the same page twice")
        self._digests.add(digest)
        items = [] if is_repeat else self._repeats.new_items(page.items, is_first_by_number=may_repeat)
        if is_by_position and self._repeats.shows_reordering:
            self._tally.refuse_reordering()
        self._page, self._ids = page, ids
        self._tally.seen += len(items)
        self._empty_pages = 0 if ids else self._empty_pages + 1
        return items, self._checked(self._step(page))

    def try_next(self) -> Step:
        """Tries the next value that could be the cursor. With none left, the list has ended or is lost."""
        cursor = self._parameters.cursor
        self._cursor_place = next(iter(self._untried), None)
        self.is_trying = self._cursor_place is not None
        if cursor and self._cursor_place:
            return self._parameters.changed({cursor: self._untried.pop(self._cursor_place)})
        self._check_unmarked_end(self._page)
        return None

    def _leads_on(self, answer: Answer) -> bool:
        try:
            ids = _ids_of(page_of(answer, self._items_key))
        except Lost:
            return False
        self._nothing_follows_id |= not ids and self._cursor_place == trials.LAST_ID
        return bool(ids) and ids[-1] not in self._ids

    def _checked(self, step: Step) -> Step:
        if step is None:
            self._tally.check_end()
        elif self._empty_pages == _MAX_EMPTY_PAGES:
            raise Lost(f"it gave {_MAX_EMPTY_PAGES} empty pages in a row, and still points to more")
        elif isinstance(step, dict) and not self.is_trying:
            if (text := json.dumps(step, sort_keys=True, default=repr)) in self._steps:
                raise Lost("it points to a page that has been read already")
            self._steps.add(text)
            self._parameters.kwargs = step
        return step

    def _step(self, page: Page) -> Step:
        parameters = self._parameters
        if page.link == "elsewhere":
            raise Lost("its link to the next page leads to another server")
        if page.link == "more":
            self._follows_pointers = True
            return "link"
        if parameters.given.get("last") and "hasnextpage" in page.facts:
            raise Lost("it reads a connection only from the start, so give first= in place of last=")
        has_more = conventions.says_more(page)
        if has_more is False or (
            page.link == "last" and not has_more and not any(conventions.pointers_in(page))
        ):
            return None
        if step := self._pointed(page):
            self._follows_pointers = True
            # Some APIs hand out a cursor even with the empty page at the end.
            return None if not page.items and not has_more and step == parameters.kwargs else step
        if not has_more and self._is_last(page):
            return None
        if not self._follows_pointers and (step := conventions.counted(page, parameters)):
            self._may_repeat = bool(parameters.page) and conventions.page_number(page, parameters) is None
            return step
        self._untried = trials.candidates(page, parameters)
        return self.try_next()

    def _pointed(self, page: Page) -> dict[str, Any] | None:
        cursor = self._parameters.cursor
        if not (cursor and self._cursor_place):
            return conventions.pointed(page, self._parameters)
        self._follows_pointers = True
        value = trials.candidates(page, self._parameters).get(self._cursor_place)
        return self._parameters.changed({cursor: value}) if value else None

    def _is_last(self, page: Page) -> bool:
        """Whether a page that names no next one shows that there is none."""
        pointers = conventions.pointers_in(page)
        if self._follows_pointers:
            return not any(pointers)
        is_marked = bool(pointers) and not any(pointers)
        if not conventions.can_count(self._parameters):
            return is_marked or conventions.leaves_pointer_out(page, self._parameters)
        # A tool may take both a cursor and a number, and answer with an empty cursor where it goes by number.
        is_marked = is_marked and not self._tally.is_short
        return is_marked or not page.items or conventions.has_last_number(page, self._parameters)

    def _check_unmarked_end(self, page: Page) -> None:
        if conventions.says_more(page):
            raise Lost("a page says that there is more, but not how to ask for it")
        if reason := trials.suspicion(page):
            raise Lost(reason)
        self._tally.check_end()
        if not page.items or total_of(page) is not None or page.link == "unlinked":
            return
        cursor = self._parameters.cursor
        sizes = [self._parameters.current(size, page.facts.get(size)) for size in _SIZES]
        may_take_id = cursor in trials.TAKE_IDS and len(page.items) in sizes and not self._nothing_follows_id
        if cursor is None or not page.is_wrapped or may_take_id:
            raise Lost("neither its answer nor its parameters say whether there is more")


def _ids_of(page: Page) -> list[str]:
    return [repr(item.get("id", item) if hasattr(item, "get") else item) for item in page.items]
