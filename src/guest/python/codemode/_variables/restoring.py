"""Puts saved variables back into a session.

Functions and classes come back by running their source again. That may read variables, and may change them,
as a decorator does that adds to a list. So the variables are loaded twice: first for the definitions to use,
and then afresh for the session to keep.
"""

import importlib
import io
import json
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from .. import _packages
from . import VERSION, definitions, is_given

_MAX_NAMED = 30


def restore(saved: bytes, namespace: dict[str, Any], run: Callable[[str], None]) -> list[str]:
    """`run` runs a definition's source. Gives the notes for the reply."""
    head = json.loads(io.BytesIO(saved).readline())
    if head["version"] != VERSION:
        raise ValueError("they were saved by a newer version of codemode.")
    lost: dict[str, str] = head["leftOut"]
    held = (name for name in head["names"] if name in namespace and name != "_")
    replaced = [name for name in held if not is_given(name, namespace[name])]
    definitions.constants.update(head["constants"])
    _import(head["modules"], head["submodules"], namespace, lost)

    undefined = _define_all(saved, head, namespace, run) if head["sources"] else {}
    unpickler = _Unpickler(saved, undefined)
    for index, name in enumerate(head["names"]):
        try:
            value = unpickler.load()
        except Exception as error:
            lost |= dict.fromkeys(head["names"][index:], f"loading {name} raised {type(error).__name__}")
            break
        if name not in head["sources"]:
            namespace[name] = value
        elif name not in undefined:
            try:
                definitions.set_state(namespace[name], value)
            except Exception as error:
                lost[name] = f"setting its attributes raised {type(error).__name__}"
    lost |= dict.fromkeys(undefined, "its definition failed this time")
    for name in lost.keys() & head["sources"].keys():
        namespace.pop(name, None)  # Without its state it would work, and give other results.
    notes: dict[str, list[str]] = {
        "These variables did not come back": [f"{name} ({why})" for name, why in lost.items()],
        "Variables of the resumed run took the place of this session's own": replaced,
        "Earlier scripts had changed these, and the changes are gone": head["surroundings"],
    }
    for items in notes.values():
        if len(items) > _MAX_NAMED:
            items[_MAX_NAMED:] = [f"and {len(items) - _MAX_NAMED} more"]
    return [f"{opening}: {', '.join(items)}." for opening, items in notes.items() if items]


class _Unpickler(pickle.Unpickler):
    def __init__(self, saved: bytes, undefined: dict[str, str]) -> None:
        stream = io.BytesIO(saved)
        stream.readline()
        super().__init__(stream)
        self._undefined = undefined

    def find_class(self, module_name: str, global_name: str, /) -> Any:
        if module_name == "__main__" and global_name.partition(".")[0] in self._undefined:
            return self.find_undefined(global_name)
        _packages.script_imports.add(module_name.partition(".")[0])
        return super().find_class(module_name, global_name)

    def find_undefined(self, name: str) -> Any:
        raise NameError(name)


def _define_all(
    saved: bytes, head: dict[str, Any], namespace: dict[str, Any], run: Callable[[str], None]
) -> dict[str, str]:
    """Runs the definitions, with variables that are then thrown away. Gives the definitions that failed."""
    undefined: dict[str, str] = dict(head["sources"])

    def define_possible() -> None:
        for name, text in list(undefined.items()):
            with suppress(Exception):  # It may need a variable that comes later.
                run(text)
                del undefined[name]

    class Defining(_Unpickler):
        def find_undefined(self, name: str) -> Any:
            define_possible()
            # A table of handlers holds functions that can be defined only once the table is there.
            return _NotYet if name.partition(".")[0] in undefined else self.find_class("__main__", name)

    unpickler = Defining(saved, undefined)
    loaded: dict[str, Any] = {}
    with suppress(Exception):  # The second load reports it.
        for name in head["names"]:
            value = unpickler.load()
            if name not in head["sources"] and value is not _NotYet:
                namespace[name] = loaded[name] = value
            if not undefined:
                break
    define_possible()
    for name in loaded:
        namespace.pop(name, None)
    return undefined


class _NotYet:
    """Stands in for a function or class in the first load. Pickle can make instances, and a call raises."""

    def __new__(cls, *_args: object, **_kwargs: object) -> Self:
        return super().__new__(cls)

    def __init__(self, *_args: object, **_kwargs: object) -> None:
        raise NameError("This was used before its definition had run again.")

    def __setstate__(self, _state: object) -> None:
        pass


def _import(
    modules: dict[str, str], submodules: list[str], namespace: dict[str, Any], lost: dict[str, str]
) -> None:
    _packages.script_imports.update(module.partition(".")[0] for module in modules.values())
    for name, module in modules.items():
        try:
            namespace[name] = importlib.import_module(module)
        except Exception as error:
            lost[name] = f"importing it raised {type(error).__name__}"
    definitions.submodules.update(submodules)
    for module in submodules:
        with suppress(Exception):
            importlib.import_module(module)
