"""Keeps the pillar files of releases on a master, in a folder that only its user can open.

pillar/releases/RELEASE   {"layers": [[{"name": PILLARENV, "snapshot": ID}]], "pillarenvs": {NAME: LAYERS}}
pillar/trees/ID/          one pillarenv's files, as hard links
pillar/blobs/SHA256       contents

The first layer stands for pillar_roots, and each later one for a git remote. A release is written after its trees.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping
from typing import Any, Dict, List

from saltern_lib.client import Client, ServerError
from saltern_lib.download import checked_name, copy_checked, write_json
from saltern_lib.shelf import Shelf, read_json

Layers = List[List[Dict[str, str]]]


class NotServedError(Exception):
    """The master has no pillar to give. An empty one in its place would have states applied without their data."""


def is_configured(opts: Mapping[str, Any]) -> bool:
    sources = opts.get("ext_pillar") or []
    is_listed = any(isinstance(source, Mapping) and "saltern" in source for source in sources)
    return is_listed and "saltern" not in (opts.get("exclude_ext_pillar") or [])


def snapshots_of(release: dict[str, Any]) -> set[str]:
    every = [release["layers"], *release["pillarenvs"].values()]
    return {env["snapshot"] for layers in every for layer in layers for env in layer}


class Store:
    def __init__(self, shelf_folder: str) -> None:
        self.folder = os.path.join(shelf_folder, "pillar")

    def path(self, part: str, name: str) -> str:
        return os.path.join(self.folder, part, checked_name(name))

    def fetch(self, client: Client, release: str) -> None:
        if os.path.exists(self.path("releases", release)):
            return
        described = client.json("/v1/pillar", release=release)
        for part in ("", "releases", "trees", "blobs"):
            os.makedirs(os.path.join(self.folder, part), 0o700, exist_ok=True)
        for snapshot in snapshots_of(described):
            if not os.path.exists(self.path("trees", snapshot)):
                self.fetch_tree(client, release, snapshot)
        write_json(self.path("releases", release), described, 0o600)

    def fetch_tree(self, client: Client, release: str, snapshot: str) -> None:
        unfinished = self.path("trees", snapshot) + ".new"
        shutil.rmtree(unfinished, ignore_errors=True)
        os.mkdir(unfinished, 0o700)
        for entry in client.json(f"/v1/pillar/{snapshot}", release=release)["files"]:
            sha256, target = entry["sha256"], os.path.normpath(os.path.join(unfinished, entry["path"]))
            if not target.startswith(os.path.normpath(unfinished) + os.sep):
                raise ServerError(f"the pillar file {entry['path']!r} lies outside its tree")
            if not os.path.exists(blob := self.path("blobs", sha256)):
                with client.open(f"/v1/pillar/{snapshot}/{sha256}", release=release) as source:
                    copy_checked(source, blob, sha256, 0o600)
            os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
            os.link(blob, target)
        os.rename(unfinished, self.path("trees", snapshot))

    def sweep(self, releases: set[str]) -> None:
        """Removes all that these releases do not need."""
        snapshots: set[str] = set()
        with contextlib.suppress(FileNotFoundError):
            for entry in list(os.scandir(os.path.join(self.folder, "releases"))):
                if entry.name in releases:
                    snapshots |= snapshots_of(read_json(entry.path))
                else:
                    os.remove(entry.path)
            for entry in list(os.scandir(os.path.join(self.folder, "trees"))):
                if entry.name not in snapshots:
                    # A tree that is half removed must not be taken for a whole one.
                    os.rename(entry.path, doomed := entry.path + ".old")
                    shutil.rmtree(doomed)
            for entry in list(os.scandir(os.path.join(self.folder, "blobs"))):
                if entry.stat().st_nlink == 1:
                    os.remove(entry.path)

    def layers(self, shelf: Shelf, saltenv: str, pillarenv: str | None) -> Layers:
        """Chooses what a minion gets, from the release of its saltenv wherever that has it."""
        releases = shelf.releases()
        if not shelf.has_pillar:
            raise NotServedError(
                "the master has not copied pillar from saltern yet; check that fileserver_backend lists saltern, "
                "that the token was made with --pillar, and the master's log"
            )
        if saltenv not in releases:
            raise NotServedError(f"saltern serves no saltenv {saltenv!r}")
        own = read_json(self.path("releases", releases[saltenv]))
        layers: Layers = own["pillarenvs"].get(pillarenv, own["layers"])
        if not pillarenv or pillarenv in own["pillarenvs"]:
            return layers
        chosen = [[env for env in layer if env["name"] == pillarenv] for layer in layers]
        if any(chosen) or pillarenv == saltenv:
            return chosen
        if pillarenv in releases:
            return self.layers(shelf, pillarenv, pillarenv)
        raise NotServedError(
            f"saltern serves no pillarenv {pillarenv!r}; if the minion is configured with it, run saltern.export"
        )
