"""Unpacks a package when an import first needs it. The gateway decides which there are."""

import sys
from importlib.machinery import ModuleSpec, PathFinder

from .. import _pipe

# The top-level modules that scripts import. Only those can be loaded automatically.
script_imports: set[str] = set()
# Why a module could not be imported, and what would help.
advice: dict[str, str | None] = {}


class Finder:
    """Stands last among the finders, so it hears only of modules that are not here yet."""

    def __init__(self, configured: list[str]) -> None:
        self._configured = configured

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        from_script = name in script_imports
        if path is not None or name in sys.stdlib_module_names or not (from_script or self._configured):
            return None
        try:
            found = _pipe.request("packages.find", {"module": name, "fromScript": from_script}).result
            advice[name] = found.get("advice")
            if found["wheels"]:
                from .wheels import unpack

                unpack(found["wheels"])
        except _pipe.GatewayError as error:
            # Not raised: a library that probes for an optional module expects a plain "not found".
            advice[name] = error.message
        return PathFinder.find_spec(name)
