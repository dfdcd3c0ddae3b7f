"""The statements that defined a session's functions, classes and constants.

`codemode.save` writes its file from them. Running one again may give another value, so `save` checks that.
"""

import ast
from collections.abc import Iterator
from types import FunctionType
from typing import Any, NamedTuple

from .._script.outline import Outline, assigned_name, called_name
from .._script.source import Source

_MISSING = object()
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = (*_DEFINITIONS, ast.Lambda)
MAKE_CLASSES = frozenset(
    {"namedtuple", "NamedTuple", "TypedDict", "make_dataclass", "NewType", "TypeVar", "ParamSpec"}
    | {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"}
)
MAKE_CONSTANTS = frozenset(
    {"compile", "timedelta", "date", "Decimal", "Path", "ZoneInfo", "frozenset", "set"}
)
# These give the same value each time too. Version 1 of the stored variables did not count them as constants.
_MAKE_MORE_CONSTANTS = frozenset(
    {"dict", "tuple", "float", "range", "object", "datetime", "timezone", "Fraction", "Template"}
    | {"split", "strip", "dedent", "maketrans", "partial", "itemgetter", "attrgetter"}
    | {"getLogger", "Semaphore", "Lock"}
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
# As in `Json = dict[str, Any]`. They count only for a name with a capital, as constants have.
_REFERENCES = (ast.Name, ast.Attribute, ast.Subscript)
_MAX_CONSTANT_LINES = 200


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
        if value is not before and (is_sole or _line_of(value) == first_line):
            known.pop(name, None)
            known[name] = value, text


def current(namespace: dict[str, Any]) -> dict[str, str]:
    """The text for each name that still means what it was defined as, oldest first."""
    for name in [name for name, (value, _) in known.items() if namespace.get(name, _MISSING) is not value]:
        del known[name]
    return {name: text for name, (_, text) in known.items()}


def _line_of(value: object) -> int | None:
    """It asks no other kind of value, whose `__getattr__` may do anything."""
    if isinstance(value, FunctionType):
        return value.__code__.co_firstlineno
    return vars(value).get("__firstlineno__") if isinstance(value, type) else None


def _note_constant(name: str, value: Any) -> None:
    is_short = value.end_lineno - value.lineno < _MAX_CONSTANT_LINES and value.end_col_offset < 10_000
    is_reference = isinstance(value, _REFERENCES) and not name.islower()
    constants.pop(name, None)
    if not is_short or not (is_reference or isinstance(value, _MAY_BE_CONSTANT)):
        return
    if all(_is_repeatable(node, name) for node in ast.walk(value)):
        constants[name] = ast.unparse(value)


def _is_repeatable(node: ast.AST, assigned: str) -> bool:
    if isinstance(node, ast.Call):
        return called_name(node) in MAKE_CONSTANTS or called_name(node) in _MAKE_MORE_CONSTANTS
    reads_itself = isinstance(node, ast.Name) and node.id == assigned
    return not reads_itself and not isinstance(node, ast.Await | ast.NamedExpr)


def _statements(outline: Outline) -> Iterator[tuple[str, ast.stmt]]:
    yield from ((node.name, node) for kind in _DEFINITIONS for node in outline.all(kind))
    yield from ((node.name.id, node) for node in outline.all(ast.TypeAlias))
    for node in outline.all(ast.Assign):
        makes_class = isinstance(node.value, ast.Call) and called_name(node.value) in MAKE_CLASSES
        is_definition = makes_class or isinstance(node.value, ast.Lambda)
        if is_definition and len(node.targets) == 1 and (name := assigned_name(node)):
            yield name, node
