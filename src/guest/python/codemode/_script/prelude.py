"""Names that scripts use without importing or defining them, where there is no doubt what is meant."""

import builtins
import importlib
import sys
from typing import Any

from .outline import Outline

_MODULES = """
    ast asyncio base64 collections csv dataclasses decimal functools glob hashlib heapq io itertools json math
    operator os pathlib pprint random re shutil sqlite3 statistics string sys textwrap time traceback
    typing uuid zoneinfo
"""
_MEMBERS = {
    "codemode": "LimitError PolicyError ToolError UpstreamError ValidationError",
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "dataclasses": "asdict dataclass",
    "datetime": "timedelta timezone",
    "decimal": "Decimal",
    "pathlib": "Path",
    "typing": "Any Dict List Optional",
    "zoneinfo": "ZoneInfo",
}
_ORIGINS = {name: module for module, names in _MEMBERS.items() for name in names.split()}
_KNOWN_MODULES = frozenset(_MODULES.split())
_USUAL_IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "requests": "import requests",
    "date": "from datetime import date",
    "gather": "from asyncio import gather",
    "sleep": "from time import sleep",
    "mean": "from statistics import mean",
    "sqrt": "from math import sqrt",
}
_JSON_WORDS = {"true": True, "false": False, "null": None}
_DATETIME_METHODS = frozenset({"now", "utcnow", "today", "fromisoformat", "fromtimestamp", "strptime"})


def import_line(name: str) -> str | None:
    """The import that a name is usually given by, where it is too much of a guess to do it unasked."""
    if name in _USUAL_IMPORTS:
        return _USUAL_IMPORTS[name]
    return f"import {name}" if name in sys.stdlib_module_names else None


def undefined_names(outline: Outline, namespace: dict[str, Any]) -> list[str]:
    """The names that the script reads and that nothing defines, after supplying those we can."""
    undefined: list[str] = []
    for name in outline.uses:
        if name[0] == "." or name in outline.bindings or name in namespace or hasattr(builtins, name):
            continue
        if name in _JSON_WORDS:
            namespace[name] = _JSON_WORDS[name]
        elif name in _ORIGINS:
            namespace[name] = getattr(importlib.import_module(_ORIGINS[name]), name)
        elif name in _KNOWN_MODULES or name == "datetime":
            namespace[name] = _import_as_used(name, outline)
        else:
            undefined.append(name)
    return undefined


def _import_as_used(name: str, outline: Outline) -> object:
    """The module, or its member of the same name: `datetime.now()` and `pprint(x)` mean the member."""
    module = importlib.import_module(name)
    attributes = {getattr(outline.parents[use], "attr", None) for use in outline.uses[name]}
    means_member = attributes & _DATETIME_METHODS or any(map(outline.call_of, outline.uses[name]))
    return getattr(module, name, module) if means_member else module
