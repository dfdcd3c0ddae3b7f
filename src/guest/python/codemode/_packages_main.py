"""The program of the resolver's sandbox: one requirement in, its wheels out."""

import sys
from pathlib import Path

from . import _loop, _pipe

_MICROPIP = Path("/lib/micropip.whl")


def _main() -> None:
    _MICROPIP.write_bytes(_pipe.request("packages.micropip", {}).body)
    sys.path.append(str(_MICROPIP))
    from ._packages_resolver import resolve

    task = _pipe.request("packages.task", {}).result
    _pipe.request("packages.resolved", {"wheels": _loop.run(resolve(**task))})


_main()
