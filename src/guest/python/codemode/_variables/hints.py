"""Keeps the objects of type hints, which pickle would look up by a name that a script may have given away."""

import ast
import typing
from annotationlib import ForwardRef
from collections.abc import Callable
from types import FunctionType
from typing import Any

from .functions import set_attributes
from .naming import Call, Reduced, session_globals

_OF_VARIABLES = ("covariant", "contravariant", "infer_variance", "bound", "default")
_OF_REFERENCES = ("__forward_module__", "__forward_is_class__", "__owner__", "__extra_names__")


def _reduce_variable(variable: Any) -> Reduced:
    options = {name: getattr(variable, f"__{name}__", None) for name in _OF_VARIABLES}
    options = {name: value for name, value in options.items() if value or name == "default"}
    args = variable.__name__, *getattr(variable, "__constraints__", ())
    return make, (type(variable), args, options, variable.__module__)


def _reduce_new_type(new_type: Any) -> Reduced:
    return make, (typing.NewType, (new_type.__qualname__, new_type.__supertype__), {}, new_type.__module__)


def make(kind: Any, args: tuple[Any, ...], options: dict[str, Any], module: str) -> Any:
    hint = kind(*args, **options)
    hint.__module__ = module
    return hint


def _reduce_alias(alias: Any) -> Reduced:
    if alias.__type_params__:
        return make_generic_alias, (alias.__name__, alias.__value__, alias.__type_params__)
    # The value comes after the alias, since it may hold the alias.
    holder: list[Any] = []
    return make_alias, (alias.__name__, holder), (holder, alias.__value__), None, None, set_alias_value


def make_generic_alias(name: str, value: Any, parameters: tuple[Any, ...]) -> Any:
    # An alias belongs to the module of the function that makes it.
    call = FunctionType(_call.__code__, session_globals())
    return call(typing.TypeAliasType, name, value, type_params=parameters)


def _call(function: Any, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


def make_alias(name: str, holder: list[Any]) -> Any:
    """Only a `type` statement makes an alias whose value can come later."""
    statement = ast.TypeAlias(ast.Name(name, ast.Store()), [], ast.Call(ast.Name("<value>")))
    namespace: dict[str, Any] = {"__name__": "__main__", "<value>": holder.pop}
    exec(compile(ast.fix_missing_locations(ast.Module([statement])), "<alias>", "exec"), namespace)
    return namespace[name]


def set_alias_value(_alias: object, state: tuple[list[Any], Any]) -> None:
    holder, value = state
    holder.append(value)


def _reduce_reference(reference: Any) -> Reduced:
    """A name that an annotation used before it was defined."""
    attributes = {name: getattr(reference, name) for name in _OF_REFERENCES}
    if reference.__globals__ is not None:
        attributes["__globals__"] = Call(session_globals)
    return ForwardRef, (reference.__forward_arg__,), attributes, None, None, set_attributes


REDUCERS: dict[Any, Callable[[Any], Reduced]] = {
    **dict.fromkeys((typing.TypeVar, typing.ParamSpec, typing.TypeVarTuple), _reduce_variable),
    typing.NewType: _reduce_new_type,
    typing.TypeAliasType: _reduce_alias,
    ForwardRef: _reduce_reference,
}
