"""Fills a master's shelf from the server."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import re
import time
from collections.abc import Iterator
from http.client import HTTPException
from typing import IO

from saltern_lib.client import Client, ServerError
from saltern_lib.shelf import Shelf, read_json, read_listing

# Each request to the backend touches this file.
LAST_REQUEST = "last-request"


@contextlib.contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """Writes a file whole or not at all."""
    with open(path + ".new", "wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    os.replace(path + ".new", path)


def update(folder: str, client: Client, quiet_seconds: float, max_delay_seconds: float) -> None:
    """Fetches all that the served releases lack, and then turns to them at one stroke."""
    for part in ("blobs", "manifests"):
        os.makedirs(os.path.join(folder, part), exist_ok=True)
    with open(os.path.join(folder, "lock"), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shelf = Shelf(folder)
        releases = {env["name"]: env["served_release"] for env in client.json("/v1/envs")["envs"]}
        if not any(releases.values()):
            raise ServerError("the server has no release yet")
        held = set(os.listdir(os.path.join(folder, "blobs")))
        wanted = {name: fetch(shelf, client, name, release, held) for name, release in releases.items() if release}
        if wanted == shelf.current:
            return
        if any(wanted.get(name) != manifest for name, manifest in shelf.current.items()):
            await_quiet(folder, quiet_seconds, max_delay_seconds)
        with replacing(shelf.index_path) as file:
            file.write(json.dumps({"current": wanted, "previous": shelf.current, "since": time.time()}).encode())
        sweep(Shelf(folder))


def fetch(shelf: Shelf, client: Client, saltenv: str, release: str, held: set[str]) -> str:
    """Returns the name of a release's manifest, which is written once its files are there."""
    name = hashlib.sha256(f"{release} {saltenv}".encode()).hexdigest()
    if os.path.exists(shelf.manifest_path(name)) and held:
        return name
    manifest = client.json("/v1/manifest", saltenv=saltenv, release=release)
    for sha256 in {entry["sha256"] for entry in manifest["files"] if entry.get("sha256")} - held:
        if not re.fullmatch("[0-9a-f]{64}", sha256):
            raise ServerError(f"the manifest of {saltenv} is damaged")
        with client.open(f"/v1/blobs/{sha256}", saltenv=saltenv, release=release) as source:
            copy_checked(source, shelf.blob_path(sha256), sha256)
        held.add(sha256)
    with replacing(shelf.manifest_path(name)) as file:
        file.write(json.dumps(manifest).encode())
    return name


def copy_checked(source: IO[bytes], path: str, sha256: str) -> None:
    hasher = hashlib.sha256()
    with replacing(path) as file:
        try:
            while block := source.read(1 << 20):
                hasher.update(block)
                file.write(block)
        except HTTPException as error:
            raise ServerError(f"the file {sha256} was cut off") from error
        if hasher.hexdigest() != sha256:
            raise ServerError(f"the file {sha256} arrived damaged")


def await_quiet(folder: str, quiet_seconds: float, max_delay_seconds: float) -> None:
    """Salt does not tell a backend who asks, so only a pause lies between one minion's listing and another's."""
    deadline = time.monotonic() + max_delay_seconds
    with contextlib.suppress(FileNotFoundError):
        while time.monotonic() < deadline:
            if time.time() - os.path.getmtime(os.path.join(folder, LAST_REQUEST)) >= quiet_seconds:
                return
            time.sleep(0.1)


def sweep(shelf: Shelf) -> None:
    manifests = {*shelf.current.values(), *shelf.previous.values()}
    blobs: set[str] = set()
    for name in manifests:
        with contextlib.suppress(FileNotFoundError):
            blobs.update(entry.get("sha256") for entry in read_json(shelf.manifest_path(name))["files"])
    # A manifest must not outlive its files.
    for part, kept in (("manifests", manifests), ("blobs", blobs)):
        for name in set(os.listdir(os.path.join(shelf.folder, part))) - kept:
            os.remove(os.path.join(shelf.folder, part, name))
    read_listing.cache_clear()
