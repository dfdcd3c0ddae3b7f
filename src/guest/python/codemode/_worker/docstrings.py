"""Takes the notes on parameters out of a docstring, in the styles of Google, NumPy and Sphinx."""

import re

_HEADING = re.compile(r"(Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments):?")
_RULE = re.compile(r"-{3,}")
_GOOGLE = re.compile(r"(\*{0,2}\w+)\s*(?:\(.*?\))?\s*:\s*(.*)")
_NUMPY = re.compile(r"(\*{0,2}\w+)\s*(?::.*)?()")
_SPHINX = re.compile(r":param\s+(?:[^:]*\s)?(\w+)\s*:\s*(.*)")
_SPHINX_TYPE = re.compile(r":type\s+(\w+)\s*:(.*)")


def parse(docstring: str) -> tuple[str, dict[str, str]]:
    """The text that is left, and each parameter's note."""
    lines = docstring.splitlines()
    kept: list[str] = []
    notes: dict[str, str] = {}
    while lines:
        text = lines[0].strip()
        if _SPHINX.fullmatch(text):
            notes |= _take_notes(lines, _SPHINX)
        elif _SPHINX_TYPE.fullmatch(text):
            _take_notes(lines, _SPHINX_TYPE)
        elif _HEADING.fullmatch(text) and len(lines) > 1:
            del lines[0]
            is_numpy = _RULE.fullmatch(lines[0].strip()) and lines.pop(0)
            notes |= _take_notes(lines, _NUMPY if is_numpy else _GOOGLE)
        else:
            kept.append(lines.pop(0))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip(), notes


def _take_notes(lines: list[str], pattern: re.Pattern[str]) -> dict[str, str]:
    """Removes the notes at the start of `lines`. Each goes on for as long as lines are indented further."""
    indent = _indent_of(lines[0]) if lines else 0
    notes: dict[str, str] = {}
    while lines and _indent_of(lines[0]) == indent and (match := pattern.fullmatch(lines[0].strip())):
        if len(lines) > 1 and _RULE.fullmatch(lines[1].strip()):
            break  # NumPy's next heading.
        del lines[0]
        words = match[2].split()
        while lines and (not lines[0].strip() or _indent_of(lines[0]) > indent):
            words += lines.pop(0).split()
        notes[match[1]] = " ".join(words)
    return notes


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
