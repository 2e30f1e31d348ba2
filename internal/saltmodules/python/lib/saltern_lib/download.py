"""Writes files whole, and checks those that come from the server."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator
from http.client import HTTPException
from typing import IO, Any

from saltern_lib.client import ServerError


@contextlib.contextmanager
def replacing(path: str, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Writes a file whole or not at all."""
    with open(path + ".new", "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    os.replace(path + ".new", path)


def write_json(path: str, data: Any, mode: int = 0o666) -> None:
    with replacing(path, mode) as file:
        file.write(json.dumps(data).encode())


def checked_name(name: str) -> str:
    """Returns a hash or an id from the server, which is about to become a file's name."""
    if not re.fullmatch("[0-9a-f]+", name):
        raise ServerError(f"the server sent {name!r} in place of a hash")
    return name


def copy_checked(source: IO[bytes], path: str, sha256: str, mode: int = 0o666) -> None:
    hasher = hashlib.sha256()
    with replacing(path, mode) as file:
        try:
            while block := source.read(1 << 20):
                hasher.update(block)
                file.write(block)
        except HTTPException as error:
            raise ServerError(f"the file {sha256} was cut off") from error
        if hasher.hexdigest() != sha256:
            raise ServerError(f"the file {sha256} arrived damaged")
