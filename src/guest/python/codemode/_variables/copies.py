"""Finds the variables that come back with their values, but no longer tied to what they were a part of."""

import sys
from types import ModuleType
from typing import Any

from . import naming, surroundings


def parts_of_modules(names: list[str], namespace: dict[str, Any]) -> list[str]:
    """After `from settings import LIMITS`, a new sandbox has two: the script's and the module's."""
    held = {id(sys.path)}
    if decimal := sys.modules.get("decimal"):
        held.add(id(decimal.getcontext()))
    for module in surroundings.own_modules():
        held.update(naming.members_of(module))
    return [name for name in names if id(namespace[name]) in held and _is_copied(namespace[name])]


def _is_copied(value: object) -> bool:
    """A value with a hash of its own does not change. The other kinds here are found again by their names."""
    kind = type(value)
    is_named = (
        value is None or kind in (object, ModuleType) or kind.__module__ == "logging" or callable(value)
    )
    return not is_named and kind.__hash__ in (None, object.__hash__)


def is_array(kind: type) -> bool:
    return issubclass(kind, getattr(sys.modules.get("numpy"), "ndarray", ()))


def sharing_memory(arrays: dict[str, list[Any]]) -> list[str]:
    """Of the variables that hold these numpy arrays, those with one that overlaps another, as a view does."""
    if not any(arrays.values()):
        return []
    bounds_of = sys.modules["numpy"].lib.array_utils.byte_bounds
    spans = sorted((*bounds_of(array), name) for name, held in arrays.items() for array in held if array.size)
    sharing: set[str] = set()
    furthest_end, furthest_name = 0, ""
    for start, end, name in spans:
        if start < furthest_end:
            sharing |= {name, furthest_name}
        if end > furthest_end:
            furthest_end, furthest_name = end, name
    return [name for name in arrays if name in sharing]
