"""Lines that would parse in place of those that do not."""

import keyword
import re
from collections.abc import Callable

from .._script import source

_KEYWORD = "|".join(keyword.kwlist)
_ARGUMENT = r"(?:^|(?<=[(,]))(\s*)"
_STRING = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_MAX_LINES = 20
_MAX_LINE_CHARS = 2000

# Applied in order, to the parts of a line that are not in strings.
_REPAIRS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"[\u201c\u201d]", '"'),
    (r"[\u2018\u2019]", "'"),
    (r"\\n", "\n"),
    (rf"\.({_KEYWORD}|\d[\w-]*)(?=\()", r'["\1"]'),
    (rf"{_ARGUMENT}({_KEYWORD})(\s*=)(?!=)", r"\1\2_\3"),
    (rf"{_ARGUMENT}\w+(?:-\w+)+\s*=(?!=)", lambda found: found[0].replace("-", "_")),
    (r"^(\s*)(?:const|let|var)\s+", r"\1"),
    (r"(^\s*|;\s*)//", r"\1#"),
    (r"([=!])==", r"\1="),
    (r" ?&& ?", " and "),
    (r" ?\|\| ?", " or "),
    (r"^(\s*)else if\b", r"\1elif"),
]
_COLON_ARGUMENT = re.compile(r"(?<=[(,])(\s*\w+):\s*")
_SHELL = re.compile(r"\s*(?:[!%]\w|pip3? install)")
_JAVASCRIPT = re.compile(r"=>|\b(?:const|let|function)\s+\w|\)\s*\{\s*$")


def syntax_hint(error: SyntaxError, script: source.Source) -> list[str]:
    lines = script.text.split("\n")
    offers: list[str] = []
    number = error.lineno
    while number and number <= len(lines) and len(offers) < _MAX_LINES:
        line = lines[number - 1]
        if _SHELL.match(line):
            return ['There is no shell, and packages come from the "packages" setting. Remove the line.']
        lines[number - 1] = _repair(line) if len(line) <= _MAX_LINE_CHARS else line
        next_number = _failing_line("\n".join(lines))
        if lines[number - 1] == line or next_number == number:
            break
        offers.append(source.offer(number, lines[number - 1]))
        number = next_number
    return ["This is Python, not JavaScript.", *offers] if _JAVASCRIPT.search(script.text) else offers


def _repair(line: str) -> str:
    parts = _STRING.split(line)
    # Each string stands as one private-use character, so that patterns see the line whole.
    code = "\ue000".join(parts[::2])
    for pattern, replacement in _REPAIRS:
        code = re.sub(pattern, replacement, code)
    if "{" not in code and not code.lstrip().startswith(("def ", "async def ")):
        code = _COLON_ARGUMENT.sub(r"\1=", code)
    strings = iter(parts[1::2])
    return re.sub("\ue000", lambda found: next(strings, found[0]), code)


def _failing_line(text: str) -> int | None:
    try:
        source.parse(text, "<repaired>")
    except SyntaxError as error:
        return error.lineno
    return None
