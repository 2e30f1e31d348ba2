"""Holds runs in memory until the server takes them."""

from __future__ import annotations

import collections
import json
import logging
import threading
import time
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from saltern_lib.client import Client, ServerError

log = logging.getLogger(__name__)

MAX_WAITING_BYTES = 64 << 20
# The server compiles for each run that has changed something, and must answer within the client's time.
BATCH_RUNS, BATCH_BYTES = 50, 2 << 20
MAX_PAUSE_SECONDS = 30


class Outbox:
    def __init__(self, opts: Mapping[str, Any]) -> None:
        self.opts = opts
        self.changed = threading.Condition()
        self.waiting: collections.deque[bytes] = collections.deque()
        self.size = self.dropped = 0

    def add(self, run: dict[str, Any]) -> None:
        """Never waits for the server. When there is no room, the oldest runs go."""
        text = json.dumps(run).encode()
        with self.changed:
            self.waiting.append(text)
            self.size += len(text)
            while self.size > MAX_WAITING_BYTES:
                self.size -= len(self.waiting.popleft())
                self.dropped += 1
            self.changed.notify()

    def take(self) -> list[bytes]:
        batch: list[bytes] = []
        with self.changed:
            self.changed.wait_for(lambda: self.waiting)
            size_before = self.size
            while self.waiting and len(batch) < BATCH_RUNS and size_before - self.size < BATCH_BYTES:
                batch.append(self.waiting.popleft())
                self.size -= len(batch[-1])
            dropped, self.dropped = self.dropped, 0
        if dropped:
            log.warning("saltern: %d runs were dropped while the server took none", dropped)
        return batch

    def deliver(self, batch: list[bytes]) -> None:
        """Tries until the server has taken the runs, or has said that it never will."""
        pause = 1
        while True:
            try:
                answer = Client(self.opts).json("/v1/runs", b'{"runs":[' + b",".join(batch) + b"]}")
            except ServerError as error:
                if error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE):
                    log.error("saltern: %d runs were refused: %s", len(batch), error)
                    return
                if pause == 1:
                    log.warning("saltern: runs are kept until the server takes them: %s", error)
                time.sleep(pause)
                pause = min(2 * pause, MAX_PAUSE_SECONDS)
            else:
                for reason in answer.get("refused") or []:
                    log.warning("saltern: a run was refused: %s", reason)
                return

    def deliver_forever(self) -> None:
        while True:
            self.deliver(self.take())
