"""Lines of JSON between Salt and the agent, which take turns."""

from __future__ import annotations

import multiprocessing
from typing import IO, Any

from saltern_lib import tagged

# This line comes first, since a module may have printed something while Salt started. Its number is the protocol's.
GREETING = b"\nsaltern-channel 1\n"


class Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.reader, self.writer = reader, writer
        # Parallel states are forks, and share the pipes.
        self.turn = multiprocessing.Lock()
        self.unsent = GREETING

    def exchange(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """Sends a message and returns the next one, or None once the agent has ended."""
        with self.turn:
            try:
                self.writer.write(self.unsent + tagged.dumps(message) + b"\n")
                self.writer.flush()
            except BrokenPipeError:
                return None
            self.unsent = b""
            line = self.reader.readline()
        return tagged.loads(line) if line.endswith(b"\n") else None
