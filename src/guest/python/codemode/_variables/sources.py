"""Keeps a function's code as a place in source text, since bytecode would not outlive an upgrade of Python.

A new sandbox compiles the script again and takes the code from that place. It never runs the script.
"""

import ast
import asyncio
import dis
import importlib
import inspect
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from .._packages import script_imports
from .._plans.rewrite import compile_tree
from .._script import flow, rewrite, source, value
from .._script.outline import FUNCTIONS, Outline
from .naming import Call, Reduced, Unsavable, is_importable, session_globals

_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")

# What the session's scripts so far mean for the rewriting of the next.
names = rewrite.Names()
# The scripts that have a function or a class, by file name.
scripts: dict[str, "Script"] = {}


class Script:
    """A compiled script, with what its rewriting depended on."""

    def __init__(self, text: str, code: CodeType, known: list[list[str]], from_asyncio: list[str]) -> None:
        self.text = text
        self._code = code
        self._context = known, from_asyncio

    @cached_property
    def codes(self) -> dict[tuple[str, int], list[CodeType]]:
        """By name and first line. Lambdas that share a line are in their order on it."""
        found: dict[tuple[str, int], list[CodeType]] = defaultdict(list)
        for code in _within(self._code):
            found[code.co_name, code.co_firstlineno].append(code)
        return {place: sorted(codes, key=_end_of) if codes[1:] else codes for place, codes in found.items()}

    def __reduce__(self) -> Reduced:
        return compile_again, (self.text, *self._context)


class Place(NamedTuple):
    """Where a script has some code. `among` counts those with this name on this line."""

    script: Script
    name: str
    line: int
    position: int
    among: int


def known_names() -> list[list[str]]:
    return [sorted(names.give_coroutines), sorted(names.shadowed_servers)]


def learn_names(known: list[list[str]], learner: rewrite.Names = names) -> None:
    learner.give_coroutines.update(known[0])
    learner.shadowed_servers.update(known[1])


def has_code(outline: Outline) -> bool:
    return any(map(outline.all, (*FUNCTIONS, ast.ClassDef)))


def note(text: str, code: CodeType, outline: Outline, known: list[list[str]]) -> None:
    """Call this before the script runs. `known` is what `known_names` gave before it was rewritten."""
    variables = session_globals()
    from_asyncio = [name for name in outline.uses if variables.get(name) is vars(asyncio).get(name, asyncio)]
    scripts[code.co_filename] = Script(text, code, known, from_asyncio)


def compile_again(text: str, known: list[list[str]], from_asyncio: list[str]) -> Script:
    current = source.Source(text)
    outline = Outline(source.parse(current.text, current.filename))
    script_imports.update(outline.imported_modules())
    earlier = rewrite.Names()
    learn_names(known, earlier)
    variables = {name: vars(asyncio).get(name, asyncio) for name in from_asyncio}
    rewrite.rewrite(outline, flow.Flow(outline, variables), earlier)
    value.keep_value(outline)
    code = compile_tree(outline.tree, current.filename)
    script = scripts[current.filename] = Script(text, code, known, from_asyncio)
    return script


def place_of(code: CodeType) -> Place | None:
    if script := scripts.get(code.co_filename):
        rivals = script.codes.get((code.co_name, code.co_firstlineno), [])
        if code in rivals:
            return Place(script, code.co_name, code.co_firstlineno, rivals.index(code), len(rivals))
    return None


def code_of(function: FunctionType) -> Call:
    """A library's code is found in the library. So a wrapper that its decorator made can be kept too."""
    code, module = function.__code__, function.__globals__.get("__name__", "")
    if function.__globals__ is session_globals() and (place := place_of(code)):
        return Call(script_code, *place)
    if is_importable(module) and code in (rivals := _library_codes(module, code.co_qualname)):
        return Call(library_code, module, code.co_qualname, rivals.index(code), len(rivals))
    raise Unsavable(f"the source of {function.__name__} is in no script of this session")


def script_code(script: Script, name: str, line: int, position: int, among: int) -> CodeType:
    return _pick(script.codes[name, line], position, among)


def library_code(module: str, qualified_name: str, position: int, among: int) -> CodeType:
    return _pick(_library_codes(module, qualified_name), position, among)


def globals_read(code: CodeType, *, at_once: bool = False) -> list[str]:
    """The global names that the code reads. With `at_once`, the bodies of its functions are left out."""
    codes = [code]
    found: dict[str, None] = {}
    for each in codes:
        inner = (item for item in each.co_consts if isinstance(item, CodeType))
        codes += [item for item in inner if not (at_once and item.co_flags & inspect.CO_OPTIMIZED)]
        in_class: set[str] = set()
        for step in dis.get_instructions(each):
            if step.opname == "STORE_NAME" and each is not code:
                in_class.add(step.argval)
            elif step.opname in _LOADS and step.argval not in in_class:
                found[step.argval] = None
    return list(found)


def _pick(rivals: list[CodeType], position: int, among: int) -> CodeType:
    if len(rivals) != among:
        raise LookupError("The source no longer compiles to the same functions.")
    return rivals[position]


def _library_codes(module: str, qualified_name: str) -> list[CodeType]:
    outer: Any = importlib.import_module(module)
    for part in qualified_name.partition(".<locals>")[0].split("."):
        outer = getattr(outer, "__dict__", {}).get(part)
    code = getattr(inspect.unwrap(outer), "__code__", None)
    return [each for each in _within(code) if each.co_qualname == qualified_name] if code else []


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for item in code.co_consts:
        if isinstance(item, CodeType):
            yield from _within(item)


def _end_of(code: CodeType) -> tuple[int, int]:
    return max((line or 0, column or 0) for _, line, _, column in code.co_positions())
