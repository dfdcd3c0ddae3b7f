"""`time.strftime` as on Linux, which `datetime` calls too.

The sandbox's C library gives "" for a whole format if it lacks one directive, and ignores most flags.
So it only supplies the fields here, and this lays them out.
"""

import re
import time
from typing import Any

_from_c = time.strftime

_DIRECTIVE = re.compile(r"%([-_0^#]*)(\d*)([EO]?)(.?)", re.DOTALL)
_NEEDS_LAYOUT = re.compile(r"%(?![aAbBdHIjmMpSyY])")
_MAX_WIDTH = 255

# Each has the directive that gives its number, how many digits it takes, and the flag that it has by default.
_NUMBERS = {
    **{letter: (letter, 2, "0") for letter in "CdgHImMSUVWy"},
    **{letter: (letter, 1, "0") for letter in "uw"},
    **{letter: (letter, 4, "0") for letter in "GY"},
    "j": ("j", 3, "0"),
    "e": ("d", 2, "_"),
    "k": ("H", 2, "_"),
    "l": ("I", 2, "_"),
}
_SHORTHANDS = {
    "c": "%a %b %e %H:%M:%S %-Y",
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "h": "%b",
    "n": "\n",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
    "t": "\t",
    "T": "%H:%M:%S",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
}
_KNOWN = {*_NUMBERS, *_SHORTHANDS, *"aAbBpPszZ%"}
# The directives that allow each modifier. It changes nothing in the C locale.
_MODIFIABLE = {"": _KNOWN, "E": set("cCnpPrRstTuxXyYzZ%"), "O": _KNOWN - set("aAcDFxXY")}


def strftime(format: str, moment: Any = None, /) -> str:
    if moment is None:
        moment = time.localtime()
    if not _NEEDS_LAYOUT.search(format):
        return _from_c(format, moment)
    return _DIRECTIVE.sub(lambda directive: _lay_out(directive, moment), format)


def _lay_out(directive: re.Match[str], moment: Any) -> str:
    flags, digits, modifier, letter = directive.groups()
    width = int(digits or 0)
    is_known = letter in _MODIFIABLE[modifier]
    if (
        width > _MAX_WIDTH
        or (width and letter == "z")
        or (not is_known and (width or "^" in flags or "#" in flags))
    ):
        raise ValueError(f"Invalid format string: strftime does not support {directive[0]!r}")
    if not is_known:
        return directive[0]
    padding = flags.replace("^", "").replace("#", "")[-1:]
    if letter == "z":
        return _offset(moment, padding)
    if letter in _NUMBERS:
        source, usual_digits, usual_padding = _NUMBERS[letter]
        padding = padding or usual_padding
        text = str(int(_from_c(f"%{source}", moment)))
        width = width if padding == "-" else max(width, usual_digits)
    else:
        text = _in_case(_text(letter, moment), letter, flags)
    return text.rjust(width, "0" if padding == "0" else " ")


def _text(letter: str, moment: Any) -> str:
    if letter in _SHORTHANDS:
        return strftime(_SHORTHANDS[letter], moment)
    if letter == "s":
        return str(int(time.mktime(moment)))
    if letter == "Z":
        is_daylight: int = moment[8]
        return getattr(moment, "tm_zone", None) or (time.tzname[is_daylight > 0] if is_daylight >= 0 else "")
    return _from_c("%p" if letter == "P" else f"%{letter}", moment)


def _in_case(text: str, letter: str, flags: str) -> str:
    if letter == "P" or ("#" in flags and letter in "pZ"):
        return text.lower()
    return text.upper() if "^" in flags or ("#" in flags and letter in "aAbBh") else text


def _offset(moment: Any, padding: str) -> str:
    if moment[8] < 0:  # It is not known whether this is daylight time.
        return ""
    seconds = getattr(moment, "tm_gmtoff", None) or 0
    hours, minutes = divmod(abs(seconds) // 60, 60)
    digits = str(hours * 100 + minutes).rjust(0 if padding == "-" else 4, " " if padding == "_" else "0")
    return ("-" if seconds < 0 else "+") + digits
