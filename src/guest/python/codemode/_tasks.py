"""Does an `OwnTask` of core/sandbox.ts for the gateway."""

import json
import sys
from pathlib import Path
from typing import Any

from . import _pipe
from ._saved import outline, wrapping

_MICROPIP = Path("/lib/micropip.whl")


def run(task: dict[str, Any]) -> dict[str, Any]:
    return {"value": {"text": json.dumps(_result_of(task))}, "notes": []}


def _result_of(task: dict[str, Any]) -> object:
    if "outline" in task:
        return [outline.describe(text) for text in task["outline"]]
    if "wrap" in task:
        return wrapping.wrap(task["wrap"], task["summary"], task["servers"])
    if "compile" in task:
        from ._packages.bytecode import compile_wheel

        return compile_wheel()
    return _resolve(task["resolve"])


def _resolve(wanted: dict[str, Any]) -> None:
    _MICROPIP.write_bytes(_pipe.request("packages.micropip", {}).body)
    sys.path.append(str(_MICROPIP))
    from ._packages.resolver import resolve

    _pipe.request("packages.resolved", {"wheels": resolve(**wanted)})
