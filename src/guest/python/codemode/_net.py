"""Points Python's HTTP clients at the gateway, each when it is first imported."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

# A client's module, and our module and function that adapt it.
_ADAPTERS = {
    "http.client": ("_net_socket", "adapt_http_client"),
    "urllib.request": ("_net_socket", "adapt_urllib"),
    "urllib3.contrib.emscripten": ("_net_socket", "adapt_urllib3"),
    "pyodide.http": ("_net_fetch", "adapt_pyodide_http"),
    "httpx": ("_net_socket", "adapt_httpx"),
}


def install() -> None:
    for name in _ADAPTERS.keys() & sys.modules.keys():
        _adapt(sys.modules[name])
    sys.meta_path.insert(0, _Finder())


def _adapt(module: ModuleType) -> None:
    source, function = _ADAPTERS[module.__name__]
    getattr(import_module(f".{source}", __package__), function)(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name not in _ADAPTERS:
            return None
        # The finders after this one include the one that unpacks packages.
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = _AdaptingLoader(spec, spec.loader)
        return spec


class _AdaptingLoader(Loader):
    def __init__(self, spec: ModuleSpec, loader: Loader) -> None:
        self._spec = spec
        self._loader = loader

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _adapt(module)
