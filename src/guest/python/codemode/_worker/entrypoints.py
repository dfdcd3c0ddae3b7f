"""Imports a tool's module in place, and finds the function that an entrypoint names."""

import functools
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

_NEXT_STEP = "Name a function that is defined with `def` at the top of its module."


class Refusal(Exception):
    """Our own reason, which is shown as it is."""


@functools.cache
def import_module(file: PurePosixPath) -> ModuleType:
    folder = file.parent
    sys.path.insert(0, str(folder))
    if folder.name.isidentifier() and os.path.exists(folder / "__init__.py"):
        package = _load(folder.name, folder / "__init__.py")
        return (
            package if file.stem == "__init__" else importlib.import_module(f".{file.stem}", package.__name__)
        )
    return _load(file.stem, file)


def find_function(module: ModuleType, target: str) -> Callable[..., Any]:
    owner, dot, _ = target.partition(".")
    if not hasattr(module, owner):
        raise Refusal(_absence(module, owner))
    found: Any = getattr(module, owner)
    if dot:
        kind = "a nested function" if inspect.isfunction(found) else "a method or an attribute"
    else:
        kind = _wrong_kind(found)
    if kind:
        raise Refusal(f"{target} is {kind}. {_NEXT_STEP}")
    return found


def _load(name: str, file: PurePosixPath) -> ModuleType:
    # A tool in `random.py` must not take the place of a module that is in use.
    while name in sys.modules:
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _wrong_kind(found: Any) -> str | None:
    if inspect.isclass(found):
        return "a class"
    function = inspect.unwrap(found) if callable(found) else found
    if inspect.ismethod(found) or inspect.ismethod(function):
        return "a method"
    if not inspect.isfunction(function):
        return f"of type {type(found).__name__}, not a function"
    if function.__name__ == "<lambda>":
        return "a lambda"
    if "<locals>" in function.__qualname__:
        return f"a nested function ({function.__qualname__}), or its decorator lacks functools.wraps"
    return "a method" if "." in function.__qualname__ else None


def _absence(module: ModuleType, name: str) -> str:
    functions = [
        key
        for key, item in vars(module).items()
        if inspect.isfunction(item) and item.__module__ == module.__name__ and not _wrong_kind(item)
    ]
    return f"The module has no {name!r} at its top level. Its functions: {', '.join(functions) or 'none'}."
