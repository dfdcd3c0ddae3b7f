"""A function's parameters, as a tool's schema and as the arguments of a call."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .. import _arguments
from .docstrings import parse
from .entrypoints import Refusal
from .hints import Schema, convert, hints_of, schema_of


class Signature:
    def __init__(self, function: Callable[..., Any], *, has_workspace: bool = True) -> None:
        """A local tool's parameter named "workspace" is filled in by the gateway."""
        self._own = "workspace" if has_workspace else ""
        self._function = inspect.unwrap(function)
        self._hints = hints_of(self._function)
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        self._rest = next((one for one in signature.parameters.values() if one.kind is one.VAR_KEYWORD), None)
        self._named = [
            one
            for one in signature.parameters.values()
            if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
        ]

    def describe(self) -> dict[str, Any]:
        description, notes = parse(inspect.getdoc(self._function) or "")
        shown = [one for one in self._named if one.name != self._own]
        schema = {
            "type": "object",
            "properties": {one.name: self._property(one, notes.get(one.name)) for one in shown},
            "required": [one.name for one in shown if one.default is one.empty],
            "additionalProperties": bool(self._rest)
            and (schema_of(self._hints.get(self._rest.name, Any)) or True),
        }
        returns = schema_of(self._hints.get("return", Any))
        return {"description": description, "inputSchema": schema} | (
            {"outputSchema": returns} if returns else {}
        )

    def bind(self, arguments: dict[str, Any], workspace: str = "") -> tuple[list[Any], dict[str, Any]]:
        rest = self._rest.name if self._rest else ""
        names = {one.name for one in self._named}
        kwargs: dict[str, Any] = {}
        for name, value in arguments.items():
            try:
                kwargs[name] = convert(value, self._hints.get(name if name in names else rest, Any))
            except (TypeError, ValueError) as error:
                raise Refusal(f"It did not run, since {name} does not fit its type: {error}") from None
        if self._own in names:
            kwargs[self._own] = workspace
        args = [kwargs.pop(one.name, one.default) for one in self._named if one.kind is one.POSITIONAL_ONLY]
        return args, kwargs

    def _property(self, parameter: inspect.Parameter, note: str | None) -> Schema:
        schema = schema_of(self._hints.get(parameter.name, Any))
        if note:
            schema.setdefault("description", note)
        if parameter.default is not parameter.empty and parameter.default is not None:
            with suppress(_arguments._Unsendable):
                schema["default"] = _arguments._encode(parameter.default, 0)
        return schema
