"""Finds how deeply a value is nested, and which functions and classes it holds."""

import gc
import itertools
import operator
import types
from typing import Any, NamedTuple, cast

from . import classes, enums, functions, hints, naming, records

# A value with more levels may have any number, or a cycle.
_MAX_LEVELS = 32
# The levels that pickle may go down in all, through functions and classes too.
_SAFE_LEVELS = 200
_DEFINITIONS = (type, types.FunctionType)
# Pickle does not go into these, or not far.
_ENDS = (
    *(*_DEFINITIONS, types.ModuleType, types.CodeType, types.FrameType, types.TracebackType),
    *(types.GeneratorType, types.CoroutineType, *hints.REDUCERS),
)

# The ids of the lists and dicts that the `globals` setting gave the session.
given_parts: set[int] = set()


class Reach(NamedTuple):
    is_deep: bool
    # The functions and classes that are kept by value.
    own: list[Any]
    # The modules of those that are kept by name.
    modules: set[str]
    holds_given: bool


class _Walk(NamedTuple):
    levels: int
    definitions: list[Any]
    holds_given: bool


class Survey:
    """It looks into each function and class once, however many values hold it."""

    def __init__(self) -> None:
        self._walks: dict[int, _Walk | None] = {}

    def reach_of(self, value: Any) -> Reach:
        if type(value) is types.FunctionType and functions.is_bare(value):
            held = [value, value.__annotate__] if value.__annotate__ else [value]
            return Reach(is_deep=False, own=held, modules=set(), holds_given=False)
        walks, own, modules = [_walk([value])], list[Any](), set[str]()
        seen: set[int] = set()
        for walk in walks:
            for definition in walk.definitions:
                if id(definition) in seen:
                    continue
                seen.add(id(definition))
                if inner := self._walk_in(definition):
                    walks.append(inner)
                    own.append(definition)
                else:
                    modules.add(str(definition.__module__))
        # At worst, pickle goes through each definition that leads to another, one inside the next.
        levels = sum(walk.levels for walk in walks if any(self._walks[id(each)] for each in walk.definitions))
        is_deep = levels > _SAFE_LEVELS or any(walk.levels == _MAX_LEVELS for walk in walks)
        return Reach(is_deep, own, modules, any(walk.holds_given for walk in walks))

    def _walk_in(self, definition: Any) -> _Walk | None:
        if id(definition) not in self._walks:
            parts = _parts_of(definition)
            self._walks[id(definition)] = None if parts is None else _walk(parts)
        return self._walks[id(definition)]


def _parts_of(definition: Any) -> list[Any] | None:
    if type(definition) is types.FunctionType:
        if naming.has_name(definition):
            return None
        return [*functions.attributes_of(definition).values(), *functions.cells_of(definition).values()]
    if not naming.is_own_class(definition):
        return None
    parts: list[Any] = [
        type(cast("object", definition)),
        *definition.__bases__,
        *classes.attributes_of(definition).values(),
    ]
    parts += [records.held_by_generated(definition), *classes.registered_with(definition)]
    return [*parts, *definition._member_map_.values()] if enums.generated_in(definition) else parts


def _walk(level: list[Any]) -> _Walk:
    """Goes level by level, so that the loops over a large value run in C."""
    definitions: list[Any] = []
    holds_given = False
    for levels in range(_MAX_LEVELS):
        level = list(filter(gc.is_tracked, level))
        if not level:
            return _Walk(levels, definitions, holds_given)
        by_id = dict(zip(map(id, level), level, strict=True))
        if id(naming.session_globals()) in by_id:
            raise naming.Unsavable("it holds globals()")
        holds_given = holds_given or not by_id.keys().isdisjoint(given_parts)
        level = list(by_id.values())
        if ends := {kind for kind in set(map(type, level)) if issubclass(kind, _ENDS)}:
            is_end = list(map(ends.__contains__, map(type, level)))
            reached = itertools.compress(level, is_end)
            definitions += [each for each in reached if issubclass(type(each), _DEFINITIONS)]
            level = list(itertools.compress(level, map(operator.not_, is_end)))
        level = gc.get_referents(*level)
    return _Walk(_MAX_LEVELS, definitions, holds_given)
