"""Unpacks a package when an import first needs it. The gateway decides which there are."""

import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder

from . import _pipe


class _Finder:
    """Stands last among the finders, so it hears only of modules that are not here yet."""

    def __init__(self) -> None:
        self.has_packages = False
        self.script_imports: set[str] = set()
        self.advice: dict[str, str | None] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        from_script = name in self.script_imports
        if path is not None or name in sys.stdlib_module_names or not (from_script or self.has_packages):
            return None
        try:
            found = _pipe.request("packages.find", {"module": name, "fromScript": from_script}).result
            self.advice[name] = found.get("advice")
            if found["wheels"]:
                from ._packages_unpack import unpack

                unpack(found["wheels"])
        except _pipe.GatewayError as error:
            # Not raised: a library that probes for an optional module expects a plain "not found".
            self.advice[name] = error.message
        return PathFinder.find_spec(name)


_finder = _Finder()


def load(names: list[str]) -> None:
    """Makes the configured packages importable."""
    _finder.has_packages = bool(names)
    sys.meta_path.append(_finder)


def load_imports(modules: Iterable[str]) -> None:
    """Notes the top-level modules that a script imports. Only those can be loaded automatically."""
    _finder.script_imports.update(modules)


def explain(module: str) -> str | None:
    """Why a module could not be imported, and what would help."""
    return _finder.advice.get(module)
