"""Sends what the master knows of its minions to saltern, and enrols their agents."""

from __future__ import annotations

import os
import pathlib
import re
import sys
from collections.abc import Iterator
from typing import Any

import salt.client
import salt.exceptions
import salt.key
import salt.utils.minions

LIB = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "lib")
if LIB not in sys.path:
    sys.path.append(LIB)

from saltern_lib import environments, tagged
from saltern_lib.client import Client, ServerError
from saltern_lib.export import Exporter

__opts__: dict[str, Any]
__context__: dict[str, Any]

# The server takes up to 8 MiB.
BATCH_BYTES = 2 << 20


def export(
    tgt: str = "*",
    tgt_type: str = "glob",
    pillar: bool | str | list[str] = True,
    refresh: bool = False,
    ask_minions: bool = True,
) -> dict[str, Any]:
    """
    Export the cached grains, mine data and finished pillar, and remove the minions whose key was deleted.

    pillar : True
        The top-level keys to send, or True for all. The server keeps only what git does not give.
        False sends none, and clears what was exported before.

    refresh : False
        Compile each minion's pillar now, instead of taking the cached one.

    ask_minions : True
        Ask the minions for their saltenv and pillarenv. False takes their last answers.

    CLI Example:

    .. code-block:: bash

        salt-run saltern.export pillar=vault,certificates refresh=True
    """
    # CkMinions would give no minions for a folder of keys that it cannot read, and all would be removed.
    accepted = set(salt.key.get_key(__opts__).list_status("accepted")["minions"])
    matched = salt.utils.minions.CkMinions(__opts__).check_minions(tgt, tgt_type, greedy=False)["minions"]
    ids = sorted(accepted.intersection(matched))
    outcome: dict[str, Any] = {"exported": 0, "added": 0, "changed": 0, "removed": 0, "warnings": []}
    try:
        if ids and ask_minions:
            environments.ask(__opts__, tgt, tgt_type, accepted)
    except salt.exceptions.SaltException as error:
        outcome["warnings"].append(f"the minions were not asked for their saltenv and pillarenv: {error}")
    exporter = Exporter(__opts__, pillar, refresh)

    def send(members: bytes) -> None:
        counts = client.json("/v1/export", b'{"master":' + tagged.dumps(str(__opts__["id"])) + b"," + members + b"}")
        for name in ("added", "changed", "removed"):
            outcome[name] += counts[name]
        outcome["warnings"] += counts.get("warnings", [])

    try:
        client = Client(__opts__)
        for batch in _batches(tagged.dumps(name) + b":" + tagged.dumps(data) for name, data in exporter.minions(ids)):
            send(b'"minions":{' + b",".join(batch) + b"}")
            outcome["exported"] += len(batch)
        send(b'"accepted":' + tagged.dumps(sorted(accepted)))
    except ServerError as error:
        raise salt.exceptions.SaltRunnerError(f"saltern took {outcome['exported']} minions, then: {error}") from None
    outcome["warnings"] += exporter.warnings
    return outcome


# Each minion fills in its own settings.
PREPARE_ENROLMENT = (
    "{{ opts.get('saltern_binary', 'saltern') | quote }} agent --prepare-enrolment={{ opts['id'] | quote }}"
    "{% if opts.get('saltern_state_dir') %} --state-dir={{ opts['saltern_state_dir'] | quote }}{% endif %}"
)


def enrol(tgt: str = "*", tgt_type: str = "glob", server: str | None = None) -> dict[str, Any]:
    """
    Enrol the agent on each minion, which must have the saltern program. Nothing is applied.

    Each minion makes its own secret, and returns only its hash. The master's token must have been made with --enrol.

    server
        The address at which the minions reach saltern. By default, saltern_url.

    CLI Example:

    .. code-block:: bash

        salt-run saltern.enrol 'web*' server=https://saltern.example.com:4580
    """
    try:
        client = Client(__opts__)
    except ServerError as error:
        raise salt.exceptions.SaltRunnerError(str(error)) from None
    env = {"SALTERN_SERVER": server or ",".join(client.urls)}
    if ca_file := __opts__.get("saltern_ca_file"):
        # The file may hold a key too, and the job goes to every minion.
        pattern = "-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----"
        env["SALTERN_CA"] = "\n".join(re.findall(pattern, pathlib.Path(ca_file).read_text("latin-1"), re.DOTALL))
    arguments = {"template": "jinja", "python_shell": False, "env": env}
    with salt.client.get_local_client(mopts=__opts__) as minions:
        answers = minions.cmd(tgt, "cmd.run_all", [PREPARE_ENROLMENT], tgt_type=tgt_type, kwarg=arguments)
    if not answers:
        raise salt.exceptions.SaltRunnerError(f"no minion matches {tgt}")
    outcome: dict[str, Any] = {"enrolled": [], "enrolled_before": [], "failed": {}}
    for name, answer in sorted(answers.items()):
        if not isinstance(answer, dict):
            outcome["failed"][name] = answer or "it did not answer"
        elif answer["retcode"]:
            outcome["failed"][name] = answer["stderr"]
        elif answer["stdout"] == "enrolled":
            outcome["enrolled_before"].append(name)
        else:
            try:
                client.json("/v1/enrol", tagged.dumps({"minion": name, "secret_sha256": answer["stdout"]}))
                outcome["enrolled"].append(name)
            except ServerError as error:
                outcome["failed"][name] = str(error)
    if outcome["failed"]:
        # salt-run takes its exit code from the result, and an orchestration its outcome from the context.
        outcome["retcode"] = __context__["retcode"] = 1
    return outcome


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
