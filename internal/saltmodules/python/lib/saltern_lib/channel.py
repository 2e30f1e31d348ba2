"""Lines of JSON between Salt and the agent, which take turns."""

from __future__ import annotations

import contextlib
import multiprocessing
import multiprocessing.connection
import threading
from collections.abc import Iterator
from typing import IO, Any

from saltern_lib import tagged

# This line comes first, since a module may have printed something while Salt started. Its number is the protocol's.
GREETING = b"\nsaltern-channel 1\n"


class Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.reader, self.writer = reader, writer
        # Parallel states share the pipes.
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

    @contextlib.contextmanager
    def relay(self) -> Iterator[Any]:
        """Gives an address for exchange_through. A spawned process, unlike a fork, does not inherit the pipes."""

        def serve() -> None:
            with contextlib.suppress(OSError):  # The listener has been closed.
                while True:
                    with contextlib.suppress(EOFError, multiprocessing.AuthenticationError), listener.accept() as asker:
                        asker.send(self.exchange(asker.recv()))

        with multiprocessing.connection.Listener(authkey=multiprocessing.current_process().authkey) as listener:
            threading.Thread(target=serve, daemon=True).start()
            yield listener.address


def exchange_through(address: Any, message: dict[str, Any]) -> Any:
    """Is Channel.exchange in a child of the process that has the channel."""
    with multiprocessing.connection.Client(address, authkey=multiprocessing.current_process().authkey) as relay:
        relay.send(message)
        return relay.recv()
