"""Hints for a script that took its data for something else: a wrong key, a list for a dict, text for JSON."""

import ast
import json
import re
from itertools import islice
from typing import Any, cast

from .. import _calls, _errors
from .._results import AttrDict, text_key
from .._values.shapes import shape_of
from .site import Site, meant_by, styleless
from .tracebacks import clip

# What scripts write to open an MCP result or an HTTP response.
_ENVELOPE = frozenset(
    {"content", "text", "json", "data", "result", "structuredContent", "structured_content"}
)
# A dict under one of these holds more of the same record. Any other, such as "owner", is a record of its own.
_PARTS = re.compile(
    r"data|result|fields|properties|attributes|node|.*meta(data)?|pagination|paging|page_?[iI]nfo"
)
_ERROR_FLAGS = frozenset({"isError", "is_error"})
_FROM_JAVASCRIPT = {"push": "append", "trim": "strip", "toLowerCase": "lower", "toUpperCase": "upper"}
_SEARCHED_KEYS = 1000


class Access:
    """A failed `owner.key`, `owner[key]` or `owner.get(key)`."""

    def __init__(self, site: Site, node: ast.Attribute | ast.Subscript, error: BaseException) -> None:
        self._site = site
        self._node: ast.expr = node
        self._owner_node = node.value
        self._owner_text = site.text_of(node.value)
        self._owner: Any = getattr(error, "obj", None) if hasattr(error, "obj") else site.peek(node.value)
        self._key: Any = node.attr if isinstance(node, ast.Attribute) else site.peek(node.slice)
        if isinstance(error, KeyError):
            self._key = error.args[0]
        call = site.outline.call_of(node)
        if self._key == "get" and call and call.args:
            self._node, self._key = call, site.peek(call.args[0])

    def hint(self) -> list[str]:
        owner, name = self._owner, clip(self._owner_text, 60)
        if isinstance(owner, dict):
            fields = cast("dict[Any, Any]", owner)
            return [f"{name} is {shape_of(fields)}.", *_learned_shape(fields), *self._fix_dict(fields)]
        if isinstance(owner, list):
            items = cast("list[Any]", owner)
            return [f"{name} is a list of {len(items):,}: {shape_of(items)}.", *self._fix_list(items)]
        if isinstance(owner, str):
            cause = f"{name} is text: {clip(owner, 200)!r}"
            return self._fix_loop() or [cause, *self._fix_text(owner, self._owner_text)]
        return []

    def _fix(self, text: str) -> list[str]:
        return [self._site.fix(self._node, text)]

    def _fix_dict(self, fields: dict[Any, Any]) -> list[str]:
        owner, key = self._owner_text, self._key
        if (inner := text_key(fields)) and (fix := self._fix_wrapped(inner, fields[inner])):
            return fix
        rows = _only_list(fields)
        to_rows = [] if rows is None else [self._site.fix(self._owner_node, owner + _subscripts(rows))]
        if not isinstance(key, str):
            return to_rows if isinstance(self._node, ast.Subscript) and isinstance(key, int | slice) else []
        # A subscript's key can be there only if `fields` merely stands in for the dict that lacked it.
        is_stand_in = key in fields and isinstance(self._node, ast.Subscript)
        if not is_stand_in and (path := _path_to(key, fields)):
            return self._fix(owner + _subscripts(*path))
        if fix := self._fix_any():
            return fix
        if self._site.outline.call_of(self._node):
            return to_rows if hasattr(list, key) else []
        if rows is not None and key in ("items", "results", "rows", "records", "entries"):
            return self._fix(owner + _subscripts(rows))
        if not isinstance(getattr(self._node, "ctx", None), ast.Load):
            return []
        return ["If the key may be missing:", *self._fix(f"{owner}.get({json.dumps(key)})")]

    def _fix_wrapped(self, inner: str, text: str) -> list[str]:
        unwrapped, key = self._owner_text + _subscripts(inner), self._key
        if not isinstance(key, str) or (isinstance(self._node, ast.Attribute) and hasattr(str, key)):
            is_json = isinstance(key, int) and isinstance(_parsed(text), list)
            return [self._site.fix(self._owner_node, f"json.loads({unwrapped})" if is_json else unwrapped)]
        if key in _ENVELOPE:
            return self._fix(unwrapped)
        return self._fix_text(text, unwrapped) or [f"{unwrapped} is text: {clip(text, 200)!r}"]

    def _fix_list(self, items: list[Any]) -> list[str]:
        if not isinstance(self._key, str):
            return []
        if items and isinstance(items[0], dict) and self._key in items[0] and self._key not in _ENVELOPE:
            return self._fix(f"[item{_subscripts(self._key)} for item in {self._owner_text}]")
        is_method = self._site.outline.call_of(self._node)
        return self._fix_any() or ([] if is_method else self._fix(self._owner_text))

    def _fix_text(self, text: str, written: str) -> list[str]:
        if isinstance(parsed := _parsed(text), dict) and self._key in parsed:
            return self._fix(f"json.loads({written}){_subscripts(self._key)}")
        return self._fix_any()

    def _fix_any(self) -> list[str]:
        owner, key = self._owner_text, self._key
        if not isinstance(key, str):
            return []
        if key == "length":
            return self._fix(f"len({owner})")
        if key in _FROM_JAVASCRIPT:
            return self._fix(f"{owner}.{_FROM_JAVASCRIPT[key]}")
        if key in _ERROR_FLAGS:
            cause = "A call that fails raises codemode.ToolError, so a result is never an error."
            return [cause, *self._fix("False")]
        if key not in _ENVELOPE:
            return []
        whole = self._node
        while _opens_envelope(parent := self._site.outline.parents[whole], whole):
            whole = cast("ast.expr", parent)
        return ["A tool's result is unwrapped already.", self._site.fix(whole, owner)]

    def _fix_loop(self) -> list[str]:
        """`for row in r: row["id"]`, where `r` is a dict and so gives its keys."""
        site = self._site
        for loop in (*site.outline.all(ast.For), *site.outline.all(ast.comprehension)):
            over = site.peek(loop.iter)
            is_its_variable = ast.unparse(loop.target) == self._owner_text
            if is_its_variable and isinstance(over, dict) and self._owner in over:
                fields, name = cast("dict[Any, Any]", over), site.text_of(loop.iter)
                cause = f"{name} is a dict, so the loop got its keys: {shape_of(fields)}."
                if inner := text_key(fields):
                    return [cause, f"{name}{_subscripts(inner)} is text: {clip(fields[inner], 200)!r}"]
                rows = _only_list(fields)
                fixed = f"{name}.values()" if rows is None else name + _subscripts(rows)
                return [cause, site.fix(loop.iter, fixed)]
        return []


def wrapped_text_hint(site: Site, node: ast.expr) -> list[str]:
    """For `{"content": str}` as an argument or operand of `node`, where its text was meant."""
    for child in ast.iter_child_nodes(node):
        operand = child.value if isinstance(child, ast.keyword) else child
        if not isinstance(operand, ast.expr) or operand is getattr(node, "func", None):
            continue
        if key := text_key(value := site.peek(operand)):
            name = site.text_of(operand)
            return [f"{clip(name, 60)} is {shape_of(value)}.", site.fix(operand, name + _subscripts(key))]
    return []


def _parsed(text: str) -> Any:
    try:
        return json.loads(text) if text.count("[") + text.count("{") < 200 else None
    except ValueError:
        return None


def _opens_envelope(node: ast.AST, inner: ast.expr) -> bool:
    """Whether `node` is a further step of `r.content[0].text`, `r["content"][0]["text"]` or `r.json()`."""
    match node:
        case ast.Attribute(attr="text") | ast.Subscript(slice=ast.Constant(value="text")):
            return True
        case ast.Subscript(slice=ast.Constant(value=0)):
            return "content" in ast.unparse(inner)
        case ast.Call():
            return node.func is inner
        case _:
            return False


def _subscripts(*keys: object) -> str:
    return "".join(f"[{json.dumps(key, ensure_ascii=False)}]" for key in keys)


def _only_list(fields: dict[Any, Any]) -> str | None:
    lists = [key for key, value in fields.items() if isinstance(value, list) and isinstance(key, str)]
    return lists[0] if len(lists) == 1 else None


def _path_to(key: str, fields: dict[Any, Any]) -> list[str]:
    """The key in another style, else the same key in a part of the record, else the one that it misspells."""
    styles = {styleless(name): name for name in islice(fields, _SEARCHED_KEYS) if isinstance(name, str)}
    if styleless(key) in styles:
        return [styles[styleless(key)]]
    for name in styles.values():
        is_part = _PARTS.fullmatch(name) or len(fields) == 1
        if is_part and isinstance(fields[name], dict) and key in fields[name]:
            return [name, key]
    meant = meant_by(key, styles.values())
    return [meant] if meant else []


def _learned_shape(fields: dict[Any, Any]) -> list[str]:
    """The gateway's shape for a recent tool whose results have these fields. It knows the optional ones."""
    if not isinstance(fields, AttrDict) or not fields:
        return []
    for server, tool in dict.fromkeys((call["server"], call["tool"]) for call in reversed(_calls.recent)):
        try:
            shape = _errors.ask("catalog.shape", {"server": server, "tool": tool}).result
        except _errors.Error:
            continue
        if shape and all(f'"{key}"' in shape for key in islice(fields, 5)):
            return [] if shape == shape_of(fields) else [f"{server}.{tool} returns {clip(shape, 600)}."]
    return []
