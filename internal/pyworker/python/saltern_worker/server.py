"""The line to saltern. Each job is a line of JSON, and so is each question that the job asks on the way."""

from __future__ import annotations

import json
import os
from typing import Any, BinaryIO, NoReturn


class Unknown(BaseException):
    """The job needs something that is not known. It is no Exception, so that the site's code rarely catches it."""


class Line:
    def __init__(self) -> None:
        self.reader: BinaryIO
        self.writer: BinaryIO
        # Why the present job's result does not count, even if its code has caught the Unknown.
        self.spoiled: str | None = None

    def open(self, reader: BinaryIO) -> None:
        """Takes standard output for itself, so that what the site's code prints goes nowhere."""
        self.reader, self.writer = reader, os.fdopen(os.dup(1), "wb")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)

    def send(self, message: dict[str, Any]) -> None:
        self.writer.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
        self.writer.flush()

    def receive(self) -> bytes:
        text = self.reader.readline()
        if not text:
            os._exit(0)
        return text

    def give_up(self, why: str) -> NoReturn:
        self.spoiled = self.spoiled or why
        raise Unknown(why)


LINE = Line()
