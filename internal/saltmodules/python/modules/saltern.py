"""Applies the plan that saltern has compiled for this minion."""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import tempfile
from typing import Any

import salt.defaults.exitcodes
import salt.exceptions
import salt.utils.args
import salt.utils.path

LIB = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "lib")
if LIB not in sys.path:
    sys.path.append(LIB)

from saltern_lib.channel import Channel
from saltern_lib.worker import Worker

log = logging.getLogger(__name__)

__opts__: dict[str, Any]
__context__: dict[str, Any]

__func_alias__ = {"apply_": "apply"}
__outputter__ = {"apply": "highstate", "apply_": "highstate"}


def apply_(
    mods: str | list[str] | None = None,
    test: bool | None = None,
    pillar: dict[str, Any] | None = None,
    saltenv: str | None = None,
    reuse_last_plan: bool = False,
    **kwargs: Any,
) -> Any:
    """
    Apply this minion's plan, or that of the SLS files named. The agent must have enrolled.

    The settings saltern_binary and saltern_state_dir say where it and its data are.

    CLI Example:

    .. code-block:: bash

        salt '*' saltern.apply
        salt '*' saltern.apply web,db test=True pillar='{"port": 8080}'
    """
    if unknown := salt.utils.args.clean_kwargs(**kwargs):
        salt.utils.args.invalid_kwargs(unknown)
    binary = __opts__.get("saltern_binary") or salt.utils.path.which("saltern")
    if not binary:
        raise salt.exceptions.CommandExecutionError("saltern is not on the PATH; set saltern_binary")
    flags = {
        "state-dir": __opts__.get("saltern_state_dir"),
        "sls": mods and ",".join(map(str, mods if isinstance(mods, list) else [mods])),
        "saltenv": saltenv,
        "test": None if test is None else str(bool(test)),
        "reuse-last-plan": reuse_last_plan,
    }
    command = [binary, "agent", "--within-salt", *(f"--{name}={value}" for name, value in flags.items() if value)]
    with tempfile.TemporaryFile() as messages:
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=messages) as agent:
            assert agent.stdin and agent.stdout
            worker = Worker(__opts__, Channel(agent.stdout, agent.stdin), kwargs.get("__pub_jid"))
            # Any user could read the pillar on a command line.
            worker.serve(pillar)
        messages.seek(0)
        text = messages.read().decode(errors="replace").strip()
    codes = salt.defaults.exitcodes
    if worker.results is None:
        __context__["retcode"] = codes.EX_STATE_COMPILER_ERROR
        return [text or f"the agent ended with {agent.returncode}"]
    if agent.returncode:
        log.error("%s", text.rpartition("\n")[2])
    __context__["retcode"] = codes.EX_STATE_FAILURE if agent.returncode else codes.EX_OK
    return worker.results


def work(**kwargs: Any) -> bool:
    """
    Serve the agent that started this salt-call, on standard input and output. It is of no other use.

    CLI Example:

    .. code-block:: bash

        saltern agent
    """
    if kwargs.get("__pub_tgt") != "salt-call":
        raise salt.exceptions.CommandExecutionError("only saltern agent calls this; use saltern.apply")
    sys.stdout.flush()
    with os.fdopen(os.dup(0), "rb") as reader, os.fdopen(os.dup(1), "wb") as writer:
        # What a state prints or reads must not cross the channel.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        Worker(__opts__, Channel(reader, writer), kwargs.get("__pub_jid")).serve(None)
    # Nobody reads what salt-call prints of this function.
    sys.stdout.flush()
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    return True
