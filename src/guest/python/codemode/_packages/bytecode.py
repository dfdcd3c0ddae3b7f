"""Gives a wheel back uncompressed and with bytecode."""

import marshal
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from io import BytesIO
from zipfile import ZipFile

from .. import _pipe

# The flags of a `.pyc` that is used without a look at its source (PEP 552).
_UNCHECKED = (1).to_bytes(4, "little")


def compile_wheel() -> None:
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
