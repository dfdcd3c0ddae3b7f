"""What a script can say to the host, and ask of the gateway's model."""

import json
import os
from collections.abc import Iterable
from typing import Any

from . import _calls, _errors, _pipe

_LEVELS = ("debug", "info", "warning", "error")


def log(*message: object, level: str = "info") -> None:
    """Tells the host something while the script is still running."""
    if level not in _LEVELS:
        raise ValueError(f"level must be one of {_LEVELS}, not {level!r}")
    _pipe.notify("run.log", {"level": level, "message": " ".join(map(str, message))})


def submit_result(summary: str, changed_files: Iterable[object] = ()) -> None:
    """Records what the script changed, for `codemode changes` to show."""
    files = [changed_files] if isinstance(changed_files, str) else list(map(str, changed_files))
    _errors.ask("changes.submit", {"summary": str(summary), "changedFiles": files})


def host_path(path: str | os.PathLike[str] = ".") -> str:
    """Where a local server finds a file of the workspace or of a mount."""
    return _errors.ask("fs.host_path", {"path": os.path.realpath(path)}).result


class AskLlm(_calls.Remote):
    """ask_llm(prompt, context="") -> str: asks the model that the "llm" setting names."""

    _method = "run.ask_llm"
    _name = "codemode.ask_llm"

    def _params(self, args: list[Any], kwargs: _calls.Params) -> _calls.Params:
        return ask_llm(*args, **kwargs)


def ask_llm(prompt: object, context: object = "") -> _calls.Params:
    return {"prompt": _as_text(prompt), "context": _as_text(context)}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
