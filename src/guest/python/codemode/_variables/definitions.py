"""The source of the functions and classes that a session's scripts have defined.

They are kept as text, not as bytecode, so that they outlive an upgrade of Python.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from types import CellType, FunctionType
from typing import Any, NamedTuple, cast

from .._script.outline import Outline, assigned_name, called_name
from .._script.source import Source

_MISSING = object()
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = (*_DEFINITIONS, ast.Lambda)
_MAKE_CLASSES = frozenset(
    {"namedtuple", "NamedTuple", "TypedDict", "make_dataclass", "NewType", "TypeVar", "ParamSpec"}
    | {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"}
)
_MAKE_CONSTANTS = frozenset(
    {"compile", "timedelta", "date", "Decimal", "Path", "ZoneInfo", "frozenset", "set"}
)
_MAY_BE_CONSTANT = (
    ast.Constant,
    ast.List,
    ast.Tuple,
    ast.Set,
    ast.Dict,
    ast.BinOp,
    ast.UnaryOp,
    ast.JoinedStr,
    ast.Call,
)
_MAX_CONSTANT_LINES = 200
_MAX_DECORATORS = 20
# Locks and caches from these modules cannot be saved, and a new one does as well.
_REPLACEABLE = frozenset({"_abc", "_thread", "asyncio", "threading", "weakref"})


class Candidate(NamedTuple):
    """A statement that may define `name`, and what the name meant before the script ran."""

    name: str
    text: str
    first_line: int
    is_sole: bool
    before: Any


# By name: what a definition made, and its text.
known: dict[str, tuple[Any, str]] = {}
# Those of the script that is running.
pending: list[Candidate] = []
# The constant expression that each variable was last given. A saved script can keep only these.
constants: dict[str, str] = {}
# `import a.b` binds only `a`, so such names are kept beside the variables.
submodules: set[str] = set()


def find(outline: Outline, script: Source, namespace: dict[str, Any]) -> None:
    """Call this before the tree is rewritten."""
    submodules.update(
        alias.name for node in outline.all(ast.Import) for alias in node.names if "." in alias.name
    )
    for node in outline.tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and (name := assigned_name(node)):
            _note_constant(name, node.value)
    for name, node in _statements(outline):
        if outline.enclosing(node, _SCOPES):
            continue
        rivals = [other for other in outline.bindings[name] if not outline.enclosing(other, _SCOPES)]
        first_line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        lines = script.lines[first_line - 1 : node.end_lineno]
        text = "".join(lines) if isinstance(node, _DEFINITIONS) else ast.unparse(node)
        pending.append(Candidate(name, text, first_line, len(rivals) == 1, namespace.get(name, _MISSING)))


def note(namespace: dict[str, Any]) -> None:
    """Call this after the script has run, to keep the statements that really made their names' values."""
    for name, text, first_line, is_sole, before in pending:
        value = namespace.get(name, before)
        code = getattr(value, "__code__", None)
        line = getattr(code, "co_firstlineno", getattr(value, "__firstlineno__", None))
        if value is not before and (is_sole or line == first_line):
            known.pop(name, None)
            known[name] = value, text


def current(namespace: dict[str, Any]) -> dict[str, str]:
    """The text for each name that still means what it was defined as, oldest first."""
    for name in [name for name, (value, _) in known.items() if namespace.get(name, _MISSING) is not value]:
        del known[name]
    return {name: text for name, (_, text) in known.items()}


def state_of(value: Any) -> dict[str, Any]:
    """What running a definition's source again may not bring back: its data, and that of its decorators."""
    if isinstance(value, type) and issubclass(value, Enum):
        return {}
    owner = cast("object", value)
    attributes: dict[str, Any] = getattr(owner, "__dict__", {})
    state = {
        name: item
        for name, item in attributes.items()
        if (not name.startswith("__") and _is_data(item)) or (isinstance(owner, type) and _is_patch(item))
    }
    if isinstance(owner, FunctionType):
        state |= {"__defaults__": owner.__defaults__, "__kwdefaults__": owner.__kwdefaults__}
    for index, cell in enumerate(_cells_of(owner)):
        with suppress(ValueError):  # The cell is empty.
            if _is_data(cell.cell_contents):
                state.setdefault("__closure__", {})[index] = cell.cell_contents
    return state


def set_state(value: Any, state: dict[str, Any]) -> None:
    cells = _cells_of(value)
    for index, contents in state.pop("__closure__", {}).items():
        cells[index].cell_contents = contents
    for name, item in state.items():
        setattr(value, name, item)


def _is_data(item: object) -> bool:
    kind = type(item)
    return not (
        callable(item) or hasattr(kind, "__get__") or kind.__module__.partition(".")[0] in _REPLACEABLE
    )


def _is_patch(item: object) -> bool:
    """Whether this is a script's top-level function, which a class may have been given later."""
    return isinstance(item, FunctionType) and item.__module__ == "__main__" and "." not in item.__qualname__


def _cells_of(wrapper: object) -> list[CellType]:
    cells: list[CellType] = []
    for _ in range(_MAX_DECORATORS):
        if isinstance(wrapper, FunctionType):
            cells += wrapper.__closure__ or ()
        if (wrapper := getattr(wrapper, "__dict__", {}).get("__wrapped__")) is None:
            break
    return cells


def _note_constant(name: str, value: Any) -> None:
    is_short = value.end_lineno - value.lineno < _MAX_CONSTANT_LINES and value.end_col_offset < 10_000
    if not is_short or not isinstance(value, _MAY_BE_CONSTANT):
        return
    calls = [node for node in ast.walk(value) if isinstance(node, ast.Call | ast.Await | ast.NamedExpr)]
    if all(isinstance(node, ast.Call) and called_name(node) in _MAKE_CONSTANTS for node in calls):
        constants[name] = ast.unparse(value)


def _statements(outline: Outline) -> Iterator[tuple[str, ast.stmt]]:
    yield from ((node.name, node) for kind in _DEFINITIONS for node in outline.all(kind))
    yield from ((node.name.id, node) for node in outline.all(ast.TypeAlias))
    for node in outline.all(ast.Assign):
        makes_class = isinstance(node.value, ast.Call) and called_name(node.value) in _MAKE_CLASSES
        is_definition = makes_class or isinstance(node.value, ast.Lambda)
        if is_definition and len(node.targets) == 1 and (name := assigned_name(node)):
            yield name, node
