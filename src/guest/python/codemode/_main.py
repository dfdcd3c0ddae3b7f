"""The life of a sandbox's Python: prepared once for the snapshot, then one run after another."""

import ast
import gc
import hashlib
import importlib
import json
import operator
import random
import signal
import sys
import time
import traceback
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from . import (
    _flock,
    _locales,
    _loop,
    _net,
    _open_files,
    _packages,
    _pbkdf2,
    _pipe,
    _runner,
    _strftime,
    _tasks,
    _worker,
    _zones,
)
from ._saved import saving
from ._variables import save_variables, surroundings

# Pyodide ships its standard library as source, so each first import is a compilation.
_COMMON_MODULES = """
    _ast_unparse base64 collections copy csv dataclasses datetime decimal difflib fnmatch fractions glob
    pathlib pprint shutil statistics string tempfile textwrap urllib.parse uuid
"""
_WARM_UP_AFTER_MS = 300

_is_running = False
_was_interrupted = False


def prepare() -> None:
    """Do all that is the same for every session."""
    _loop.install()
    _net.install()
    _flock.install()
    _locales.install()
    time.strftime = _strftime.strftime
    # Emscripten reads the same clock for these, but into 32 bits, which cannot hold it.
    time.process_time, time.process_time_ns = time.perf_counter, time.perf_counter_ns
    sys.meta_path.append(_zones.Finder())
    if not hasattr(hashlib, "pbkdf2_hmac"):
        hashlib.pbkdf2_hmac = _pbkdf2.pbkdf2_hmac
    signal.signal(signal.SIGINT, _on_interrupt)


def prepare_snapshot() -> None:
    """Do what pays only when it is done once for all sessions."""
    for name in _COMMON_MODULES.split():
        importlib.import_module(name)
    gc.collect()  # No `gc.freeze`: after it, filling a list with containers takes quadratic time.


def serve(bridge: _pipe.Bridge) -> NoReturn:
    _pipe.connect(bridge)
    _loop.enter(bridge.pause)
    random.seed()  # Or every copy of the snapshot would draw the same numbers.
    _open_files.count_open = bridge.count_open_for_writing
    saving.forbid_file_changes = bridge.forbid_file_changes
    start_output = bridge.start_output
    order = _pipe.next_run(None, _warm_up, _WARM_UP_AFTER_MS)
    setup = order["setup"]
    bridge.use_zone(setup["zoneJson"])
    _zones.adopt_local_zone()
    bridge.mount(json.dumps([setup["folders"], setup.get("hostFolders", {})]))
    _runner.setup(setup)
    sys.meta_path.append(_packages.Finder(setup["packages"]))
    surroundings.note_start()
    while True:
        start_output()
        # A call through C enters the interpreter anew, so the run uses the code that V8 has optimised.
        order = operator.call(_serve_run, order["script"])


def _serve_run(script: dict[str, Any]) -> dict[str, Any]:
    end = _run(script)
    _loop.cancel_leftovers()
    save = partial(_save, script.get("save"))
    try:
        return _pipe.next_run(end, save, 0)
    except _pipe.GatewayError as too_large:
        return _pipe.next_run(_failure(too_large), save, 0)


def _save(wanted: dict[str, Any] | None) -> None:
    """Saves the variables once a run's end is sent. The next run waits, since its retry may need them."""
    if not wanted:
        return
    _pipe.accepts_requests = False  # Pickling may run a script's own methods.
    with suppress(BaseException):
        saved, is_whole = save_variables(_runner.variables, int(wanted["maxBytes"]))
        _pipe.notify("sandbox.variables", {"run": wanted["run"], "isWhole": is_whole}, saved)
    _pipe.accepts_requests = True


def _warm_up() -> None:
    """Has V8 optimise the interpreter while this is a spare. It cannot do so under a script that is going."""
    tree = ast.parse(Path(__file__).read_text())
    compile(tree, __file__, "exec")
    names = [type(node).__name__ for node in ast.walk(tree)] * 40
    json.loads(json.dumps([{"name": name, "size": len(name) + 1} for name in names]))


def _run(script: dict[str, Any]) -> dict[str, Any]:
    global _is_running, _was_interrupted
    _was_interrupted = False
    try:
        try:
            _is_running = True
            _open_files.reset_streams()
            if task := script.get("task"):
                return _worker.run(task) if "file" in task else _tasks.run(task)
            return _runner.run(script)
        finally:
            _is_running = False
    except BaseException as error:
        return _failure(error)


def _failure(error: BaseException) -> dict[str, Any]:
    """The end of a run that failed outside its script."""
    report = {"type": type(error).__name__, "message": str(error)}
    if isinstance(error, _pipe.GatewayError):
        report |= {"text": error.message, "code": error.code}
        if "setting" in error.details:
            report["setting"] = error.details["setting"]
    else:
        report["text"] = "".join(traceback.format_exception_only(error)).strip()
    return {"error": report, "notes": []}


def _on_interrupt(_signal: int, frame: FrameType | None) -> None:
    """The gateway repeats its interrupt, since scripts may catch it. A repeat never stops our own code."""
    global _was_interrupted
    is_first = _is_running and not _was_interrupted
    _was_interrupted = True
    while frame and frame.f_code.co_filename.startswith(("/lib/", "<frozen")):
        frame = frame.f_back
    is_in_script = frame is not None
    if is_first or is_in_script:
        raise _pipe.Stopped
