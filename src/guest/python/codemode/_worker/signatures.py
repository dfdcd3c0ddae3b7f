"""A function's parameters, as a tool's schema and as the arguments of a call."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .. import _arguments
from .docstrings import parse
from .hints import Schema, form_of, hints_of


class Refusal(Exception):
    """Our own reason, which is shown as it is."""


def describe(function: Callable[..., Any], hidden: str = "") -> dict[str, Any]:
    """`hidden` names a parameter that the gateway fills in."""
    description, notes = parse(inspect.getdoc(inspect.unwrap(function)) or "")
    named, rest, hints = _parameters_of(function)
    shown = [one for one in named if one.name != hidden]
    schema = {
        "type": "object",
        "properties": {one.name: _property(one, hints.get(one.name, Any), notes) for one in shown},
        "required": [one.name for one in shown if one.default is one.empty],
        "additionalProperties": bool(rest) and (form_of(hints.get(rest, Any)).schema or True),
    }
    returns = form_of(hints.get("return", Any)).schema
    described = {"description": description, "inputSchema": schema}
    return described | {"outputSchema": returns} if returns else described


def bind(function: Callable[..., Any], arguments: dict[str, Any], **offered: Any) -> tuple[Any, Any]:
    """The positional and the keyword arguments. What is `offered` goes only to a function that names it."""
    named, rest, hints = _parameters_of(function)
    names = {one.name for one in named}
    kwargs: dict[str, Any] = {}
    for name, value in arguments.items():
        try:
            kwargs[name] = form_of(hints.get(name if name in names else rest, Any)).convert(value)
        except (TypeError, ValueError) as error:
            raise Refusal(f"It did not run, since {name} does not fit its type: {error}") from None
    kwargs |= {name: value for name, value in offered.items() if name in names}
    return [kwargs.pop(one.name, one.default) for one in named if one.kind is one.POSITIONAL_ONLY], kwargs


def _parameters_of(function: Callable[..., Any]) -> tuple[list[inspect.Parameter], str, dict[str, Any]]:
    """The named parameters, the name of `**rest` if there is one, and the hints."""
    parameters = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.values()
    named = [one for one in parameters if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
    rest = next((one.name for one in parameters if one.kind is one.VAR_KEYWORD), "")
    return named, rest, hints_of(inspect.unwrap(function))


def _property(parameter: inspect.Parameter, hint: Any, notes: dict[str, str]) -> Schema:
    schema = form_of(hint).schema
    if note := notes.get(parameter.name):
        schema.setdefault("description", note)
    if parameter.default is not parameter.empty and parameter.default is not None:
        with suppress(_arguments.Unsendable):
            schema["default"] = _arguments.to_json(parameter.default)
    return schema
