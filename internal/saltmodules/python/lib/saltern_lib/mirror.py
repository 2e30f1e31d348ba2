"""Fills a master's shelf from the server."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import time
from collections.abc import Mapping
from typing import Any

from saltern_lib import pillar
from saltern_lib.client import Client, ServerError
from saltern_lib.download import checked_name, copy_checked, write_json
from saltern_lib.shelf import LAST_REQUEST, Shelf, folder_of, read_json, read_listing

# A run that has outlasted more releases than this is put down to the oldest.
RELEASES_REMEMBERED = 10


def update(opts: Mapping[str, Any]) -> None:
    """Fetches all that the served releases lack, and then turns their states and pillar at one stroke."""
    folder, client, with_pillar = folder_of(opts), Client(opts), pillar.is_configured(opts)
    for part in ("blobs", "manifests"):
        os.makedirs(os.path.join(folder, part), exist_ok=True)
    with open(os.path.join(folder, "lock"), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shelf, store = Shelf(folder), pillar.Store(folder)
        envs = client.json("/v1/envs", master=str(opts.get("id")), pillar=str(with_pillar).lower())["envs"]
        releases = {env["name"]: env["served_release"] for env in envs if env["served_release"]}
        if not releases:
            raise ServerError("the server has no release yet")
        held = set(os.listdir(os.path.join(folder, "blobs")))
        wanted = {name: fetch(shelf, client, name, release, held) for name, release in releases.items()}
        for release in releases.values() if with_pillar else ():
            store.fetch(client, release)
        if (wanted, releases, with_pillar) == (shelf.current, shelf.releases(), shelf.has_pillar):
            return
        if any(wanted.get(name) != manifest for name, manifest in shelf.current.items()):
            await_quiet(folder, opts.get("saltern_quiet_seconds", 3), opts.get("saltern_max_delay_seconds", 60))
        now, before = time.time(), shelf.releases()
        served = {
            name: shelf.served.get(name, [])[-RELEASES_REMEMBERED:] + [[now, release]] * (release != before.get(name))
            for name, release in releases.items()
        }
        index = {"current": wanted, "previous": shelf.current, "since": now, "served": served}
        write_json(shelf.index_path, {**index, "has_pillar": with_pillar})
        sweep(Shelf(folder))
        # A render of the release before may still be going on.
        store.sweep({*releases.values(), *before.values()} if with_pillar else set())


def fetch(shelf: Shelf, client: Client, saltenv: str, release: str, held: set[str]) -> str:
    """Returns the name of a release's manifest, which is written once its files are there."""
    name = hashlib.sha256(f"{release} {saltenv}".encode()).hexdigest()
    if os.path.exists(shelf.manifest_path(name)) and held:
        return name
    manifest = client.json("/v1/manifest", saltenv=saltenv, release=release)
    for sha256 in {entry["sha256"] for entry in manifest["files"] if entry.get("sha256")} - held:
        with client.open(f"/v1/blobs/{checked_name(sha256)}", saltenv=saltenv, release=release) as source:
            copy_checked(source, shelf.blob_path(sha256), sha256)
        held.add(sha256)
    write_json(shelf.manifest_path(name), manifest)
    return name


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
