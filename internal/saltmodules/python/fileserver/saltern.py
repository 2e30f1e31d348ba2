"""Serves the releases that saltern has let through. Requests are answered from disk, so they never wait for it."""

from __future__ import annotations

import functools
import logging
import os
import stat
import sys
import time
from typing import Any

import salt.utils.gzip_util
import salt.utils.hashutils

LIB = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "lib")
if LIB not in sys.path:
    sys.path.append(LIB)

from saltern_lib.client import ServerError
from saltern_lib.shelf import Shelf, folder_of, for_request

log = logging.getLogger(__name__)

__opts__: dict[str, Any]

# For this long after a change of release, a file that it changed may still be on its way to a minion.
TRANSFER_SECONDS = 600
MAX_WHOLE_BYTES = 32 << 20


def update(**_kwargs: Any) -> None:
    """Follows the server. If that fails, the last releases stay."""
    if __opts__.get("saltern_shelf"):
        return
    from saltern_lib import mirror  # It needs fcntl, which minions on Windows lack.

    try:
        mirror.update(__opts__)
    except (ServerError, OSError) as error:
        log.error("saltern: still serving the last releases, since the update failed: %s", error)


def envs() -> list[str]:
    return sorted(Shelf(folder_of(__opts__)).current)


def find_file(path: str, saltenv: str = "base", **_kwargs: Any) -> dict[str, Any]:
    shelf = for_request(__opts__)
    entry = shelf.listing(saltenv).find(path)
    if entry is None:
        return {"path": "", "rel": ""}
    found = {"path": shelf.blob_path(entry["sha256"]), "rel": path, "stat": [stat.S_IFREG | int(entry["mode"], 8)]}
    if time.time() - shelf.since < TRANSFER_SECONDS and entry["size"] <= MAX_WHOLE_BYTES:
        earlier = shelf.listing(saltenv, previous=True).find(path)
        if earlier is not None and earlier["sha256"] != entry["sha256"]:
            found["earlier"] = shelf.blob_path(earlier["sha256"])
    return found


def file_hash(_load: dict[str, Any], fnd: dict[str, Any]) -> dict[str, str]:
    """Follows hash_type, as Salt's own backends do. A minion downloads a file again unless both use the same."""
    kind = __opts__["hash_type"]
    return {"hsum": os.path.basename(fnd["path"]) if kind == "sha256" else _hash(fnd["path"], kind), "hash_type": kind}


@functools.lru_cache(maxsize=1 << 16)
def _hash(blob: str, kind: str) -> str:
    return str(salt.utils.hashutils.get_hash(blob, kind))


def serve_file(load: dict[str, Any], fnd: dict[str, Any]) -> dict[str, Any]:
    """Sends a file that has just changed in one piece, so that a request for a later piece is for the earlier file."""
    path, size = fnd["path"], __opts__["file_buffer_size"]
    if "earlier" in fnd and load["loc"] == 0:
        size = MAX_WHOLE_BYTES
    elif "earlier" in fnd and load["loc"] != os.path.getsize(path):
        path = fnd["earlier"]
    with open(path, "rb") as file:
        file.seek(load["loc"])
        answer = {"data": file.read(size), "dest": fnd["rel"]}
    if load.get("gzip") and answer["data"]:
        answer.update(data=salt.utils.gzip_util.compress(answer["data"], load["gzip"]), gzip=load["gzip"])
    return answer


def file_list(load: dict[str, Any]) -> list[str]:
    return list(for_request(__opts__).listing(load["saltenv"]).files)


def dir_list(load: dict[str, Any]) -> list[str]:
    return for_request(__opts__).listing(load["saltenv"]).dirs()


def file_list_emptydirs(load: dict[str, Any]) -> list[str]:
    return for_request(__opts__).listing(load["saltenv"]).empty_dirs


def symlink_list(load: dict[str, Any]) -> dict[str, str]:
    files = for_request(__opts__).listing(load["saltenv"]).files
    return {path: entry["link"] for path, entry in files.items() if entry.get("link")}
