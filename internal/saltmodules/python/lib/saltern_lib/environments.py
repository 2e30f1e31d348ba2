"""Learns each minion's own saltenv and pillarenv, which a master is not told and so does not cache."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import salt.client

from saltern_lib.download import write_json
from saltern_lib.shelf import folder_of, read_json


def path_of(opts: Mapping[str, Any]) -> str:
    return os.path.join(folder_of(opts), "environments.json")


def remembered(opts: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    """Returns each minion's last answer."""
    try:
        return dict(read_json(path_of(opts)))
    except (FileNotFoundError, ValueError):
        return {}


def ask(opts: Mapping[str, Any], tgt: Any, tgt_type: str, accepted: set[str]) -> None:
    """Asks the minions. One that is silent keeps its last answer."""
    # The results of one job are keyed by function, so each option needs another.
    functions = {"config.get": "saltenv", "config.option": "pillarenv"}
    with salt.client.get_local_client(mopts=opts) as client:
        answers = client.cmd(tgt, list(functions), [[option] for option in functions.values()], tgt_type=tgt_type)
    known = {name: own for name, own in remembered(opts).items() if name in accepted}
    for name, answer in answers.items():
        if isinstance(answer, dict) and all(is_name(answer.get(function, " ")) for function in functions):
            known[name] = {option: str(answer[function] or "") for function, option in functions.items()}
    os.makedirs(folder_of(opts), exist_ok=True)
    write_json(path_of(opts), known)


def is_name(value: Any) -> bool:
    """A minion that cannot run a function answers with a sentence."""
    return value is None or (isinstance(value, (str, int)) and " " not in str(value))
