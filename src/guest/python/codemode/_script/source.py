"""A script's text, and its syntax tree."""

import ast
import itertools
import linecache
import re

_PREFIX = "<script "
_FENCE = re.compile(r"\s*(```|~~~)")
_numbers = itertools.count(1)


def is_script(filename: str) -> bool:
    return filename.startswith(_PREFIX)


def saved_name(filename: str) -> str:
    """The name of the saved script that has this file name, if it is one."""
    return filename[:-1].partition(" of ")[2] if is_script(filename) else ""


def offer(line: int, text: str, end_line: int | None = None) -> str:
    """The one wording for a line that would work."""
    place = f"lines {line} to {end_line}" if end_line and end_line > line else f"line {line}"
    return f"Try {place} as: {text.strip()}"


class Source:
    """Each script has a file name of its own, so a traceback finds the lines of an earlier one."""

    def __init__(self, text: str, saved_as: str = "") -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.filename = f"{_PREFIX}{next(_numbers)}{saved_as and ' of ' + saved_as}>"
        self.is_needed_later = False
        self.lines = [f"{line}\n" for line in self.text.split("\n")]
        linecache.cache[self.filename] = (len(text), None, self.lines, self.filename)

    def close(self) -> None:
        if not self.is_needed_later:
            linecache.cache.pop(self.filename, None)


def parse(text: str, filename: str) -> ast.Module:
    """Lifts a Markdown fence or an indent only from text that does not parse. Lines keep their numbers."""
    try:
        return ast.parse(text, filename)
    except SyntaxError:
        code = _without_fences(text)
        statements = (line for line in code.split("\n") if line.strip() and not line.lstrip().startswith("#"))
        if not next(statements, "").startswith((" ", "\t")):
            if code == text:
                raise
            return ast.parse(code, filename)
    return parse_indented(code, filename)


def _without_fences(text: str) -> str:
    """Blanks the fences, and any prose around them."""
    lines = text.split("\n")
    fences = [number for number, line in enumerate(lines) if _FENCE.match(line)]
    if not fences:
        return text
    first, last = fences[0], fences[-1]
    if first == last:
        kept = range(first + 1, len(lines)) if "".join(lines[first + 1 :]).strip() else range(first)
    else:
        kept = range(first + 1, last)
    # Fences between the outer two stay: they are more likely part of a string than a second block.
    return "\n".join(line if number in kept else "" for number, line in enumerate(lines))


def parse_indented(text: str, filename: str) -> ast.Module:
    # As the body of a block, which leaves strings that span lines as they were sent.
    try:
        tree = ast.parse(f"if 1:\n{text}", filename)
    except SyntaxError as error:
        error.lineno = max(1, (error.lineno or 1) - 1)
        error.msg = re.sub(r"(?<=line )\d+", lambda number: str(int(number[0]) - 1), error.msg)
        raise
    block = tree.body[0]
    assert isinstance(block, ast.If)
    tree.body[:1] = block.body
    return ast.increment_lineno(tree, -1)
