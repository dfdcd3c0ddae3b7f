"""The gateway's record of this session's calls."""

from typing import Any

from . import _errors, _results
from ._plans import placeholders, places


class Headers(_results.AttrDict):
    """The headers of an API's answer. A name is found in any case, and with `_` for `-`."""

    __slots__ = ()

    def _key(self, name: object) -> Any:
        if not isinstance(name, str):
            return name
        lower = name.lower()
        return lower if super().__contains__(lower) else lower.replace("_", "-")

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(self._key(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self._key(name))

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(self._key(name), default)

    def copy(self) -> "Headers":
        return Headers(self)


class Call(_results.AttrDict):
    """A call on record: `id`, `run`, `server`, `tool`, `arguments`, `state`, and `error`.

    `result`, `content` and `headers` stay in the gateway until they are read.
    """

    __slots__ = ()

    @property
    def result(self) -> Any:
        return _results.decode(_errors.ask("run.result", {"id": self["id"]}), self.name)

    @property
    def content(self) -> list[_results.Block]:
        return _results.content_of(self["id"])

    @property
    def headers(self) -> Headers | None:
        """None where the call got no answer from an HTTP API."""
        headers = _errors.ask("run.headers", {"id": self["id"]}).result.get("headers")
        return None if headers is None else Headers(headers)

    @property
    def name(self) -> str:
        return f"{self['server']}.{self['tool']}"

    def __missing__(self, key: str) -> Any:
        return getattr(self, key) if key in ("result", "content", "headers") else super().__missing__(key)


def acknowledge(call_id: int) -> None:
    """Tells a retry that the script has taken account of an earlier write, whose id is in `calls`."""
    _errors.ask("run.acknowledge", {"id": call_id})


def calls() -> list[Call]:
    # Under a plan, `calls[-1]` must be the write that the script has just made, so that write is sent first.
    if placeholders.writes:
        _errors.ask("run.end_stage", {"cause": "calls", **places.here()})
    records = _results.with_attributes(_errors.ask("run.calls", {}).result)
    return [Call(record, error=record.get("error")) for record in records]
