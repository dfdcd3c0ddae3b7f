"""Keeps an enum's members by value. Its own `__new__` and `__init__` do not run again."""

from enum import Enum, EnumType, Flag
from typing import Any, cast

from .naming import Call, Reduced, Unsavable

_DATA_TYPES: tuple[Any, ...] = (int, float, complex, str, bytes, tuple)
_SAMPLE = Flag("_SAMPLE", {"B": 2, "A": 1})
# The enum module works these out from the members.
_TABLES = {name for name in vars(_SAMPLE) if name[:2] != "__"} - {"A", "B", "_generate_next_value_"}
_OF_EVERY_MEMBER = ("_value_", "_name_", "__objclass__", "_sort_order_", "_inverted_")


def generated_in(kind: Any) -> set[str]:
    return {*_TABLES, *kind._member_map_} if isinstance(kind, EnumType) else set()


def members_of(kind: Any) -> dict[str, tuple[Any, tuple[Any, ...]]]:
    """By name: the value, and the arguments that make the number or text which the member itself is."""
    data_type = _data_type_of(kind)
    members: dict[str, Any] = kind._member_map_
    return {
        name: (member._value_, () if data_type is object else data_type.__getnewargs__(member))
        for name, member in members.items()
    }


def extras_of(kind: Any) -> dict[str, dict[str, Any]]:
    """By name: the attributes that a member was given."""
    return {
        name: {key: item for key, item in member.__dict__.items() if key not in _OF_EVERY_MEMBER}
        for name, member in kind._member_map_.items()
    }


def shell_of(kind: Any) -> tuple[Any, ...]:
    if type(cast("object", kind)) is not EnumType:
        raise Unsavable(f"the enum {kind.__name__} has a metaclass of its own")
    if _data_type_of(kind) is object and kind._member_type_.__new__ is not object.__new__:
        raise Unsavable(f"the members of {kind.__name__} are of the type {kind._member_type_.__name__}")
    return kind.__name__, kind.__qualname__, members_of(kind), getattr(kind, "_boundary_", None)


def make(
    bases: tuple[type, ...], name: str, qualified_name: str, members: dict[str, Any], boundary: Any
) -> type:
    def new_member(kind: Any, member_name: str) -> Any:
        value, args = members[member_name]
        member = _data_type_of(kind).__new__(kind, *args)
        member._value_ = value
        return member

    def do_nothing(*_args: object) -> None:
        pass

    body: Any = EnumType.__prepare__(name, bases)
    body.update({"__qualname__": qualified_name, "__new__": new_member, "__init__": do_nothing})
    body.update({member_name: member_name for member_name in members})
    kind = EnumType(name, bases, body, boundary=boundary)
    for borrowed in ("__init__", "__new_member__"):
        type.__delattr__(kind, borrowed)
    return kind


def steps_for(kind: Any) -> list[Call]:
    if not isinstance(kind, EnumType):
        return []
    tables: Any = kind
    by_value = {value: each._name_ for value, each in tables._value2member_map_.items() if _is_named(each)}
    return [Call(finish_members, kind, extras_of(kind), by_value)]


def finish_members(kind: Any, extras: dict[str, dict[str, Any]], by_value: dict[Any, str]) -> None:
    for name, attributes in extras.items():
        kind._member_map_[name].__dict__.update(attributes)
    kind._value2member_map_.update({value: kind._member_map_[name] for value, name in by_value.items()})


def reduce_member(member: Enum) -> Reduced:
    if _is_named(member):
        return named_member, (type(member), member._name_)
    if isinstance(member, Flag):
        return type(member), (member._value_,)
    raise Unsavable(f"a value of {type(member).__name__} is none of its members")


def named_member(kind: Any, name: str) -> Enum:
    return kind._member_map_[name]


def _data_type_of(kind: type) -> Any:
    return next((each for each in _DATA_TYPES if each in kind.__mro__), object)


def _is_named(member: Enum) -> bool:
    return type(member)._member_map_.get(member._name_) is member
