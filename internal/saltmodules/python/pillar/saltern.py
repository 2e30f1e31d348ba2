"""Gives a run its plan's pillar wherever Salt compiles pillar anew, as for pillar.items and reload_pillar."""

from __future__ import annotations

import copy
from typing import Any


def ext_pillar(_minion_id: str, _pillar: dict[str, Any], planned: dict[str, Any]) -> dict[str, Any]:
    return copy.deepcopy(planned)
