"""The expression at which a script failed, with the values around it."""

import ast
import difflib
import linecache
import re
from collections.abc import Iterable
from contextlib import suppress
from types import TracebackType
from typing import Any, cast

from .. import _errors, _journal, _proxies
from .._results import AttrDict, TextAttrDict
from .._script import source
from .._script.outline import Outline, end_of, start_of, variable_of

UNKNOWN: Any = object()
_DATA = (list, tuple, dict, AttrDict, TextAttrDict)


class Site:
    def __init__(self, trace: TracebackType) -> None:
        frame = trace.tb_frame
        self.variables: dict[str, Any] = {**frame.f_globals, **frame.f_locals}
        filename = frame.f_code.co_filename
        self._lines = linecache.getlines(filename)
        # Parsed again, since the tree that ran has been rewritten.
        self.outline = Outline(source.parse("".join(self._lines), filename))
        line, end_line, column, end_column = list(frame.f_code.co_positions())[trace.tb_lasti // 2]
        self.line = trace.tb_lineno
        expressions = (node for node in self.outline.parents if isinstance(node, ast.expr))
        ending_there = [node for node in expressions if end_of(node) == (end_line, end_column)]
        # An attribute on a line of its own is placed at its name, so the end alone must do.
        exact = (node for node in ending_there if start_of(node) == (line, column))
        self.node = next(exact, ending_there[-1] if ending_there else None)

    def peek(self, node: ast.AST | None) -> Any:
        """The value of a name or a tool's call, or of a path of keys from one. No code of the script runs."""
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._variable(node)
            case ast.Attribute():
                return _item(self.peek(node.value), node.attr)
            case ast.Subscript():
                return _item(self.peek(node.value), self.peek(node.slice))
            case ast.Await(value=ast.Call()):
                return self.peek(node.value)
            case ast.Call(func=ast.Attribute(value=ast.Name() as owner, attr=tool)):
                server = self._variable(owner)
                return _latest_result(server, tool) if isinstance(server, _proxies.Server) else UNKNOWN
            case _:
                return UNKNOWN

    def _variable(self, node: ast.Name) -> Any:
        # A comprehension's variable is gone by now. Its first value stands in.
        for outer in self.outline.ancestors(node):
            if isinstance(outer, ast.ListComp | ast.SetComp | ast.DictComp):
                for loop in outer.generators:
                    if variable_of(loop.target) == node.id and loop not in self.outline.ancestors(node):
                        items = self.peek(loop.iter)
                        return next(iter(items), UNKNOWN) if type(items) in _DATA else UNKNOWN
        return self.variables.get(node.id, UNKNOWN)

    def text_of(self, node: ast.expr) -> str:
        """The source of `node`, fit to be subscripted."""
        text = ast.get_source_segment("".join(self._lines), node) or ast.unparse(node)
        return text if isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call) else f"({text})"

    def fix(self, node: ast.expr | ast.stmt, text: str) -> str:
        """Offers the line of `node`, with `text` in its place."""
        (line, column), (end_line, end_column) = start_of(node), end_of(node)
        before = self._lines[line - 1].encode()[:column].decode()
        after = self._lines[end_line - 1].encode()[end_column:].decode()
        return source.offer(line, before + text + after, end_line)


def styleless(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def meant_by(written: str, names: Iterable[str]) -> str | None:
    """The one name that `written` misspells. Near is not enough, since `inactive` is near `active`."""
    words = _words_of(written)
    meant = [name for name in names if _is_slip(words, _words_of(name))]
    return meant[0] if len(meant) == 1 else None


def _words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return re.findall(r"\d+|[^\W\d_]+", spaced)


def _is_slip(written: list[str], words: list[str]) -> bool:
    def is_same(ours: str, theirs: str) -> bool:
        if ours == theirs or ours.isdigit() or ours[0] != theirs[0]:
            return ours == theirs
        return sorted(ours) == sorted(theirs) or difflib.SequenceMatcher(None, ours, theirs).ratio() >= 0.8

    if "".join(written) == "".join(words):
        return True
    return len(written) == len(words) and all(map(is_same, written, words))


def _latest_result(server: _proxies.Server, tool: str) -> Any:
    """A result that no variable holds is still in the journal."""
    for call in reversed(_journal.calls()):
        if call["server"] == server.__server__ and styleless(call["tool"]) == styleless(tool):
            with suppress(_errors.Error):
                return call.result
            break
    return UNKNOWN


def _item(owner: Any, key: Any) -> Any:
    if isinstance(owner, dict) and isinstance(key, str | int):
        return cast("dict[Any, Any]", owner).get(key, UNKNOWN)
    if isinstance(owner, list | tuple) and isinstance(key, int):
        return next(iter(cast("list[Any]", owner)[key:]), UNKNOWN)
    return UNKNOWN
