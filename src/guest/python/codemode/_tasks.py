"""Does an `OwnTask` of core/sandbox.ts for the gateway."""

import json
import sys
from pathlib import Path
from typing import Any

from . import _pipe
from ._saved import outline, wrapping

_MICROPIP = Path("/lib/micropip.whl")


def run(task: dict[str, Any]) -> dict[str, Any]:
    result = None
    if "outline" in task:
        result = [outline.describe(text) for text in task["outline"]]
    elif "wrap" in task:
        result = wrapping.wrap(task["wrap"], task["summary"], task["servers"])
    elif "compile" in task:
        from ._packages.wheels import compile_wheel

        compile_wheel()
    else:
        _MICROPIP.write_bytes(_pipe.request("packages.micropip", {}).body)
        sys.path.append(str(_MICROPIP))
        from ._packages.resolver import resolve

        _pipe.request("packages.resolved", {"wheels": resolve(**task["resolve"])})
    return {"value": {"text": json.dumps(result)}, "notes": []}
