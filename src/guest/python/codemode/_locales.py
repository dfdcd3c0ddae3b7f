"""Refuses the locales that the sandbox lacks. Its C library accepts any name, and then behaves as "C"."""

import locale
import re
import sys
from typing import Any, cast

_PRESENT = re.compile(r"C|POSIX|C\.UTF-?8", re.IGNORECASE)
_from_c = sys.modules["_locale"].setlocale


def install() -> None:
    cast("Any", sys.modules["_locale"]).setlocale = cast("Any", locale)._setlocale = _setlocale


def _setlocale(category: int, name: str | None = None, /) -> str:
    before = _from_c(category)
    # The answer names what was chosen for each category, also where `name` leaves that to the environment.
    chosen = _from_c(category, name)
    if all(map(_PRESENT.fullmatch, chosen.split(";"))):
        return chosen
    _from_c(category, before)
    raise locale.Error(
        f"unsupported locale setting: the sandbox has only C and C.UTF-8, not {name or chosen!r}. "
        "Convert the text yourself, or use the babel package."
    )
