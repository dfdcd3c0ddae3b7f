"""Keeps a function as its code and the values that it holds: defaults, closure and attributes."""

import annotationlib
import gc
import importlib
from functools import lru_cache, partial
from types import CellType, CodeType, FunctionType
from typing import Any

from . import sources
from .naming import Reduced, Unsavable, has_name, session_globals

_ATTRIBUTES = (
    *("__name__", "__qualname__", "__module__", "__doc__"),
    *("__defaults__", "__kwdefaults__", "__type_params__", "__dict__"),
)


def attributes_of(function: FunctionType) -> dict[str, Any]:
    return {name: getattr(function, name) for name in _ATTRIBUTES} | _annotations_of(function)


def is_bare(function: FunctionType) -> bool:
    """Whether a script's function holds only its code and simple values. It then needs no survey."""
    if function.__globals__ is not session_globals() or function.__dict__:
        return False
    annotate: Any = function.__annotate__
    if annotate is not None and not (type(annotate) is FunctionType and annotate.__closure__ is None):
        return False
    known = {id(function.__globals__), id(function.__builtins__), id(function.__dict__), id(annotate)}
    held = [each for each in gc.get_referents(function) if id(each) not in known]
    return not any(map(gc.is_tracked, held))


def cells_of(function: FunctionType) -> dict[str, CellType]:
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    if scope := cells.get("__classdict__"):
        # Annotations look names up in their class's own dict, which cannot be given to another class.
        held: dict[str, Any] = scope.cell_contents
        cells["__classdict__"] = CellType({name: held[name] for name in code.co_names if name in held})
    return cells


def reduce_function(function: FunctionType) -> Reduced:
    module = None if function.__globals__ is session_globals() else function.__globals__.get("__name__")
    args = sources.code_of(function), module, cells_of(function)
    return make_function, args, attributes_of(function), None, None, set_attributes


def make_function(code: CodeType, module: str | None, cells: dict[str, CellType]) -> FunctionType:
    if cells.keys() != set(code.co_freevars):
        raise LookupError(f"{code.co_qualname} no longer uses the same variables.")
    namespace = vars(importlib.import_module(module)) if module else session_globals()
    return FunctionType(code, namespace, closure=tuple(cells[name] for name in code.co_freevars))


def set_attributes(owner: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(owner, name, value)


def reduce_cell(cell: CellType) -> Reduced:
    """The contents come after the cell, since they may be the function that has it."""
    try:
        return make_cell, (), {"cell_contents": cell.cell_contents}, None, None, set_attributes
    except ValueError:  # The cell is empty.
        return make_cell, ()


def make_cell() -> CellType:
    return CellType()


def reduce_cached(cached: Any) -> Reduced:
    """A function under `functools.cache`. Without its entries it would do again what it has done."""
    if has_name(cached):
        return NotImplemented
    if cached.cache_info().misses:
        raise Unsavable(f"the cache of {getattr(cached, '__name__', 'a function')} cannot be read")
    attributes = {name: value for name, value in cached.__dict__.items() if name != "cache_parameters"}
    return (
        make_cached,
        (cached.__wrapped__, cached.cache_parameters()),
        attributes,
        None,
        None,
        set_attributes,
    )


def make_cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _annotations_of(function: FunctionType) -> dict[str, Any]:
    """Python evaluates annotations when they are first read. Reading them here would run a script's code."""
    if function.__annotate__ is None:
        return {"__annotations__": function.__annotations__}
    others = (function.__globals__, function.__builtins__, function.__dict__, function.__kwdefaults__)
    for held in gc.get_referents(function):
        if id(held) not in map(id, others) and type(held) is dict:
            return {"__annotate__": partial(evaluated_annotations, held)}
    return {"__annotate__": function.__annotate__}


def evaluated_annotations(annotations: dict[str, Any], form: int) -> dict[str, Any]:
    is_text = form == annotationlib.Format.STRING
    return annotationlib.annotations_to_string(annotations) if is_text else annotations
