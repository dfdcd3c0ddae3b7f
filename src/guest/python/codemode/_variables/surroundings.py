"""What a sandbox holds beside its variables.

None of it is saved. So a sandbox that has any is kept for longer, and a reply names what a new one lacks.
"""

import ast
import logging
import os
import re
import sys
from types import ModuleType
from typing import Any, cast

from .._script.outline import Outline, called_name
from .naming import is_own_class

_OWN_FOLDERS = ("/workspace/", "/mnt/")
_SETTER = re.compile(r"seed|set_\w+|set(context|locale|recursionlimit)|field_size_limit|tzset|use|register")
_OF_NEW_LOGGER = logging.NOTSET, (), (), True, False

# A retry may restore variables in the sandbox that saved them, which still has all of this.
sandbox_id = ""
_at_start: dict[str, object] = {}
_loggers_at_start: dict[str, object] = {}
_modules_seen = 0
_own_modules: list[str] = []
# What scripts may have set inside a module, such as `random.seed()`, with the variable that it starts from.
_set_by_scripts: dict[str, str] = {}


def note_start() -> None:
    global sandbox_id
    sandbox_id = os.urandom(8).hex()
    _at_start.update(_settings())
    _loggers_at_start.update(_logger_settings())


def note_settings(outline: Outline) -> None:
    """A module can keep a setting anywhere, so this reads the script. Call it before the rewrite."""
    for node in (*outline.all(ast.Attribute), *outline.all(ast.Subscript)):
        if type(node.ctx) is ast.Store:
            _note(node.value if isinstance(node, ast.Subscript) else node, "")
    for call in outline.all(ast.Call):
        if _SETTER.fullmatch(called_name(call)):
            _note(call.func, "()")


def changes(namespace: dict[str, Any]) -> list[str]:
    """Names what differs from a new sandbox."""
    changed = [name for name, value in _settings().items() if value != _at_start[name]]
    for name, settings in _logger_settings().items():
        if settings != _loggers_at_start.get(name, _OF_NEW_LOGGER):
            changed.append(f'the settings of the logger "{name}"')
    # A module of the user's own may hold any state, so having imported one counts as a change.
    if own_modules():
        changed.append("any state inside your own modules")
    for text, root in _set_by_scripts.items():
        # `os.environ` and `sys.path` have been compared already.
        if text not in _at_start and _leads_into_module(namespace.get(root), text):
            changed.append(text)
    return changed


def _note(target: ast.expr, ending: str) -> None:
    path = [ending]
    while isinstance(target, ast.Attribute):
        path.insert(0, f".{target.attr}")
        target = target.value
    if isinstance(target, ast.Name) and (ending or len(path) > 1):
        _set_by_scripts[target.id + "".join(path)] = target.id


def _leads_into_module(root: object, text: str) -> bool:
    if "." in text:
        return isinstance(root, ModuleType) or (isinstance(root, type) and not is_own_class(root))
    # It is a bare function, as after `from random import seed`.
    return callable(root) and getattr(root, "__module__", None) != "__main__"


def own_modules() -> list[str]:
    """The names of those that were imported from the workspace or a mount."""
    global _modules_seen
    if _modules_seen != len(sys.modules):
        _modules_seen = len(sys.modules)
        files = {
            name: getattr(each, "__dict__", {}).get("__file__") for name, each in sys.modules.copy().items()
        }
        _own_modules[:] = [name for name, file in files.items() if str(file).startswith(_OWN_FOLDERS)]
    return _own_modules


def _logger_settings() -> dict[str, object]:
    """A logger comes back by its name, with none of these. Libraries give theirs a `NullHandler`."""
    loggers = (logging.root, *logging.root.manager.loggerDict.values())
    return {each.name: _settings_of(each) for each in loggers if isinstance(each, logging.Logger)}


def _settings_of(logger: logging.Logger) -> object:
    handlers = [each for each in logger.handlers if type(each) is not logging.NullHandler]
    return logger.level, tuple(handlers), tuple(logger.filters), logger.propagate, logger.disabled


def _settings() -> dict[str, object]:
    decimal = sys.modules.get("decimal")
    context = decimal and decimal.getcontext()
    return {
        "the working directory": os.getcwd(),
        "os.environ": cast("Any", os.environ)._data.copy(),
        "sys.path": sys.path.copy(),
        "the decimal context": (context.prec, context.rounding) if context else (28, "ROUND_HALF_EVEN"),
        "the files in /tmp": os.listdir("/tmp"),
    }
