"""Opens variables in version 1, which kept a function or class as its statement and a few of its values.

Such a statement has to run again, though the variables that it had read may have changed since. So `rerun`
decides what of it may run, and a definition that could come out different is lost.
"""

import ast
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any, Self

from .rerun import Rerun, Uncertain
from .restoring import Unpickler
from .survey import Survey

_MAX_DECORATORS = 20
_NOT_KEPT = "an earlier version of codemode did not save {}"


def load(
    saved: bytes,
    head: dict[str, Any],
    namespace: dict[str, Any],
    lost: dict[str, str],
    run: Callable[[str], None],
) -> list[str]:
    """Gives the definitions for which a script's decorator or base class ran again.

    A decorator may change variables, as one does that adds to a list. So the variables are loaded twice:
    first for the definitions to use, and then afresh for the session to keep.
    """
    sources: dict[str, str] = head["sources"]
    states: dict[str, dict[str, Any]] = {}
    defined: dict[str, Any] = {}

    def keep(name: str, value: Any) -> None:
        (states if name in sources else namespace)[name] = value

    reruns: dict[str, Rerun] = {}
    if sources:
        _Unpickler(saved, defined).load_all(head["names"], keep, {})
    for name, text in sources.items():
        try:
            if name not in lost:
                later = sources.keys() - defined.keys()
                reruns[name] = Rerun(text, namespace, later, states.get(name, {}))
                run(ast.unparse(reruns[name].statement) if reruns[name].is_changed else text)
                defined[name] = namespace[name]
        except Uncertain as uncertain:
            lost[name] = _NOT_KEPT.format(uncertain)
        except Exception:
            lost[name] = "its definition failed this time"

    _Unpickler(saved, defined).load_all(head["names"], keep, lost)
    for name in [each for each in defined if each not in lost]:
        try:
            reruns[name].require_same(defined[name], states[name])
            _set_state(defined[name], states[name])
        except Uncertain as uncertain:
            lost[name] = _NOT_KEPT.format(uncertain)
        except Exception as error:
            lost[name] = f"setting its attributes raised {type(error).__name__}"
    _lose_holders(head["names"], namespace, defined, lost)
    return [name for name in defined if reruns[name].runs_script_code]


def _lose_holders(
    names: list[str], namespace: dict[str, Any], defined: dict[str, Any], lost: dict[str, str]
) -> None:
    gone = {id(value): name for name, value in defined.items() if name in lost}
    survey = Survey()
    for name in [each for each in names if each not in lost]:
        for held in survey.reach_of(namespace[name]).own:
            if id(held) in gone or (isinstance(held, type) and _StandIn in held.__bases__):
                lost[name] = f"it uses {gone.get(id(held), held.__name__)}"


class _Unpickler(Unpickler):
    def __init__(self, saved: bytes, defined: dict[str, Any]) -> None:
        super().__init__(saved)
        self._defined = defined

    def find_class(self, module_name: str, global_name: str, /) -> Any:
        outer = global_name.partition(".")[0]
        if module_name == "__main__" and outer not in self._defined:
            return type(outer, (_StandIn,), {"__module__": "__main__"})
        return super().find_class(module_name, global_name)


class _StandIn:
    """Takes the place of a function or class that is not defined, so that the pickles after it can load."""

    def __new__(cls, *_args: object, **_kwargs: object) -> Self:
        return super().__new__(cls)

    def _ignore(self, *_args: object) -> None:
        pass

    __setstate__ = __setitem__ = append = extend = _ignore


def _set_state(value: Any, state: dict[str, Any]) -> None:
    cells = _cells_of(value)
    for index, contents in state.pop("__closure__", {}).items():
        cells[index].cell_contents = contents
    for name, item in state.items():
        setattr(value, name, item)


def _cells_of(wrapper: object) -> list[CellType]:
    cells: list[CellType] = []
    for _ in range(_MAX_DECORATORS):
        if isinstance(wrapper, FunctionType):
            cells += wrapper.__closure__ or ()
        if (wrapper := getattr(wrapper, "__dict__", {}).get("__wrapped__")) is None:
            break
    return cells
