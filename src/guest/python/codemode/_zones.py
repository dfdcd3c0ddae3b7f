"""Gives `zoneinfo` its data. It looks for the `tzdata` package, which the gateway hands over on first use."""

import sys
from importlib.machinery import ModuleSpec
from zipimport import zipimporter

from . import _pipe

_ARCHIVE = "/lib/tzdata.zip"


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "tzdata":
            return None
        content = _pipe.request("packages.zones", {}).body
        with open(_ARCHIVE, "wb") as file:
            file.write(content)
        return zipimporter(_ARCHIVE).find_spec(name)


def install() -> None:
    sys.meta_path.append(_Finder())
