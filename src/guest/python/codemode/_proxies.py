"""Servers and tools as Python objects. They are thin: the gateway resolves names and arguments."""

import builtins
import sys
from collections.abc import Iterator, Mapping
from importlib.machinery import ModuleSpec
from typing import Any, NoReturn

from . import _calls, _errors


class Tool(_calls.Remote):
    _method = "tool.call"

    def __init__(self, server: str, path: str, name: str, *, exact: bool) -> None:
        self._address = {"server": server, "tool": path, "exact": exact}
        self._name = self.__name__ = name

    def _params(self, args: list[Any], kwargs: _calls.Params) -> _calls.Params:
        _calls.recent.append(self._address)
        return {**self._address, "args": args, "kwargs": kwargs}

    def __getattr__(self, name: str) -> "Tool":
        """A longer path: a proxy's `db.users.find`, or the tool that is named "note.add"."""
        if name.startswith("_"):
            raise AttributeError(name)
        server, path = self._address["server"], self._address["tool"]
        return Tool(str(server), f"{path}.{name}", f"{self._name}.{name}", exact=False)

    @property
    def __doc__(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        return _errors.ask("catalog.describe", self._address).result

    def __await__(self) -> NoReturn:
        raise TypeError("'Tool' object can't be awaited")

    def __dir__(self) -> list[str]:
        return ["__call__", "__doc__", "__name__"]

    def __repr__(self) -> str:
        return f"<tool {self._name}: call it, or see help({self._name})>"


class Server:
    """Every attribute is a tool, so its own state has names that no tool would."""

    def __init__(self, server: str, name: str) -> None:
        self.__server__ = server
        self.__name__ = name

    def __getattr__(self, name: str) -> Tool:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        tool = vars(self)[name] = Tool(self.__server__, name, f"{self.__name__}.{name}", exact=False)
        return tool

    def __getitem__(self, name: str) -> Tool:
        return Tool(self.__server__, str(name), f"{self.__name__}[{name!r}]", exact=True)

    def __dir__(self) -> list[str]:
        return _errors.ask("catalog.names", {"server": self.__server__}).result

    def __iter__(self) -> Iterator[str]:
        return iter(dir(self))

    def __contains__(self, name: str) -> bool:
        try:
            _errors.ask("catalog.describe", {"server": self.__server__, "tool": name, "exact": False})
        except _errors.UnknownNameError:
            return False
        return True

    @property
    def __all__(self) -> list[str]:
        return dir(self)

    @property
    def __doc__(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        return _errors.ask("catalog.describe", {"server": self.__server__}).result

    def __repr__(self) -> str:
        return f"<server {self.__name__}>"


class Servers(Mapping[str, Server]):
    """Every server, by its exact name. The name of its global works too."""

    def __init__(self) -> None:
        self._by_name: dict[str, Server] = {}

    def __getitem__(self, name: str) -> Server:
        server = self._by_name.get(name, by_global.get(name))
        if not isinstance(server, Server):
            raise KeyError(f"There is no server {name!r}. The servers are {list(self)}.")
        return server

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __call__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        return repr(list(self))


servers = Servers()
by_global: dict[str, Server | Tool] = {}


def bind(bindings: list[dict[str, Any]], namespace: dict[str, Any]) -> None:
    """Replaces the session's servers. A variable that a script has put in a server's place stays."""
    for name, old in by_global.items():
        for table in (namespace, builtins.__dict__, sys.modules):
            if table.get(name) is old:
                del table[name]
    by_global.clear()
    servers._by_name.clear()
    for binding in bindings:
        exact, name = binding["server"], binding.get("global")
        if "tool" in binding:
            proxy = Tool(exact, binding["tool"], name or binding["tool"], exact=True)
            servers._by_name.setdefault(exact, Server(exact, f"codemode.servers[{exact!r}]"))
        else:
            proxy = servers._by_name[exact] = Server(exact, name or f"codemode.servers[{exact!r}]")
        if name:
            by_global[name] = proxy
            namespace.setdefault(name, proxy)
            builtins.__dict__.setdefault(name, proxy)  # So that a module in the workspace sees it too.


class ServerImporter:
    """Lets `import crm` and `from crm import find` work, where no real module has that name."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name in by_global else None

    def create_module(self, spec: ModuleSpec) -> Server | Tool:
        return by_global[spec.name]

    def exec_module(self, module: object) -> None:
        pass
