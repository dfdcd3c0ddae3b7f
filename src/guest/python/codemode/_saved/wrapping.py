"""Makes a saved script of a run's code, for `codemode scripts save`."""

import ast
import re
from typing import Any

from .._script import prelude, source, value
from .._script.outline import Outline, assigned_name, end_of, is_main, start_of
from .._worker.signatures import Refusal
from . import outline
from .saving import docstring_of, globals_in

_PLAIN_CALL = re.compile(r"(\w+ = )?(print\(|asyncio\.run\(|await )*main\(\)\)*")


def wrap(code: str, summary: str, servers: list[str]) -> str:
    """Code that only defines and calls `main` keeps it. Any other becomes the body of a new one."""
    text = source.Source(code).text
    try:
        tree = ast.parse(text)
    except SyntaxError:  # It may have come in a Markdown fence, or indented.
        text = ast.unparse(source.parse(text, "<run>"))
        tree = ast.parse(text)
    names = Outline(tree)
    if missing := [name for name in prelude.undefined_names(names, {}) if name not in (*servers, "codemode")]:
        raise Refusal(
            f"That run uses {', '.join(missing)} from an earlier run. Save it with codemode.save instead."
        )
    if not tree.body:
        raise Refusal("That run has no code to save. Name another; `codemode runs` lists them.")
    lines = text.rstrip().split("\n")
    if (kept := _with_own_main(lines, names)) is not None:
        saved = ("" if ast.get_docstring(tree) else f"{docstring_of(summary)}\n\n") + kept
    elif names.all(ast.Global):
        raise Refusal(
            "That run uses `global`, which would not work inside main. Save it with codemode.save instead."
        )
    else:
        # Otherwise the run's `if __name__ == "__main__":` block would be skipped.
        name = '    __name__ = "__main__"\n' * ("__name__" in names.uses)
        saved = f"{docstring_of(summary)}\n\n\nasync def main():\n{name}{_indented(lines, names)}\n"
    if refusal := outline.describe(saved).get("refusal") or _compile_error(saved):
        raise Refusal(f"That run cannot be saved: {refusal}.")
    return saved


def _with_own_main(lines: list[str], names: Outline) -> str | None:
    """The code without a last statement that only calls `main`. None if more than that would be lost."""
    body = names.tree.body
    if not any(map(is_main, body)):
        return None
    *rest, last = body
    block = last.body if isinstance(last, ast.If) and outline.is_main_guard(last) else [last]
    if last.col_offset == 0 and _PLAIN_CALL.fullmatch("\n".join(map(ast.unparse, block))):
        body, lines = rest, lines[: last.lineno - 1]
    if outline.line_that_calls_main(body) or any(map(outline.is_main_guard, body)):
        return None
    return "\n".join(lines).rstrip() + "\n"


def _compile_error(text: str) -> str:
    """Some statements parse inside a function and do not compile there, such as `from math import *`."""
    try:
        globals_in(text)
    except SyntaxError as error:
        return error.msg
    return ""


def _indented(lines: list[str], names: Outline) -> str:
    for block in value.final_blocks(names.tree.body):
        # `main` returns what was the run's value: its last expression or assignment.
        if isinstance(last := block[-1], ast.Expr):
            _insert(lines, *start_of(last), "return ")
        elif target := assigned_name(last):
            _insert(lines, *end_of(last), f"; return {target}")
    texts: list[Any] = [*names.all(ast.Constant), *names.all(ast.JoinedStr)]
    # Indenting the later lines of a string would change it.
    inside = {number for node in texts for number in range(node.lineno + 1, node.end_lineno + 1)}
    return "\n".join(
        f"    {line}" if line and number not in inside else line for number, line in enumerate(lines, 1)
    )


def _insert(lines: list[str], number: int, column: int, text: str) -> None:
    line = lines[number - 1].encode()
    lines[number - 1] = (line[:column] + text.encode() + line[column:]).decode()
