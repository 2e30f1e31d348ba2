"""Sends the results of the minions' state runs to saltern. The master never waits for this process.

engines:
  - saltern: {}
"""

from __future__ import annotations

import logging
import os
import sys
import threading
from typing import Any

import salt.utils.event

LIB = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "lib")
if LIB not in sys.path:
    sys.path.append(LIB)

from saltern_lib.jobs import Jobs
from saltern_lib.outbox import Outbox

log = logging.getLogger(__name__)

__opts__: dict[str, Any]


def start() -> None:
    opts = dict(__opts__)
    jobs, outbox = Jobs(opts), Outbox(opts)
    threading.Thread(target=outbox.deliver_forever, daemon=True).start()
    with salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=True) as bus:
        while True:
            event = bus.get_event(wait=60, tag="salt/job/", full=True, auto_reconnect=True)
            try:
                if event and (run := jobs.run_in(event["tag"], event["data"])):
                    outbox.add(run)
            except Exception:  # A minion can return anything, and must not end the engine.
                log.exception("saltern: the result in %s is not sent", event["tag"])
