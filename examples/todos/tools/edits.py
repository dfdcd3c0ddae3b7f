"""Edits to the lines of a file. Each keeps their number."""

import tokenize


def rename(lines: list[str], old: str, new: str) -> list[str]:
    """Renames a Python identifier, and leaves strings and comments as they are."""
    edited = lines.copy()
    for token in reversed(list(tokenize.generate_tokens(iter(lines).__next__))):
        if token.type == tokenize.NAME and token.string == old:
            (row, start), (_, end) = token.start, token.end
            edited[row - 1] = edited[row - 1][:start] + new + edited[row - 1][end:]
    return edited


def sort_block(lines: list[str], start: int) -> list[str]:
    """Sorts from `start` to the next blank line."""
    end = next((number for number in range(start, len(lines)) if not lines[number].strip()), len(lines))
    return [*lines[:start], *sorted(lines[start:end], key=str.lower), *lines[end:]]
