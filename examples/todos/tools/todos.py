"""A local tool that does what the mechanical kinds of TODO ask for."""

import re
from pathlib import Path
from typing import TypedDict

from edits import rename, sort_block

TODO = re.compile(r"\s*# TODO: (.*)")
RENAME = re.compile(r"rename (\w+) to (\w+)")


class Report(TypedDict):
    fixed: list[str]
    left: list[str]


def fix_todos(path: Path) -> Report:
    """Fix a file's TODO comments that say "rename OLD to NEW" or "sort these lines", and leave the others.

    Args:
        path: The file to edit.
    """
    lines = path.read_text().splitlines(keepends=True)
    report = Report(fixed=[], left=[])
    # From the end, so that removing a comment moves no line that is still to come.
    for number in reversed(range(len(lines))):
        if not (todo := TODO.match(lines[number])):
            continue
        task = todo[1].strip()
        if names := RENAME.fullmatch(task):
            lines = rename(lines, old=names[1], new=names[2])
        elif task == "sort these lines":
            lines = sort_block(lines, start=number + 1)
        else:
            report["left"].insert(0, task)
            continue
        del lines[number]
        report["fixed"].insert(0, task)
    if report["fixed"]:
        path.write_text("".join(lines))
    return report
