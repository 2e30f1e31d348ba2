"""Reads what a master has cached of its minions."""

from __future__ import annotations

import copy
import datetime
import time
from collections.abc import Iterator
from typing import Any

import salt.cache
import salt.pillar
import salt.utils.args
import salt.utils.master
import salt.version

from saltern_lib import environments

MINIONS_AT_ONCE = 200


class Exporter:
    def __init__(self, opts: dict[str, Any], keys: bool | str | list[str], refresh: bool) -> None:
        self.opts, self.keys, self.refresh = opts, keys, refresh
        self.warnings: list[str] = []
        self.environments = environments.remembered(opts)
        # Salt 3008 keeps grains and pillar in banks of their own, and pillar perhaps with another driver.
        self.has_split_banks = salt.version.__saltstack_version__.major >= 3008
        self.cache = salt.cache.factory(opts)
        if self.has_split_banks:
            self.pillar_cache = salt.cache.factory(opts, driver=opts.get("pillar.cache_driver"))

    def minions(self, ids: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        for start in range(0, len(ids), MINIONS_AT_ONCE):
            some = ids[start : start + MINIONS_AT_ONCE]
            known = salt.utils.master.MasterPillarUtil(some, "list", grains_fallback=False, opts=self.opts)
            grains, mines = known.get_minion_grains(), known.get_cached_mine_data()
            for name in some:
                if not grains.get(name):
                    self.warnings.append(f"{name}: the master has cached nothing of it")
                    continue
                # The pid would make every restart of a minion a change.
                data = {"grains": {**grains[name], "pid": 0}, "mine": mines.get(name) or {}}
                if name in self.environments:
                    data["environments"] = self.environments[name]
                yield name, {**data, **self.pillar_and_age(name, grains[name])}

    def pillar_and_age(self, name: str, grains: dict[str, Any]) -> dict[str, Any]:
        own = self.environments.get(name, {})
        saltenv, pillarenv = own.get("saltenv") or None, own.get("pillarenv") or None
        if not self.keys:
            return {"pillar": None, **age(self.grains_updated(name))}
        if self.refresh:
            compiler = salt.pillar.Pillar(copy.deepcopy(self.opts), grains, name, saltenv, pillarenv=pillarenv)
            pillar, data = compiler.compile_pillar(), {}
        else:
            pillar, updated = self.cached_pillar(name, saltenv, pillarenv)
            data = age(updated or self.grains_updated(name))
        if pillar is None:
            self.warnings.append(f"{name}: the master has no pillar of it in its cache; pass refresh=True")
        elif "_errors" in pillar:
            self.warnings.append(f"{name}: the master failed to compile its pillar, so the last one stays")
        elif self.keys is True:
            data["pillar"] = pillar
        else:
            data["pillar"] = {key: pillar[key] for key in salt.utils.args.split_input(self.keys) if key in pillar}
        return data

    def grains_updated(self, name: str) -> int | None:
        place = ("grains", name) if self.has_split_banks else (f"minions/{name}", "data")
        updated: int | None = self.cache.updated(*place)
        return updated

    def cached_pillar(self, name: str, saltenv: str | None, pillarenv: str | None) -> tuple[Any, int | None]:
        """Returns the pillar that the minion last got, or None, and when that was."""
        if not self.has_split_banks:
            return self.cache.fetch(f"minions/{name}", "data").get("pillar"), None
        if not pillarenv:
            pillarenv = saltenv if self.opts.get("pillarenv_from_saltenv") else self.opts["pillarenv"]
        key = f"{name}:{pillarenv}" if pillarenv else name
        if not self.pillar_cache.contains("pillar", key):
            return None, None
        pillar, updated = self.pillar_cache.fetch("pillar", key), self.pillar_cache.updated("pillar", key)
        # Pillar that has passed pillar_cache_ttl reads as empty, and must not replace what was exported.
        has_expired = not pillar and time.time() - (updated or 0) >= self.opts["pillar_cache_ttl"]
        return None if has_expired else pillar, updated


def age(updated: int | None) -> dict[str, Any]:
    return {"cached": datetime.datetime.fromtimestamp(updated, datetime.timezone.utc).isoformat()} if updated else {}
