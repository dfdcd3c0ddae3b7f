"""Decides whether running a definition that version 1 saved would give what it gave the first time.

An expression is certain if it reads only modules, their members and earlier definitions, and calls only what
is known to depend on nothing else. For any other, version 1 must have kept the value.
"""

import ast
import builtins
from collections.abc import Container
from enum import EnumType
from types import ModuleType
from typing import Any

from .._script.outline import assigned_name, called_name
from .._script.source import parse
from . import definitions, naming

_PURE = (
    definitions.MAKE_CLASSES
    | definitions.MAKE_CONSTANTS
    | {"dataclass", "field", "auto", "property", "wraps", "contextmanager", "Lock", "Semaphore", "Counter"}
    | {"list", "dict", "tuple", "range", "float", "int", "str", "len", "defaultdict", "deque", "datetime"}
)
_CACHES = ("cache", "lru_cache")


class Uncertain(Exception):
    """The message names what version 1 did not keep."""


class Rerun:
    """`state` is what version 1 kept. `later` has the definitions that are newer, or lost."""

    def __init__(
        self, text: str, namespace: dict[str, Any], later: Container[str], state: dict[str, Any]
    ) -> None:
        self.statement = parse(text, "<saved>").body[0]
        self.is_changed = False
        self.runs_script_code = False
        self._namespace = namespace
        self._later = later
        self._state = state
        # The attributes that come from today's variables, and must equal the kept ones.
        self._witnesses: list[str] = []
        match self.statement:
            case ast.FunctionDef(decorator_list=[]) | ast.AsyncFunctionDef(decorator_list=[]):
                self._drop_defaults(self.statement.args)
            case ast.Assign(value=ast.Lambda(args=arguments)):
                self._drop_defaults(arguments)
            case ast.Assign(value=ast.Call() as call) if called_name(call) == "namedtuple":
                if not self._is_certain(call, set()):
                    self._witness(
                        call.args + [word.value for word in call.keywords], "_fields", "_field_defaults"
                    )
            case _:
                self._check(self.statement, set())

    def require_same(self, value: Any, state: dict[str, Any]) -> None:
        for name in self._witnesses:
            if name not in state or repr(getattr(value, name)) != repr(state[name]):
                raise Uncertain(f"the value that {name} was defined with")

    def _drop_defaults(self, arguments: ast.arguments) -> None:
        """Those of a function with no decorator were kept."""
        self.is_changed = not all(type(each) is ast.Constant for each in _defaults_of(arguments))
        arguments.defaults = [ast.Constant(None) for _ in arguments.defaults]
        arguments.kw_defaults = [each and ast.Constant(None) for each in arguments.kw_defaults]

    def _check(self, node: ast.stmt, local: set[str]) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._check_makers(node.decorator_list, local)
                for default in _defaults_of(node.args):
                    self._require(default, local)
                    if isinstance(default, ast.List | ast.Dict | ast.Set):  # Calls may have filled it.
                        raise Uncertain(f"what a default of {node.name} held")
            case ast.ClassDef():
                self._check_makers(
                    [*node.decorator_list, *node.bases, *(w.value for w in node.keywords)], local
                )
                self._check_body(node)
            case ast.Assign(value=value) | ast.AnnAssign(value=value):
                self._require(value or ast.Constant(None), local)
            case ast.TypeAlias():
                pass  # Python evaluates it only when it is used.
            case _:
                self._require(node, local)

    def _check_body(self, node: ast.ClassDef) -> None:
        is_tuple = any("NamedTuple" in ast.unparse(base) for base in node.bases)
        local: set[str] = set()
        for each in node.body:
            name = assigned_name(each) if node is self.statement else None
            value = each.value if name and isinstance(each, ast.Assign | ast.AnnAssign) else None
            if not (name and value) or self._is_certain(value, local):
                self._check(each, local)
                local.add(assigned_name(each) or getattr(each, "name", ""))
            elif is_tuple or node.decorator_list:
                self._witness([value], "_field_defaults" if is_tuple else name)
            elif name in self._state and isinstance(each, ast.Assign | ast.AnnAssign):
                each.value, self.is_changed = ast.Constant(None), True
            else:
                raise Uncertain(f"the value of {ast.unparse(value)}")

    def _check_makers(self, makers: list[ast.expr], local: set[str]) -> None:
        """Decorators, bases and metaclasses."""
        for maker in makers:
            parts = [maker.func, *maker.args, *maker.keywords] if isinstance(maker, ast.Call) else [maker]
            if ast.unparse(parts[0]).rpartition(".")[2] in _CACHES:
                raise Uncertain("the entries of its cache")
            for part in parts:
                self._require(part, local)
            made_by = self._namespace.get(ast.unparse(parts[0]))
            self.runs_script_code = self.runs_script_code or _is_script_hook(made_by)

    def _witness(self, expressions: list[ast.expr], *attributes: str) -> None:
        for expression in expressions:
            if not all(called_name(each) in _PURE for each in ast.walk(expression) if type(each) is ast.Call):
                raise Uncertain(f"the value of {ast.unparse(expression)}")
        self._witnesses += attributes

    def _require(self, node: ast.AST, local: set[str]) -> None:
        if not self._is_certain(node, local):
            raise Uncertain(f"the value of {ast.unparse(node)}")

    def _is_certain(self, node: ast.AST, local: set[str]) -> bool:
        match node:
            case ast.Lambda():
                return all(self._is_certain(each, local) for each in _defaults_of(node.args))
            case ast.Call() if called_name(node) not in _PURE:
                return False
            case ast.Attribute(value=ast.Name(id=name)) if name not in local:
                owner = self._namespace.get(name)
                is_settable = getattr(owner, "__module__", None) == "__main__" and type(owner) is not EnumType
                return not is_settable and self._is_fixed(name)
            case ast.Name(ctx=ast.Load()):
                return node.id in local or self._is_fixed(node.id)
            case _:
                return all(self._is_certain(child, local) for child in ast.iter_child_nodes(node))

    def _is_fixed(self, name: str) -> bool:
        if name in self._later:
            return False
        if name not in self._namespace:
            return hasattr(builtins, name)
        value = self._namespace[name]
        if name in definitions.known or isinstance(value, ModuleType):
            return True
        is_hint = type(value).__module__ == "typing"
        return is_hint or (callable(value) and naming.has_name(value))


def _defaults_of(arguments: ast.arguments) -> list[ast.expr]:
    return [*arguments.defaults, *filter(None, arguments.kw_defaults)]


def _is_script_hook(maker: object) -> bool:
    """Whether a script's own code runs when this decorates a definition, or is its base or metaclass."""
    if not isinstance(maker, type):
        return getattr(maker, "__module__", None) == "__main__"
    own = [each for each in maker.__mro__ if naming.is_own_class(each)]
    is_meta = naming.is_own_class(type(maker)) or (bool(own) and issubclass(maker, type))
    return is_meta or any("__init_subclass__" in vars(each) for each in own)
