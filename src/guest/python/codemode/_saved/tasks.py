"""Does a `SavedScriptTask` of core/sandbox.ts for the gateway."""

import json
from typing import Any

from .._worker.entrypoints import Refusal
from . import outline, wrapping


def run(task: dict[str, Any]) -> dict[str, Any]:
    try:
        if "outline" in task:
            value = [outline.describe(text) for text in task["outline"]]
        else:
            value = wrapping.wrap(task["wrap"], task["summary"], task["servers"])
    except Refusal as refusal:
        return {"error": {"type": "Refusal", "message": str(refusal), "text": str(refusal)}, "notes": []}
    return {"value": {"text": json.dumps(value)}, "notes": []}
