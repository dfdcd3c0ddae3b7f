"""The figures of matplotlib and the images of Pillow, as PNG that a reply can hold.

They are known by their modules, so that neither library is imported for a value that is not theirs.
"""

import io
import sys
from importlib import import_module
from typing import Any

from . import _notes

# As `imageBytes` in core/limits.ts.
_MAX_BYTES = int(3.5 * 2**20)
# A model's API refuses a whole request over a longer side.
_MAX_SIDE_PIXELS = 8000
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")


def drawing_of(value: Any) -> Any:
    """An image, or the whole figure that axes, a line or a title belong to. Else None."""
    images, artists = sys.modules.get("PIL.Image"), sys.modules.get("matplotlib.artist")
    if images and isinstance(value, images.Image):
        return value
    if artists and isinstance(value, artists.Artist) and value.figure is not None:
        return value.figure.figure  # The first may be a part of a figure.
    return None


def png_of(drawing: Any) -> bytes:
    if not hasattr(drawing, "savefig"):
        image = _viewable(drawing)
        return _fitting_png(image, _png(image))
    file = io.BytesIO()
    drawing.savefig(file, format="png", bbox_inches="tight")
    return _fitting_png(import_module("PIL.Image").open(file), file.getvalue())


def _viewable(image: Any) -> Any:
    if getattr(image, "n_frames", 1) > 1:
        _notes.add(f"An image has {image.n_frames} frames, and only its current one is shown.")
    # A camera stores a photo sideways and says how to turn it, which the PNG would not.
    image = import_module("PIL.ImageOps").exif_transpose(image)
    if image.mode in _PNG_MODES:
        return image
    if image.mode == "F" or image.mode.startswith("I"):
        return _in_greys(image.convert("F"))
    if image.mode == "La":
        return image.convert("LA")
    converted = image.convert("RGBA" if image.has_transparency_data else "RGB")
    converted.info.pop("icc_profile", None)  # It describes the colours of the other mode.
    return converted


def _in_greys(image: Any) -> Any:
    """Such pixels have no fixed range. Cutting them off at 255 would give a white or a black picture."""
    lowest, highest = image.getextrema()
    _notes.add(f"An image's values, from {lowest:g} to {highest:g}, are shown as black to white.")
    scale = 255 / ((highest - lowest) or 1)

    def grey(value: Any) -> Any:
        return (value - lowest) * scale + 0.5

    return image.point(grey).convert("L")


def _fitting_png(image: Any, png: bytes) -> bytes:
    """`png` is the image at its full size."""
    width, height = image.size
    factor = 1
    while len(png) > _MAX_BYTES or max(width, height) > _MAX_SIDE_PIXELS * factor:
        factor *= 2
        png = _png(image.convert("RGBA").reduce(factor))
    if factor > 1:
        _notes.add(f"An image of {width} x {height} pixels is shown at 1/{factor} of that, to fit the reply.")
    return png


def _png(image: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, format="PNG")
    return file.getvalue()
