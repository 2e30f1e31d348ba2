"""Shows the site's code the release's files in place of the machine's. saltern serves each one."""

from __future__ import annotations

import builtins
import errno
import io
import os
import pathlib
import stat
from collections.abc import Iterator
from typing import Any, Callable

from saltern_worker import guard
from saltern_worker.data import MISSING, ask
from saltern_worker.server import LINE

# Where relative paths start.
folder = "/"


class NotInTree(FileNotFoundError):
    """The release has no such file. Any other error of the system is this machine's own."""


def _absolute(path: Any) -> str:
    return os.path.normpath(os.path.join(folder, os.fsdecode(path)))


def _ask(question: str, path: Any) -> Any:
    answer = ask(question, _absolute(path))
    if answer is MISSING:
        raise NotInTree(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return answer


class Contents(io.BytesIO):
    name = ""

    def fileno(self) -> int:
        """Salt sets flags on each file that it opens. Standard input leads nowhere, and takes them."""
        return 0


def _open(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if set(mode) & set("wax+"):
        LINE.give_up(f"writes {file}")
    contents = Contents(_ask("read", file))
    contents.name = os.fsdecode(file)
    if "b" in mode:
        return contents
    options = {**dict(zip(("buffering", "encoding", "errors", "newline"), args)), **kwargs}
    return io.TextIOWrapper(contents, options.get("encoding") or "utf-8", options.get("errors"), options.get("newline"))


def _stat(path: Any, **_: Any) -> os.stat_result:
    size = _ask("size", path)
    mode = stat.S_IFDIR | 0o755 if size is None else stat.S_IFREG | 0o644
    return os.stat_result((mode, hash(_absolute(path)) & 0xFFFFFFFF, 0, 1, 0, 0, size or 0, 0, 0, 0))


def _access(path: Any, mode: int, **_: Any) -> bool:
    if mode & (os.W_OK | os.X_OK):
        LINE.give_up(f"asks for the permissions of {path}")
    return ask("size", _absolute(path)) is not MISSING


class Entry:
    def __init__(self, parent: Any, name: str, is_folder: bool) -> None:
        self.name, self.path, self.is_folder = name, os.path.join(parent, name), is_folder

    def is_dir(self, **_: Any) -> bool:
        return self.is_folder

    def is_file(self, **_: Any) -> bool:
        return not self.is_folder

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, **_: Any) -> os.stat_result:
        return _stat(self.path)

    def __fspath__(self) -> str:
        return str(self.path)


class Entries:
    def __init__(self, path: Any = ".") -> None:
        self.rest = iter([Entry(path, name, is_folder) for name, is_folder in _ask("list", path).items()])

    def __iter__(self) -> Iterator[Entry]:
        return self.rest

    def __next__(self) -> Entry:
        return next(self.rest)

    def __enter__(self) -> Entries:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    close = __exit__


def _readlink(path: Any, **_: Any) -> str:
    _stat(path)
    raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), path)


def _either(real: Callable[..., Any], served: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **kwargs: Any) -> Any:
        is_descriptor = bool(args) and isinstance(args[0], int)
        return (served if guard.is_on and not is_descriptor and guard.applies() else real)(*args, **kwargs)

    return choose


def install() -> None:
    served: dict[str, Callable[..., Any]] = {
        "stat": _stat,
        "lstat": _stat,
        "access": _access,
        "readlink": _readlink,
        "scandir": Entries,
        "listdir": lambda path=".": list(_ask("list", path)),
        "getcwd": lambda: folder,
    }
    # Up to Python 3.10, pathlib holds its own references.
    accessor = getattr(pathlib, "_NormalAccessor", None)
    for name, function in served.items():
        setattr(os, name, _either(getattr(os, name), function))
        if accessor:
            setattr(accessor, name, staticmethod(getattr(os, name)))
    builtins.open = io.open = _either(io.open, _open)
