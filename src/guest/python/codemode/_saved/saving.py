"""`codemode.save`: makes a file of a function and all that it needs from the session."""

import ast
import builtins
import dis
import inspect
import re
import sys
from annotationlib import Format
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from .. import _calls, _errors, _notes, _proxies, _variables
from .._script.outline import Outline, assigned_name
from .._script.source import parse_indented
from .._variables import definitions, surroundings
from . import outline

_JSON_WORDS = ("true", "false", "null")
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
# Evaluating one of these again may have an effect, or give an object that equals no other.
_MADE_ANEW = (ast.Call, ast.Await, ast.Lambda, ast.GeneratorExp)
_PLAIN = (type(None), bool, int, str, bytes, list, tuple, dict, set)


def save(name: str, function: Any, description: str | None = None) -> str:
    """Keeps a function, to be called later as `scripts.<name>(...)`. Gives its signature.

    The imports, helpers and constants that it uses go with it. It also takes the text of a whole file.
    """
    namespace = vars(sys.modules["__main__"])
    text = function if isinstance(function, str) else _file_of(function, description, namespace)
    if refusal := outline.describe(text).get("refusal"):
        raise _refusal(refusal)
    saved = _errors.ask("run.save", _calls.marked({"name": str(name), "source": text})).result
    _proxies.bind(saved["bindings"], namespace)
    if changed := surroundings.changes(namespace):
        _notes.add(f"The saved script does not keep what this session has changed: {', '.join(changed)}.")
    return f"Saved. To run it: await {saved['signature']}"


def _refusal(why: str) -> Exception:
    return _errors.ValidationError(f"The script was not saved: {why.removesuffix('.')}.")


def _file_of(function: Any, description: str | None, namespace: dict[str, Any]) -> str:
    definitions.note(namespace)
    sources = definitions.current(namespace)
    own = next((name for name in sources if namespace[name] is function), None)
    if own is None or not isinstance(function, FunctionType) or function.__name__ == "<lambda>":
        raise _refusal("pass a function that a script has defined with `def`, outside of any other")
    parts = _Parts(namespace, sources)
    parts.add(own)
    if own != "main" and "main" in parts.seen:
        raise _refusal(f"{own} uses another function named main, which is the name that it gets. Rename that")
    parts.statements[own] = re.sub(rf"\bdef {re.escape(own)}\b", "def main", parts.statements[own], count=1)
    alias = f"\n\n\n{own} = main" if own != "main" and own in parts.used else ""
    texts = [parts.statements[name].strip("\n") + alias * (name == own) for name in parts.in_order()]
    summary = description or (inspect.getdoc(function) or own.replace("_", " ").capitalize()).split("\n\n")[0]
    blocks = ["\n".join(sorted(parts.imports)), *texts]
    return docstring_of(summary) + "\n\n" + "\n\n\n".join(filter(None, blocks)) + "\n"


def docstring_of(text: str) -> str:
    return '"""' + text.replace("\\", "\\\\").replace('"', '\\"') + '"""'


class _Parts:
    """What a function needs."""

    def __init__(self, namespace: dict[str, Any], sources: dict[str, str]) -> None:
        self._namespace = namespace
        self._sources = sources
        self.imports: set[str] = set()
        self.statements: dict[str, str] = {}
        self.seen: set[str] = set()
        self.used: set[str] = set()

    def add(self, name: str) -> None:
        if name in self.seen or name.startswith("__"):
            return
        self.seen.add(name)
        if name not in self._namespace:
            if not hasattr(builtins, name) and name != "scripts":
                raise _refusal(f"it uses {name}, which is not defined")
        elif name in self._sources:
            text = self._sources[name]
            if text[0].isspace():  # It stood inside an `if`.
                text = ast.unparse(parse_indented(text, "<saved>").body[0])
            self._add_statement(name, text)
            self._require_unchanged(name, ast.parse(text).body[0])
        elif name not in _JSON_WORDS and not _variables.is_given(name, self._namespace[name]):
            self._add_value(name, self._namespace[name])

    def in_order(self) -> list[str]:
        """Each statement follows those that it uses. In a cycle, it follows those that it needs at once."""
        waiting = dict(self.statements)

        def placed(name: str) -> Iterator[str]:
            if (text := waiting.pop(name, None)) is not None:
                for other in globals_in(text, at_once=True):
                    yield from placed(other)
                yield name

        return [each for name in self.statements for each in placed(name)]

    def _require_unchanged(self, name: str, node: ast.stmt) -> None:
        """The file runs the definition anew, which must give what the session has now."""
        value = self._namespace[name]
        if hasattr(value, "dispatch") and len(getattr(value, "registry", {})) > 1:
            raise _refusal(
                f"the functions registered with {name} cannot go with it. Use isinstance in {name}"
            )
        for attribute in sorted(surroundings.attributes_set_on(name)):
            if _was_added_later(attribute, node, value):
                raise _refusal(
                    f"{name}.{attribute} was set after {name} was defined. Put it in the definition"
                )
        scope = dict(vars(value)) if isinstance(value, type) else {}
        for part, (expression, held) in _evaluated_parts(node, value).items():
            is_comparable = not any(isinstance(each, _MADE_ANEW) for each in ast.walk(expression))
            text = ast.unparse(expression)
            if is_comparable and not self._still_gives(text, held, scope):
                raise _refusal(
                    f"{part} of {name} was defined as {text}, and no longer equals that. "
                    f"Define {name} again with the value that it should keep"
                )

    def _add_statement(self, name: str, text: str) -> None:
        for other in globals_in(text):
            self.used.add(other)
            self.add(other)
        self.statements[name] = text

    def _add_value(self, name: str, value: Any) -> None:
        if isinstance(value, _proxies.Server):
            self.statements[name] = f"{name} = codemode.servers[{value.__server__!r}]"
        elif isinstance(value, _proxies.Tool):
            self.statements[name] = f"{name} = {value._name}"
        elif (text := definitions.constants.get(name)) and self._still_gives(text, value):
            self._add_statement(name, f"{name} = {text}")
        elif lines := _imports_of(name, value):
            self.imports.update(lines)
        else:
            raise _refusal(
                f"it uses the variable {name}, whose value comes from this session, and a file cannot keep "
                "that up to date. Make it a parameter, or work it out inside the function"
            )

    def _still_gives(self, text: str, value: Any, scope: dict[str, Any] | None = None) -> bool:
        try:
            again = eval(text, self._namespace | (scope or {}))
            return again is value or (type(again) is type(value) and bool(again == value))
        except Exception:
            return False


def _was_added_later(attribute: str, node: ast.stmt, value: Any) -> bool:
    held: dict[str, Any] = getattr(value, "__dict__", {})
    if attribute not in held:
        return False
    if not isinstance(node, ast.ClassDef):
        return True
    if isinstance(held[attribute], FunctionType):
        return not held[attribute].__qualname__.startswith(f"{node.name}.")
    return attribute not in Outline(ast.Module(node.body, [])).bindings


def _evaluated_parts(node: ast.stmt, value: Any) -> dict[str, tuple[ast.expr, Any]]:
    """A class's plain attributes, or a function's defaults from variables, as written and as held."""
    if isinstance(node, ast.ClassDef) and isinstance(value, type):
        held = {name: item for name, item in vars(value).items() if type(item) in (*_PLAIN, float)}
        assignments = (each for each in node.body if isinstance(each, ast.Assign | ast.AnnAssign))
        written = {assigned_name(each): each.value for each in assignments if each.value}
        return {f"the attribute {name}": (made, held[name]) for name, made in written.items() if name in held}
    function = inspect.unwrap(value)
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or not isinstance(function, FunctionType):
        return {}
    positional = [*node.args.posonlyargs, *node.args.args]
    defaults = [
        *zip(reversed(positional), reversed(node.args.defaults), strict=False),
        *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
    ]
    parameters = inspect.signature(function, annotation_format=Format.FORWARDREF).parameters
    return {
        f"the default for {argument.arg}": (made, parameters[argument.arg].default)
        for argument, made in defaults
        if made and argument.arg in parameters and any(isinstance(each, ast.Name) for each in ast.walk(made))
    }


def _imports_of(name: str, value: Any) -> list[str]:
    if isinstance(value, ModuleType):
        if not _is_installed(value):
            return []
        if name != value.__name__:
            return [f"import {value.__name__} as {name}"]
        inner = [each for each in definitions.submodules if each.startswith(f"{name}.")]
        return [f"import {each}" for each in (name, *inner)]
    if isinstance(value, _PLAIN):
        return []
    public = (each for each in list(sys.modules) if not re.search(r"(^|\.)_|^codemode\.", each))
    home = str(getattr(value, "__module__", "")).lstrip("_").partition(".")[0]
    for module in sorted(public, key=lambda each: (each.partition(".")[0] != home, len(each))):
        members = getattr(sys.modules[module], "__dict__", {})
        for member in dict.fromkeys((name, str(getattr(value, "__name__", name)))):
            if members.get(member, _imports_of) is value and _is_installed(sys.modules[module]):
                return [f"from {module} import {member}" + (f" as {name}" if member != name else "")]
    return []


def _is_installed(module: ModuleType) -> bool:
    """A module in the workspace will not be there next week."""
    return not str(getattr(module, "__file__", "")).startswith(("/workspace", "/mnt", "/tmp"))


class _WithoutAwait(ast.NodeTransformer):
    def visit_Await(self, node: ast.Await) -> Any:
        return self.visit(node.value)


def globals_in(text: str, *, at_once: bool = False) -> list[str]:
    """The global names that the code reads. With `at_once`, the bodies of its functions are left out."""
    # Scripts may `await` where Python allows none.
    codes = [compile(_WithoutAwait().visit(ast.parse(text)), "<saved>", "exec", dont_inherit=True)]
    names: dict[str, None] = {}
    for code in codes:
        inner = (item for item in code.co_consts if isinstance(item, CodeType))
        codes += [item for item in inner if not (at_once and item.co_flags & inspect.CO_OPTIMIZED)]
        in_class: set[str] = set()
        for step in dis.get_instructions(code):
            if step.opname == "STORE_NAME" and code is not codes[0]:
                in_class.add(step.argval)
            elif step.opname in _LOADS and step.argval not in in_class:
                names[step.argval] = None
    return list(names)
