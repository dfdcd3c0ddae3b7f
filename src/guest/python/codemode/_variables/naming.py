"""What a new sandbox can find by its name, because a module has it. All else is kept by value."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

# What `__reduce__` gives.
type Reduced = tuple[Any, ...]

_HEAP_TYPE = 1 << 9
_IMMUTABLE_TYPE = 1 << 8


class Unsavable(Exception):
    """A value that could not come back exactly. The message is for the reply."""


class Call:
    """In a pickle, this becomes the result of calling `function`."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self.reduced = function, args

    def __reduce__(self) -> Reduced:
        return self.reduced


def session_globals() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def is_importable(module: object) -> bool:
    """The session's own module is not, and neither is that of a saved script."""
    is_loaded = isinstance(module, str) and module in sys.modules
    return is_loaded and module != "__main__" and not str(module).startswith("codemode.saved.")


def has_name(definition: Any) -> bool:
    """Whether importing its module would give this very function or class."""
    module = getattr(definition, "__module__", "")
    if not is_importable(module):
        return False
    found: object = sys.modules[module]
    for part in getattr(definition, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found is definition


def is_own_class(kind: type) -> bool:
    """Whether a script made this class, by itself or through a function such as `namedtuple`."""
    return kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE and not has_name(kind)


def is_built_in(module: object) -> bool:
    """Whether every sandbox has this module."""
    package = str(module).partition(".")[0]
    return package in sys.stdlib_module_names or package == "codemode"


def members_of(module: str) -> dict[int, tuple[str, str]]:
    """By id: the module and name of each of a module's globals."""
    members: dict[str, Any] = getattr(sys.modules[module], "__dict__", {}) if is_importable(module) else {}
    return {id(member): (module, name) for name, member in members.items()}


def member(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def last(*values: Any) -> Any:
    """Lets a pickle load other things before the value that it is after."""
    return values[-1]
