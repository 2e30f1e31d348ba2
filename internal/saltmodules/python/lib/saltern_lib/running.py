"""Fits a run into the Salt process that it happens in."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import salt.fileclient
import salt.minion
import salt.payload
import salt.utils.jid
import salt.utils.minion


@contextlib.contextmanager
def claimed(opts: dict[str, Any]) -> Iterator[list[str]]:
    """Lists the run as a state job before it looks for others, so that two which start together cannot both go on."""
    jid = salt.utils.jid.gen_jid(opts)
    path = os.path.join(salt.minion.get_proc_dir(opts["cachedir"]), jid)
    with open(path, "wb") as file:
        file.write(salt.payload.dumps({"fun": "state.saltern", "pid": os.getpid(), "jid": jid, "arg": [], "tgt": ""}))
    try:
        yield [
            f"{job['fun']} is running as PID {job['pid']}"
            for job in salt.utils.minion.running(opts)
            if job.get("fun", "").startswith("state.") and job["jid"] != jid
        ]
    finally:
        with contextlib.suppress(OSError):
            os.remove(path)


@contextlib.contextmanager
def one_file_client(opts: dict[str, Any]) -> Iterator[None]:
    """Salt 3006 makes a file client for each look at a file, and a local one loads three sets of modules to start."""
    make = salt.fileclient.get_file_client
    shared = make(opts)
    # Each user closes its client when it is done.
    shared.destroy = lambda: None

    def reuse(asked: dict[str, Any], pillar: bool = False, **kwargs: Any) -> Any:
        is_ours = asked.get("saltern_shelf") == opts["saltern_shelf"] and asked["cachedir"] == opts["cachedir"]
        return shared if is_ours and not pillar and not kwargs else make(asked, pillar, **kwargs)

    salt.fileclient.get_file_client = reuse
    try:
        yield
    finally:
        salt.fileclient.get_file_client = make


def as_high_data(chunks: list[dict[str, Any]]) -> dict[str, Any]:
    """Gives Salt what it needs to forgive a failure that an onfail state has mended."""
    high: dict[str, Any] = {}
    for chunk in chunks:
        arguments = [{key: chunk[key]} for key in ("onfail", "onfail_stop") if key in chunk]
        high.setdefault(chunk["__id__"], {})[chunk["state"]] = [*arguments, chunk["fun"]]
    return high
