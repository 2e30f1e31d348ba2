"""Reads releases from a folder, which the agent or the master's update fills.

    index.json      {"current": {SALTENV: MANIFEST}, "previous": {...}, "since": TIME,
                     "served": {SALTENV: [[SINCE, RELEASE], ...]}, "has_pillar": BOOLEAN}
    manifests/NAME  as the server gives it
    blobs/SHA256    contents, checked when they were fetched
    pillar/         on a master that takes pillar; see saltern_lib.pillar

The index is replaced last and whole, so all that it names is there.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import pathlib
import posixpath
from collections.abc import Mapping
from typing import Any

# Each request for a file or for pillar touches this file.
LAST_REQUEST = "last-request"


def folder_of(opts: Mapping[str, Any]) -> str:
    # The agent names a shelf that it has filled.
    return str(opts.get("saltern_shelf") or os.path.join(opts["cachedir"], "saltern"))


def for_request(opts: Mapping[str, Any]) -> Shelf:
    """Opens the shelf, and puts off the next change of release."""
    with contextlib.suppress(OSError):
        pathlib.Path(folder_of(opts), LAST_REQUEST).touch()
    return Shelf(folder_of(opts))


class Listing:
    """One saltenv's files in one release."""

    def __init__(self, manifest: dict[str, Any]) -> None:
        self.files: dict[str, dict[str, Any]] = {entry["path"]: entry for entry in manifest["files"]}
        self.empty_dirs: list[str] = manifest.get("empty_dirs") or []

    def find(self, path: str) -> dict[str, Any] | None:
        entry = self.files.get(posixpath.normpath(path))
        return entry if entry and entry.get("sha256") else None

    def dirs(self) -> list[str]:
        found: set[str] = set()
        for path in [*map(posixpath.dirname, self.files), *self.empty_dirs]:
            while path and path not in found:
                found.add(path)
                path = posixpath.dirname(path)
        return sorted(found)


def read_json(path: str) -> Any:
    with open(path, "rb") as file:
        return json.load(file)


@functools.lru_cache(maxsize=16)
def read_listing(path: str) -> Listing:
    return Listing(read_json(path))


class Shelf:
    """The folder as it is at one moment."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.index_path = os.path.join(folder, "index.json")
        try:
            index = read_json(self.index_path)
        except (FileNotFoundError, ValueError):
            index = {}
        self.current: dict[str, str] = index.get("current", {})
        self.previous: dict[str, str] = index.get("previous", {})
        self.since: float = index.get("since", 0)
        self.served: dict[str, list[list[Any]]] = index.get("served", {})
        self.has_pillar: bool = index.get("has_pillar", False)

    def releases(self) -> dict[str, str]:
        """Names the release that each saltenv has now."""
        return {saltenv: history[-1][1] for saltenv, history in self.served.items()}

    def release_at(self, saltenv: str, moment: float) -> str:
        """Names the release that a saltenv had at a time, or the oldest that is remembered. It may be empty."""
        history = self.served.get(saltenv) or [[0, ""]]
        return str(next((release for since, release in reversed(history) if since <= moment), history[0][1]))

    def manifest_path(self, name: str) -> str:
        return os.path.join(self.folder, "manifests", name)

    def blob_path(self, sha256: str) -> str:
        return os.path.join(self.folder, "blobs", sha256)

    def listing(self, saltenv: str, *, previous: bool = False) -> Listing:
        name = (self.previous if previous else self.current).get(saltenv)
        return read_listing(self.manifest_path(name)) if name else Listing({"files": []})
