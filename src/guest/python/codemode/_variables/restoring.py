"""Puts saved variables back into a session, and names those that are lost."""

import importlib
import io
import json
import pickle
import re
from collections.abc import Callable, Container
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any

from .. import _packages
from . import VERSION, definitions, is_given, sources, surroundings
from .survey import Survey

# Past this many, a lost variable is named without its reason, and other lists are cut.
_MAX_EXPLAINED = 30

# Why each variable that this sandbox did not get was lost.
_lost: dict[str, str] = {}


class Unpickler(pickle.Unpickler):
    def __init__(self, saved: bytes) -> None:
        stream = io.BytesIO(saved)
        stream.readline()
        super().__init__(stream)

    def find_class(self, module_name: str, global_name: str, /) -> Any:
        _packages.script_imports.add(module_name.partition(".")[0])
        return super().find_class(module_name, global_name)

    def load_all(self, names: list[str], keep: Callable[[str, Any], None], lost: dict[str, str]) -> None:
        for index, name in enumerate(names):
            try:
                value = self.load()
            except Exception as error:
                # The later pickles may refer to what this one did not finish.
                lost |= dict.fromkeys(names[index:], f"loading {name} raised {type(error).__name__}")
                return
            keep(name, value)


def restore(
    saved: bytes, namespace: dict[str, Any], mended: Container[str], run: Callable[[str], None]
) -> list[str]:
    """Gives the notes for the reply. The caller gives the `mended` names other values afterwards.

    `run` runs a definition's source, which only version 1 needs.
    """
    head = json.loads(io.BytesIO(saved).readline())
    if head["version"] > VERSION:
        raise ValueError("they were saved by a newer version of codemode.")
    lost: dict[str, str] = head["leftOut"]
    own = {name: value for name, value in namespace.items() if not is_given(name, value)}
    _import(head["modules"], head["submodules"], namespace, lost)
    unverified: list[str] = []
    if head["version"] == 1:
        from . import version_1

        unverified = version_1.load(saved, head, namespace, lost, run)
    else:
        sources.learn_names(head["known"])
        _load(saved, head, namespace, lost)
    _drop_lost(head["names"], namespace, lost, own, mended)
    back = [name for name in head["names"] if name not in lost]
    definitions.constants.update(head["constants"])
    definitions.known.update(
        {name: (namespace[name], text) for name, text in head["sources"].items() if name in back}
    )
    _lost.update(lost)
    without: dict[str, list[str]] = head.get("without", {})

    def still_here(names: list[str]) -> list[str]:
        return _first_of([name for name in names if name in back and name not in mended])

    replaced = [name for name in back if name in own and name != "_"]
    missing = {name: why for name, why in lost.items() if name not in own and name not in mended}
    unchanged = {name: why for name, why in lost.items() if name in own}
    gone: list[str] = [] if head.get("sandbox") == surroundings.sandbox_id else head["surroundings"]
    notes: dict[str, list[str]] = {
        "These variables did not come back": _explained(missing),
        "These variables could not be put back, so they keep their present values, with any changes that an "
        "earlier try made": _explained(unchanged),
        "These results came back without their images and other content blocks": still_here(
            without.get("blocks", [])
        ),
        "The exceptions in these came back without their tracebacks": still_here(
            without.get("traceback", [])
        ),
        "These came back as copies, so a change to one no longer reaches the module or array that it shared "
        "its data with": still_here(head.get("copied", [])),
        "An earlier version of codemode saved only the source of these, so their decorators or base "
        "classes ran again, with today's variables": [name for name in unverified if name in back],
        "Variables of the resumed run took the place of this session's own": _first_of(replaced),
        "Earlier scripts had changed these, and the changes are gone": _first_of(gone),
    }
    return [f"{opening}: {', '.join(items)}." for opening, items in notes.items() if items]


def notes_on(error: BaseException, namespace: dict[str, Any]) -> list[str]:
    """A script may miss a lost variable long after the reply that named it."""
    quoted: list[str] = re.findall(r"""['"](\w+)['"]""", str(error)) if type(error) is NameError else []
    missed = (name for name in dict.fromkeys(quoted) if name in _lost and name not in namespace)
    return [f"{name} was lost with an earlier sandbox ({_lost[name]}). Define it again." for name in missed]


def _load(saved: bytes, head: dict[str, Any], namespace: dict[str, Any], lost: dict[str, str]) -> None:
    def keep(name: str, value: Any) -> None:
        # An unchanged value from the `globals` setting gives way if the setting has been edited since.
        if name not in head["given"] or is_given(name, value):
            namespace[name] = value

    Unpickler(saved).load_all(head["names"], keep, lost)
    head["names"] = [name for name in head["names"] if name in namespace or name in lost]


def _explained(reasons: dict[str, str]) -> list[str]:
    explained = [f"{name} ({why})" for name, why in reasons.items()]
    return [*explained[:_MAX_EXPLAINED], *list(reasons)[_MAX_EXPLAINED:]]


def _first_of(items: list[str]) -> list[str]:
    more = len(items) - _MAX_EXPLAINED
    return [*items[:_MAX_EXPLAINED], f"and {more} more"] if more > 0 else items


def _drop_lost(
    names: list[str],
    namespace: dict[str, Any],
    lost: dict[str, str],
    own: dict[str, Any],
    mended: Container[str],
) -> None:
    """Adds to `lost` all whose code reads a lost variable. The session's `own` values stay."""
    if not lost:
        return
    survey, globals_read = Survey(), cache(sources.globals_read)
    reads: dict[str, list[str]] = {}
    for name in (each for each in names if each not in lost):
        held = survey.reach_of(namespace[name]).own
        functions = (each for each in held if type(each) is FunctionType and each.__globals__ is namespace)
        reads[name] = [read for function in functions for read in globals_read(function.__code__)]
    gone = [name for name in lost if name not in own and name not in mended]
    for missing in gone:
        for name in [each for each in reads if each not in lost and missing in reads[each]]:
            lost[name] = f"it uses {missing}"
            if name not in own and name not in mended:
                gone.append(name)
    for name in lost:
        namespace.pop(name, None)
    namespace.update({name: own[name] for name in lost if name in own})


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
