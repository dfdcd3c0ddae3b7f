"""Does an `OwnTask` of core/sandbox.ts for the gateway."""

import json
import operator
import sys
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

from . import _pipe, _results
from ._saved import outline, wrapping

_MICROPIP = Path("/lib/micropip.whl")


def run(task: dict[str, Any]) -> dict[str, Any]:
    result = None
    if "outline" in task:
        result = [outline.describe(text) for text in task["outline"]]
    elif "wrap" in task:
        result = wrapping.wrap(task["wrap"], task["summary"], task["servers"])
    elif "textOf" in task:
        result = format(reduce(operator.getitem, task["path"], _result_of(task["textOf"])))
    elif "compile" in task:
        from ._packages.wheels import compile_wheel

        compile_wheel()
    else:
        _MICROPIP.write_bytes(_pipe.request("packages.micropip", {}).body)
        sys.path.append(str(_MICROPIP))
        from ._packages.resolver import resolve

        _pipe.request("packages.resolved", {"wheels": resolve(**task["resolve"])})
    return {"value": {"text": json.dumps(result)}, "notes": []}


@lru_cache(maxsize=100)
def _result_of(call_id: int) -> Any:
    """Many writes may each name a part of one large result."""
    return _results.decode(_pipe.request("run.result", {"id": call_id}), "")
