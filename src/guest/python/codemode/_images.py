"""Pictures on their way to the host."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

from . import _drawings, _notes, _pipe
from ._results import Block, Mixed

_SVG = re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<svg\b")
_SVG_HEAD = 2000
# The gateway works out which of these formats it is.
_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"GIF8", b"RIFF")


def show(*pictures: Any) -> None:
    """Puts images in the reply: a result or its blocks, a figure, a PIL image, a path, or bytes."""
    for picture in each_once(pictures):
        if send_if_image(picture):
            continue
        if isinstance(picture, Mixed):
            show(*(block for block in picture._blocks if block.is_image))
        elif isinstance(picture, list | tuple):
            show(*cast("list[Any]", picture))
        elif is_array_of_objects(picture):
            show(*picture.flat)
        elif isinstance(picture, str) and _SVG.match(picture[:_SVG_HEAD].encode()):
            _save_svg(picture.encode())
        elif isinstance(picture, str | os.PathLike):
            _send_file(Path(cast("str", picture)).read_bytes())
        elif hasattr(type(cast("object", picture)), "_repr_svg_"):
            _save_svg(picture._repr_svg_().encode())
        elif isinstance(picture, bytes | bytearray):
            _send_file(bytes(picture))
        else:
            raise TypeError(f"codemode.show takes images, and this {type(picture).__name__} is none.")


def send_if_image(value: Any) -> bool:
    if isinstance(value, Block):
        if value.is_image and "svg" in value.mime_type:
            _save_svg(value.bytes)
        elif value.is_image:
            _pipe.notify("run.image", {}, value.bytes)
        return value.is_image
    drawing = _drawings.drawing_of(value)
    if drawing is not None:
        _send_file(_drawings.png_of(drawing))
    return drawing is not None


def each_once(values: Iterable[Any]) -> list[Any]:
    """Puts a figure in place of all its parts, since drawing it takes long."""
    wholes = (value if (drawing := _drawings.drawing_of(value)) is None else drawing for value in values)
    return list({id(whole): whole for whole in wholes}.values())


def is_array_of_objects(value: Any) -> bool:
    """`plt.subplots` and pandas give their axes in such an array."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray) and value.dtype.kind == "O"


def show_figures(*_args: Any, **_kwargs: Any) -> None:
    """Stands in for `pyplot.show`, which has no window to open."""
    pyplot = sys.modules["matplotlib.pyplot"]
    show(*map(pyplot.figure, pyplot.get_fignums()))
    pyplot.close("all")


def _save_svg(data: bytes) -> None:
    """Models take no SVG, so the user gets it as a file."""
    path = Path("/workspace", f"figure-{hashlib.sha256(data).hexdigest()[:8]}.svg")
    path.write_bytes(data)
    _notes.add(f"A reply cannot show an SVG, so it was saved as {path}.")


def _send_file(data: bytes) -> None:
    if _SVG.match(data[:_SVG_HEAD]):
        _save_svg(data)
    elif data.startswith(_SIGNATURES):
        _pipe.notify("run.image", {}, data)
    else:
        raise ValueError("codemode.show takes PNG, JPEG, GIF, WebP or SVG data.")
