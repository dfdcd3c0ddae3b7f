"""Finds the placeholders that a value holds, and puts real values in their places."""

import gc
from collections import deque
from types import SimpleNamespace
from typing import Any, cast

from . import placeholders
from .placeholders import Placeholder, is_lost, real

_ATOMS = frozenset({str, int, float, bool, type(None), bytes})
_SAMPLES: list[Any] = [list[Any](), dict[Any, Any]().values(), dict[Any, Any]().items()]
# These are given no placeholder themselves, but may lead to a list or dict that has one.
_WRAPPERS: Any = (
    *(tuple, deque, SimpleNamespace, zip, enumerate),
    *(type(each) for sample in _SAMPLES for each in (sample, iter(sample), reversed(sample))),
)


def all_real(value: Any, *, skips_lost: bool = False) -> Any:
    """`real`, also for all that `value` holds. Lists and dicts are changed in place.

    With `skips_lost`, a placeholder that has no value stays, and raises only when it is used.
    """
    if not placeholders.alive or type(value) in _ATOMS:
        return value
    # A loop, since data may be nested past the recursion limit.
    pending: list[Any] = []
    value = _replaced(value, pending, skips_lost)
    seen: dict[int, Any] = {}  # It keeps each object alive, so that no id is used twice.
    while pending:
        if id(holder := pending.pop()) in seen:
            continue
        seen[id(holder)] = holder
        if isinstance(holder, list | dict):
            _fill(holder, pending, skips_lost)
        elif isinstance(holder, _WRAPPERS) or _is_of_script(holder):
            pending += gc.get_referents(holder)
    return value


def _fill(holder: Any, pending: list[Any], skips_lost: bool) -> None:
    is_list = isinstance(holder, list)
    if _ATOMS.issuperset(map(type, cast("Any", holder) if is_list else holder.values())):
        return
    pairs: Any = enumerate(cast("Any", holder)) if is_list else holder.items()
    for key, item in list(pairs):
        if (changed := _replaced(item, pending, skips_lost)) is not item:
            holder[key] = changed


def _replaced(value: Any, pending: list[Any], skips_lost: bool) -> Any:
    """What must stand in place of `value`. What can be changed in place goes to `pending`."""
    if type(value) is Placeholder:
        return value if skips_lost and is_lost(value) else real(value)
    if type(value) is tuple:
        old = cast("tuple[Any, ...]", value)
        new = tuple([_replaced(item, pending, skips_lost) for item in old])
        return old if all(one is other for one, other in zip(old, new, strict=True)) else new
    if type(value) not in _ATOMS:
        pending.append(value)
    return value


def _is_of_script(value: object) -> bool:
    return str(type(value).__module__).startswith(("__main__", "codemode.saved."))
