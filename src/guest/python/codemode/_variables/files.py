"""Keeps the closed file that every `with open(...) as f` leaves in a variable."""

import io
import os
from typing import Any

from .naming import Reduced, Unsavable

KINDS = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.BufferedRandom)


def reduce_file(file: Any) -> Reduced:
    if not file.closed:
        raise Unsavable("an open file cannot be saved")
    if not isinstance(getattr(file, "name", None), str) or not hasattr(file, "mode"):
        return NotImplemented
    options = {name: getattr(file, name) for name in ("encoding", "errors") if hasattr(file, name)}
    return closed_file, (file.name, file.mode, options)


def closed_file(name: str, mode: str, options: dict[str, Any]) -> Any:
    """It does not touch the file of that name."""
    with open(name, mode, opener=lambda _path, _flags: os.open(os.devnull, os.O_RDWR), **options) as file:
        return file
