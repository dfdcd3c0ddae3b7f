"""Makes wheels ready to import, in memory. Compiled modules are linked when they are imported."""

import importlib
import marshal
import os
import site
import sys
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from .. import _pipe

_SITE = Path(site.getsitepackages()[0])
_SHARED_LIBRARIES = Path("/usr/lib")
_DATA_FOLDERS = {"purelib": _SITE, "platlib": _SITE, "data": Path(sys.prefix)}
# The flags of a `.pyc` that is used without a look at its source (PEP 552).
_UNCHECKED = (1).to_bytes(4, "little")

_unpacked: set[str] = set()


def unpack(wheels: list[dict[str, Any]]) -> None:
    """Nothing moves into place before all is unpacked, so a timeout leaves no half of a package."""
    missing = {wheel["name"]: wheel for wheel in wheels if wheel["name"] not in _unpacked}
    with TemporaryDirectory(dir=_SITE.parent) as staging:
        for name, wheel in missing.items():
            content = _pipe.request("packages.read", {"sha256": wheel["sha256"]}).body
            ZipFile(BytesIO(content)).extractall(Path(staging, name))
        for name, wheel in missing.items():
            for kind, folder in _DATA_FOLDERS.items():
                for source in list(Path(staging, name).glob(f"*.data/{kind}")):
                    _merge(source, folder)
            _merge(Path(staging, name), _SHARED_LIBRARIES if wheel["isLibrary"] else _SITE)
            _unpacked.add(name)
    importlib.invalidate_caches()
    # There is no screen, and Pyodide's build would draw on a web page.
    os.environ.setdefault("MPLBACKEND", "Agg")


def _merge(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for child in list(source.iterdir()):
        if (target / child.name).is_dir():
            _merge(child, target / child.name)
        else:
            child.replace(target / child.name)


def compile_wheel() -> None:
    """Gives a wheel back uncompressed and with bytecode, which is quicker to unpack and import."""
    wheel = ZipFile(BytesIO(_pipe.request("packages.source", {}).body))
    output = BytesIO()
    with ZipFile(output, "w") as compiled:
        for path in wheel.namelist():
            source = wheel.read(path)
            compiled.writestr(path, source)
            if not path.endswith(".py") or "/tests/" in path:
                continue
            try:
                code = marshal.dumps(compile(source, path, "exec", dont_inherit=True))
            except (SyntaxError, ValueError, RecursionError):
                continue  # An import of that file will say so.
            compiled.writestr(cache_from_source(path), MAGIC_NUMBER + _UNCHECKED + source_hash(source) + code)
    _pipe.request("packages.compiled", {}, output.getvalue())
