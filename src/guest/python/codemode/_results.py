"""What a call returns: plain data, whose dicts also allow `r.key`."""

import base64
import gc
import json
import re
import sys
from collections import Counter
from functools import cached_property
from typing import Any, cast

from . import _errors, _notes, _numbers, _pipe
from ._script import source


class MissingKey(KeyError):
    """A KeyError that knows its dict, so that the hint can say what is there."""

    obj: object


class AttrDict(dict[str, Any]):
    """A dict whose keys are attributes too."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"this dict has no key {name!r}", name=name, obj=self)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def copy(self) -> "AttrDict":
        return AttrDict(self)

    def __missing__(self, key: str) -> Any:
        error = MissingKey(key)
        error.obj = self
        raise error


class TextAttrDict(AttrDict):
    """A result that only wraps text, as `{"content": str}`. Scripts easily take it for the text."""

    __slots__ = ()

    def __contains__(self, key: object) -> bool:
        is_key = super().__contains__(key)
        if not is_key and isinstance(key, str) and any(key in str(text) for text in self.values()):
            self._note(f"{json.dumps(key)} in result")
        return is_key

    def __len__(self) -> int:
        self._note("len(result)")
        return super().__len__()

    def __bool__(self) -> bool:
        return super().__len__() > 0

    def _note(self, written: str) -> None:
        if source.is_script(sys._getframe(2).f_code.co_filename):
            key = json.dumps(next(iter(self), ""))
            fixed = f"result[{key}]".join(written.rsplit("result", 1))
            _notes.add(f"`{written}` saw only the keys of {{{key}: str}}. For its text: `{fixed}`")


class Block(AttrDict):
    """An MCP content block: text, image, audio, resource or resource_link."""

    __slots__ = ()

    @property
    def bytes(self) -> bytes:
        """The block's payload, decoded."""
        holder = self.get("resource", self)
        if "text" in holder:
            return holder["text"].encode()
        return base64.b64decode(holder["blob"] if "blob" in holder else holder["data"])

    @property
    def mime_type(self) -> str:
        return self.get("resource", self).get("mimeType", "")

    @property
    def is_image(self) -> bool:
        return self.mime_type.startswith("image/") and self["type"] != "resource_link"

    def summary(self) -> AttrDict:
        """The block without its base64, which nobody can read."""
        holder = AttrDict(self.get("resource", self))
        for key in holder.keys() & {"data", "blob"}:
            holder[key] = f"<{len(holder[key]) * 3 // 4:,} bytes: see .bytes>"
        return AttrDict(self, resource=holder) if "resource" in self else holder

    def __repr__(self) -> str:
        return repr(self.summary())


class Mixed:
    """A result that came with images, resources or other blocks besides its data or text."""

    call_id: Any

    @cached_property
    def _blocks(self) -> list[Block]:
        return content_of(self.call_id)

    @property
    def content(self) -> Any:
        return self._blocks

    @property
    def text(self) -> Any:
        return "\n".join(block["text"] for block in self._blocks if block["type"] == "text")

    @property
    def images(self) -> Any:
        return [block for block in self._blocks if block.is_image]


class MixedText(Mixed, str):
    pass


class MixedList(Mixed, list[Any]):
    pass


class MixedDict(Mixed, AttrDict):
    def __getattribute__(self, name: str) -> Any:
        is_key = name in ("content", "images", "text") and name in self
        return self[name] if is_key else super().__getattribute__(name)


_MIXED: dict[type, type[Mixed]] = {str: MixedText, list: MixedList, AttrDict: MixedDict}
_PYTHON_FORM = re.compile(r"\s*(\[*[{\[]'|\[\(|\[(None|True|False)\b)")
_LARGE_CHARS = 1_000_000
_decoder = json.JSONDecoder(object_hook=AttrDict)
_exact_decoder = json.JSONDecoder(object_hook=AttrDict, parse_float=_numbers.read_result)

# By call id: the tool, and the types of its extra blocks, until the script looks at them.
_unseen: dict[Any, tuple[str, list[str]]] = {}


def parse(text: str, decoder: json.JSONDecoder = _decoder) -> Any:
    if not gc.isenabled():
        return decoder.decode(text)
    # Parsing makes no garbage, and the collector would scan a large result again and again.
    gc.disable()
    try:
        return decoder.decode(text)
    finally:
        if len(text) > _LARGE_CHARS:
            # This moves the new objects among the old ones unscanned, or the next allocation would scan them.
            gc.freeze()
            gc.unfreeze()
        gc.enable()


def with_attributes(data: Any) -> Any:
    """A copy of JSON data whose dicts allow `r.key`."""
    if isinstance(data, dict):
        return AttrDict({key: with_attributes(item) for key, item in cast("dict[str, Any]", data).items()})
    return [with_attributes(item) for item in cast("list[Any]", data)] if isinstance(data, list) else data


def decode(reply: _pipe.Reply, tool_name: str) -> Any:
    """Reads what the gateway's `unwrap` wrote."""
    header = reply.result
    value: Any = str(reply.body, "utf-8", "replace")
    if header["kind"] == "blocks":
        blocks = [Block(block) for block in parse(value)]
        return blocks[0] if len(blocks) == 1 else blocks
    if header["kind"] == "json":
        try:
            value = parse(value, _exact_decoder if "hasLongDecimal" in header else _decoder)
        except ValueError:
            if _PYTHON_FORM.match(value) and "literal_eval" not in _notes.script:
                _notes.add(
                    f"{tool_name} gave text in Python's form, not a list or dict. "
                    f"For the data: `rows = ast.literal_eval(await {tool_name}(...))`"
                )
    if "extras" not in header:
        return TextAttrDict(value) if text_key(value) else value
    _unseen[header["id"]] = (tool_name, header["extras"])
    if mixed := _MIXED.get(value.__class__):
        value = mixed(value)  # pyright: ignore[reportCallIssue]
        vars(value)["call_id"] = header["id"]
    return value


def text_key(value: Any) -> str | None:
    """The key of a result that is only a wrapper of text, as the filesystem server's `{"content": str}`."""
    if not isinstance(value, AttrDict) or len(value) != 1:
        return None
    [(key, text)] = value.items()
    return key if key in ("content", "result", "text") and isinstance(text, str) else None


def content_of(call_id: Any) -> list[Block]:
    _unseen.pop(call_id, None)
    return [Block(block) for block in parse(_errors.ask("run.content", {"id": call_id}).body.decode())]


def take_images(result: Mixed) -> list[Block]:
    """A result's images. Its other blocks still count as unseen, so they keep their note."""
    tool, kinds = _unseen.get(result.call_id, ("", []))
    images = [block for block in result._blocks if block.is_image]
    if others := [kind for kind in kinds if kind != "image"]:
        _unseen[result.call_id] = (tool, others)
    return images


def take_notes() -> list[str]:
    """Says which blocks the script has not looked at, since it could not know of them."""
    if not _unseen:
        return []
    tools = ", ".join(dict.fromkeys(tool for tool, _ in _unseen.values()))
    kinds = Counter(kind for _, extras in _unseen.values() for kind in extras)
    _unseen.clear()
    blocks = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
    advice = " `codemode.show(result)` shows images." if "image" in kinds else ""
    advice += " `result.text` has text that the data lacks." if "text" in kinds else ""
    return [
        f"{tools} also returned content blocks ({blocks}): "
        f"see `result.content`, or `codemode.calls[-1].content`.{advice}"
    ]
