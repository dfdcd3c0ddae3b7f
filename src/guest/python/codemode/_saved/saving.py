"""`codemode.save`: makes a file of a function and all that it needs from the session."""

import ast
import builtins
import errno
import inspect
import io
import re
import sys
from asyncio import CancelledError
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from types import FunctionType, ModuleType
from typing import Any, cast

from .. import _calls, _errors, _notes, _pipe, _proxies, _variables
from .._script.source import parse_indented
from .._variables import definitions, naming, sources, surroundings
from . import outline
from .comparing import Comparison

_JSON_WORDS = ("true", "false", "null")
_PLAIN = (type(None), bool, int, str, bytes, list, tuple, dict, set)

# Runs a file's text and gives its globals. The runner sets it, since that code imports this module.
load: Callable[[str], dict[str, Any]] = cast("Any", None)
# The bridge gives this one. While changes are forbidden, they raise as they would on a read-only disk.
forbid_file_changes: Callable[[bool], None] = cast("Any", None)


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
    statements = definitions.current(namespace)
    own = next((name for name in statements if namespace[name] is function), None)
    if own is None or not isinstance(function, FunctionType) or function.__name__ == "<lambda>":
        raise _refusal("pass a function that a script has defined with `def`, outside of any other")
    parts = _Parts(namespace, statements)
    parts.add(own)
    if own != "main" and "main" in parts.seen:
        raise _refusal(f"{own} uses another function named main, which is the name that it gets. Rename that")
    _require_same(parts, namespace)
    parts.statements[own] = re.sub(rf"\bdef {re.escape(own)}\b", "def main", parts.statements[own], count=1)
    alias = f"\n\n\n{own} = main" if own != "main" and own in parts.used else ""
    texts = [parts.statements[name].strip("\n") + alias * (name == own) for name in parts.in_order()]
    summary = description or (inspect.getdoc(function) or own.replace("_", " ").capitalize()).split("\n\n")[0]
    blocks = ["\n".join(sorted(parts.imports)), *texts]
    return docstring_of(summary) + "\n\n" + "\n\n\n".join(filter(None, blocks)) + "\n"


def _require_same(parts: "_Parts", namespace: dict[str, Any]) -> None:
    """The file runs its definitions anew. So it is tried here, and must give what the session has now."""
    names = parts.in_order()
    _pipe.accepts_requests = False
    forbid_file_changes(True)
    try:
        with redirect_stdout(io.StringIO()):
            loaded = load("\n".join([*sorted(parts.imports), *(parts.statements[name] for name in names)]))
    except CancelledError:
        raise _refusal("one of its definitions calls a tool. Make that call inside the function") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.EROFS:
            raise _refusal(
                f"one of its definitions changes {error.filename}. Do that inside the function"
            ) from None
        raise _refusal(f"running its definitions in a file of their own raised {error!r}") from None
    finally:
        _pipe.accepts_requests = True
        forbid_file_changes(False)
    comparison = Comparison()
    for name in names:
        try:
            part = comparison.difference(namespace[name], loaded.get(name), name)
        except naming.Unsavable as unsavable:
            raise _refusal(f"{unsavable}. Define {name} again, and save before you call it") from None
        if part and name in parts.constants:
            raise _from_session(name)
        if part:
            raise _refusal(
                f"in a file, {part} would not be what it is now. "
                f"Define {name} again, with the value that it should keep written out"
            )


def _from_session(name: str) -> Exception:
    return _refusal(
        f"it uses the variable {name}, whose value comes from this session, and a file cannot keep "
        "that up to date. Make it a parameter, or work it out inside the function"
    )


def docstring_of(text: str) -> str:
    return '"""' + text.replace("\\", "\\\\").replace('"', '\\"') + '"""'


class _Parts:
    """What a function needs."""

    def __init__(self, namespace: dict[str, Any], texts: dict[str, str]) -> None:
        self._namespace = namespace
        self._texts = texts
        self.imports: set[str] = set()
        self.statements: dict[str, str] = {}
        self.constants: set[str] = set()
        self.seen: set[str] = set()
        self.used: set[str] = set()

    def add(self, name: str) -> None:
        if name in self.seen or name.startswith("__"):
            return
        self.seen.add(name)
        if name not in self._namespace:
            if not hasattr(builtins, name) and name != "scripts":
                raise _refusal(f"it uses {name}, which is not defined")
        elif name in self._texts:
            text = self._texts[name]
            if text[0].isspace():  # It stood inside an `if`.
                text = ast.unparse(parse_indented(text, "<saved>").body[0])
            self._add_statement(name, text)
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
        elif lines := _imports_of(name, value):
            self.imports.update(lines)
        elif text := definitions.constants.get(name):
            self.constants.add(name)
            self._add_statement(name, f"{name} = {text}")
        elif module := _own_module_of(value):
            raise _refusal(
                f"it uses {name}, which comes from your own module {module}, and that is not saved with it. "
                "Define what it needs in a script, or import the module inside the function"
            )
        else:
            raise _from_session(name)


def _own_module_of(value: object) -> str | None:
    for module in surroundings.own_modules():
        if value is sys.modules.get(module) or (callable(value) and id(value) in naming.members_of(module)):
            return module
    return None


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
    code = compile(_WithoutAwait().visit(ast.parse(text)), "<saved>", "exec", dont_inherit=True)
    return sources.globals_read(code, at_once=at_once)
