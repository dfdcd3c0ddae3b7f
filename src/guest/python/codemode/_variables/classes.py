"""Keeps a class as an empty shell and the values of its attributes.

No class body, metaclass or `__init_subclass__` runs again, since what they did is in those values. The shell
comes first because an attribute may lead back to the class. Until an attribute is set it is None, so that
using it too early fails, and does not fall back on an inherited one.
"""

import abc
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager
from enum import EnumType
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any, cast

from . import enums, records
from .naming import Call, Reduced, Unsavable, is_built_in, is_own_class, last

_ATOMS = (type(None), bool, int, float, str, bytes)
# Python fills these in by itself.
_CACHES = ("_abc_impl", "__slotnames__", "__classdictcell__")
_SHAPE_THE_SHELL = ("__slots__", "__abstractmethods__")
# Loading a set or a dict of instances calls these.
_NEEDED_FIRST = ("__hash__", "__eq__")


def attributes_of(kind: type) -> dict[str, Any]:
    """All but those that come with the shell, or that `records` makes anew."""
    left_out = {*_CACHES, *records.generated_in(kind), *enums.generated_in(kind)}
    held = vars(kind).items()
    return {name: value for name, value in held if name not in left_out and not is_slot(value, kind)}


def is_slot(value: Any, kind: type) -> bool:
    return type(value) in (GetSetDescriptorType, MemberDescriptorType) and value.__objclass__ is kind


def registered_with(kind: type) -> list[type]:
    """The classes that an abstract class was given with `register`."""
    references = sys.modules["_abc"]._get_dump(kind)[0] if "_abc_impl" in vars(kind) else ()
    return [each for reference in references if (each := reference())]


class Reducer:
    """Serves one pickler."""

    def __init__(self) -> None:
        self._shells: dict[int, Call] = {}
        self.started: set[int] = set()

    def reduce(self, kind: type) -> Reduced:
        if id(kind) in self.started:
            raise Unsavable(f"the members of {kind.__name__} lead back to it")
        self.started.add(id(kind))
        _require_no_library_setup(kind)
        attributes = attributes_of(kind)
        first = {name: attributes[name] for name in _NEEDED_FIRST if name in attributes}
        steps = [
            Call(set_attributes, kind, first),
            (type(kind), *kind.__bases__),
            *records.steps_for(kind),
            *enums.steps_for(kind),
            Call(set_attributes, kind, attributes),
            *(Call(abc.ABCMeta.register, kind, each) for each in registered_with(kind)),
        ]
        return last, (self._shell_of(kind),), steps, None, None, last

    def _shell_of(self, kind: type) -> Call | type:
        """A shell needs only the shells of its bases, whose attributes may hold this class."""
        if not is_own_class(kind):
            return kind
        if id(kind) not in self._shells:
            self._shells[id(kind)] = self._new_shell(kind)
        return self._shells[id(kind)]

    def _new_shell(self, kind: type) -> Call:
        if isinstance(kind, EnumType):
            return Call(make_enum, kind.__bases__, *enums.shell_of(kind))
        body = {
            name: value if type(value) in _ATOMS or name in _SHAPE_THE_SHELL else None
            for name, value in vars(kind).items()
            if name not in _CACHES and not is_slot(value, kind)
        }
        body["__qualname__"] = kind.__qualname__
        bases = tuple(map(self._shell_of, kind.__bases__))
        return Call(make_class, self._shell_of(type(kind)), kind.__name__, bases, body)


def make_class(metaclass: Any, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> type:
    with _without_hooks(bases):
        kind = cast("type", type.__new__(metaclass, name, bases, body))
    if "__hash__" in vars(kind) and "__hash__" not in body:  # Python adds it beside an `__eq__`.
        type.__delattr__(kind, "__hash__")
    if issubclass(metaclass, abc.ABCMeta):
        sys.modules["_abc"]._abc_init(kind)
    return kind


def make_enum(bases: tuple[type, ...], *shell: Any) -> type:
    with _without_hooks(bases):
        return enums.make(bases, *shell)


def set_attributes(kind: type, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        type.__setattr__(kind, name, value)


@contextmanager
def _without_hooks(bases: tuple[type, ...]) -> Generator[None]:
    """Python has no way to make a class that does not call `__init_subclass__`."""
    owners = [each for base in bases for each in base.__mro__[:-1] if "__init_subclass__" in vars(each)]
    hooks: list[tuple[type, Callable[..., None]]] = [
        (each, vars(each)["__init_subclass__"]) for each in owners
    ]
    try:
        for owner in owners:
            type.__setattr__(owner, "__init_subclass__", staticmethod(lambda: None))
        yield
    finally:
        for owner, hook in hooks:
            type.__setattr__(owner, "__init_subclass__", hook)


def _require_no_library_setup(kind: type) -> None:
    """A library that hears of each new class may keep what it learns where we cannot see it."""
    hooked = (base for base in kind.__mro__ if "__init_subclass__" in vars(base))
    for each in (*type.mro(type(kind)), *hooked):
        library = str(each.__module__).partition(".")[0]
        # pydantic keeps all of it in the class.
        if not (is_own_class(each) or is_built_in(library) or library == "pydantic"):
            raise Unsavable(f"{library} sets {kind.__name__} up when it is defined")
