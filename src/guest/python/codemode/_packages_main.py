"""The program of the resolver's sandbox: one requirement in, its wheels out."""

import sys
from pathlib import Path

from . import _loop, _pipe

_MICROPIP = Path("/lib/micropip.whl")


def _main() -> None:
    task = _pipe.request("packages.task", {})
    _MICROPIP.write_bytes(task.body)
    sys.path.append(str(_MICROPIP))
    from ._packages_resolver import resolve

    _pipe.request("packages.resolved", {"wheels": _loop.run(resolve(**task.result))})


_main()
