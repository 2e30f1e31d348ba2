"""The worker's loop."""

from __future__ import annotations

import logging
import signal
import traceback
import warnings
from typing import Any, BinaryIO

from saltern_worker import files, guard, sandbox
from saltern_worker.data import MISSING, loads
from saltern_worker.jobs import JOBS
from saltern_worker.loader import Loader, remember_yaml
from saltern_worker.server import LINE, Unknown


def _failure(error: BaseException) -> dict[str, Any]:
    """Describes an exception, at the last line of the site's code that it passed."""
    if isinstance(error, ImportError):
        return {"unknown": f"imports {error.name or 'something'}, which this Python lacks"}
    if isinstance(error, MemoryError):
        return {"unknown": "needs too much memory"}
    if isinstance(error, OSError) and not isinstance(error, files.NotInTree):
        return {"unknown": f"meets the limits of its sandbox ({error})"}
    kind = "FileNotFoundError" if isinstance(error, files.NotInTree) else type(error).__name__
    failure: dict[str, Any] = {"error": f"{kind}: {error}"[:1000]}
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename in guard.site_files:
            failure.update(file=frame.f_code.co_filename, line=line)
        elif frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            return {"unknown": f"imports {frame.f_globals.get('__name__')}, which does not load here ({kind})"}
    if isinstance(error, SyntaxError) and error.filename in guard.site_files:
        failure.update(error=f"{type(error).__name__}: {error.msg}", file=error.filename, line=error.lineno or 1)
    return failure


def _run(job: dict[str, Any], seconds: float) -> dict[str, Any]:
    LINE.spoiled, files.folder = None, job["folder"]
    signal.setitimer(signal.ITIMER_PROF, seconds)
    guard.is_on, guard.is_seeded = True, False
    try:
        try:
            value = JOBS[job["do"]](Loader(), *job["args"])
        finally:
            guard.is_on = False
            signal.setitimer(signal.ITIMER_PROF, 0)
        reply = {} if value is MISSING else {"value": value}
    except Unknown:
        reply = {}
    except BaseException as error:  # noqa: BLE001
        reply = _failure(error)
    return {"unknown": LINE.spoiled} if LINE.spoiled else reply


def serve(reader: BinaryIO, settings: dict[str, Any]) -> None:
    LINE.open(reader)
    # A record of a log has the time in it.
    logging.disable()
    warnings.simplefilter("ignore")
    seconds = settings["seconds"]
    signal.signal(signal.SIGPROF, lambda *_: LINE.give_up(f"runs for longer than {seconds} seconds"))
    sandbox.spare_searches()
    remember_yaml()
    guard.install()
    files.install()
    sandbox.limit_resources()
    LINE.send({"landlock": sandbox.landlock(settings["readable"])})
    while True:
        LINE.send(_run(loads(LINE.receive()), seconds))
