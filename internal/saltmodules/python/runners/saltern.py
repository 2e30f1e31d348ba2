"""Sends what the master knows of its minions to saltern."""

from __future__ import annotations

import datetime
import os
import sys
from collections.abc import Iterator
from typing import Any

import salt.cache
import salt.exceptions
import salt.utils.args
import salt.utils.master
import salt.utils.minions

LIB = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "lib")
if LIB not in sys.path:
    sys.path.append(LIB)

from saltern_lib import tagged
from saltern_lib.client import Client, ServerError

__opts__: dict[str, Any]

MINIONS_AT_ONCE = 200
# The server takes up to 8 MiB.
BATCH_BYTES = 2 << 20


def export(
    tgt: str = "*", tgt_type: str = "glob", pillar: bool | str | list[str] = True, refresh: bool = False
) -> dict[str, Any]:
    """
    Export the cached grains, mine data and finished pillar.

    pillar : True
        The top-level keys to send, or True for all. The server keeps only what git does not give.
        False sends none, and clears what was exported before.

    refresh : False
        Compile each minion's pillar now, instead of taking the cached one.

    CLI Example:

    .. code-block:: bash

        salt-run saltern.export pillar=vault,certificates refresh=True
    """
    ids = sorted(salt.utils.minions.CkMinions(__opts__).check_minions(tgt, tgt_type, greedy=False)["minions"])
    outcome: dict[str, Any] = {"exported": 0, "added": 0, "changed": 0, "warnings": []}
    try:
        client = Client(__opts__)
        for batch in _batches(_minions(ids, pillar, refresh, outcome["warnings"])):
            counts = client.json("/v1/export", b'{"minions":{' + b",".join(batch) + b"}}")
            outcome["exported"] += len(batch)
            outcome["added"] += counts["added"]
            outcome["changed"] += counts["changed"]
    except ServerError as error:
        raise salt.exceptions.SaltRunnerError(f"saltern took {outcome['exported']} minions, then: {error}") from None
    return outcome


def _minions(ids: list[str], keys: bool | str | list[str], refresh: bool, warnings: list[str]) -> Iterator[bytes]:
    cache = salt.cache.factory(__opts__)
    for start in range(0, len(ids), MINIONS_AT_ONCE):
        some = ids[start : start + MINIONS_AT_ONCE]
        known = salt.utils.master.MasterPillarUtil(
            some, "list", use_cached_pillar=not refresh, grains_fallback=False, pillar_fallback=False, opts=__opts__
        )
        grains, mines = known.get_minion_grains(), known.get_cached_mine_data()
        pillars = known.get_minion_pillar() if keys else {}
        for name in some:
            if not grains.get(name):
                warnings.append(f"{name}: the master has cached nothing of it")
                continue
            # The pid would make every restart of a minion a change.
            data = {"grains": {**grains[name], "pid": 0}, "mine": mines.get(name) or {}}
            own = pillars.get(name) or {}
            if "_errors" in own:
                warnings.append(f"{name}: the master failed to compile its pillar, so the last one stays")
            elif keys is True:
                data["pillar"] = own
            elif keys:
                data["pillar"] = {key: own[key] for key in salt.utils.args.split_input(keys) if key in own}
            else:
                data["pillar"] = None
            cached = None if refresh else cache.updated(f"minions/{name}", "data")
            if cached:
                data["cached"] = datetime.datetime.fromtimestamp(cached, datetime.timezone.utc).isoformat()
            yield tagged.dumps(name) + b":" + tagged.dumps(data)


def _batches(members: Iterator[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for member in members:
        if batch and size + len(member) > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(member)
        size += len(member)
    if batch:
        yield batch
