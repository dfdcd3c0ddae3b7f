"""The gateway's record of this session's calls."""

from typing import Any

from . import _errors, _results


class Call(_results.AttrDict):
    """A call on record: `id`, `run`, `server`, `tool`, `arguments`, `state`, and `error`.

    `result` and `content` stay in the gateway until they are read.
    """

    __slots__ = ()

    @property
    def result(self) -> Any:
        return _results.decode(_errors.ask("run.result", {"id": self["id"]}), self.name)

    @property
    def content(self) -> list[_results.Block]:
        return _results.content_of(self["id"])

    @property
    def name(self) -> str:
        return f"{self['server']}.{self['tool']}"

    def __missing__(self, key: str) -> Any:
        return getattr(self, key) if key in ("result", "content") else super().__missing__(key)


def acknowledge(call_id: int) -> None:
    """Tells a retry that the script has taken account of an earlier write, whose id is in `calls`."""
    _errors.ask("run.acknowledge", {"id": call_id})


def calls() -> list[Call]:
    records = _results.with_attributes(_errors.ask("run.calls", {}).result)
    return [Call(record, error=record.get("error")) for record in records]
