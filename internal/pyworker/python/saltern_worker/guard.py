"""Notices code that looks at this machine, whose answer would not be the minion's.

This is no barrier against hostile code. That is the sandbox's job.
"""

from __future__ import annotations

import datetime
import functools
import importlib
import os
import random
import sys
import types
from typing import Any, Callable

from saltern_worker.server import LINE

CLOCK, LUCK, PROCESS, SYSTEM = "reads the clock", "uses randomness", "starts a process", "asks about the machine"

# The functions that raise no audit event.
UNAUDITED = {
    "time": (
        CLOCK,
        "time time_ns monotonic monotonic_ns perf_counter perf_counter_ns process_time sleep clock_gettime",
    ),
    "os": (
        SYSTEM,
        "uname getpid getppid getuid geteuid getgid getegid getgroups getlogin cpu_count getloadavg statvfs times "
        "sysconf confstr umask sched_getaffinity get_terminal_size",
    ),
    "pwd": (SYSTEM, "getpwnam getpwuid getpwall"),
    "grp": (SYSTEM, "getgrnam getgrgid getgrall"),
    "socket": (SYSTEM, "if_nameindex if_nametoindex if_indextoname getfqdn getprotobyname"),
    "platform": (SYSTEM, "uname system node release version machine processor platform architecture"),
}
DRAWS = " ".join(name for name in random.__all__ if name.islower() and name != "seed")
# Libraries go by these to choose between equal ways. For the site's own code, they describe the node.
ABOUT_THE_NODE = {
    "sys": "platform executable prefix exec_prefix argv version",
    "os": "name",
    "platform": "python_version python_version_tuple python_implementation freedesktop_os_release libc_ver",
    "time": "timezone altzone tzname daylight",
}
AUDITED = {
    "subprocess": PROCESS,
    "pty": PROCESS,
    "socket": "uses the network",
    "ctypes": "calls into C",
    "_thread": "starts a thread",
    "tempfile": "writes a file",
    "syslog": SYSTEM,
    "resource": SYSTEM,
    "sqlite3": "opens a database",
}
PROCESS_EVENTS = ("os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.kill")
# Within these, a library is being loaded, or an error described. That may read what it likes.
LOADING = {
    "_find_and_load",
    "_module_dirs",
    "_refresh_file_mapping",
    "_load_module",
    "checkcache",
    "updatecache",
    "compiled",
}

# These look at the clock only to log how long they took.
TIMERS = {"salt.template", "salt.loader", "salt.loader.lazy"}

# The names under which the site's code was compiled.
site_files: set[str] = set()
is_on = False
# After a seed of its own, a job draws the same numbers on any machine.
is_seeded = False


def applies() -> bool:
    """Reports whether the running code works for the site."""
    frame: types.FrameType | None = sys._getframe(1)
    while is_on and frame and frame.f_code.co_filename not in site_files:
        if frame.f_code.co_name in LOADING:
            return False
        frame = frame.f_back
    return is_on


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if not is_on:
        return
    source = event.partition(".")[0]
    if event == "open":
        why = None if isinstance(args[0], int) else f"opens {args[0]}"
    elif event.startswith(PROCESS_EVENTS):
        why = PROCESS
    elif event in ("os.putenv", "os.unsetenv"):
        why = "changes the environment"
    elif source == "os" and not event.endswith("walk"):
        why = f"touches {args[0]}"
    else:
        why = AUDITED.get(source)
    if why and applies():
        LINE.give_up(why)


def guarded(function: Any, why: str, when: Callable[..., bool] = lambda *_, **__: True) -> Any:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if is_on and when(*args, **kwargs) and sys._getframe(1).f_globals.get("__name__") not in TIMERS and applies():
            LINE.give_up(why)
        return function(*args, **kwargs)

    return wrapper


def _guard(owner: Any, names: str, why: str, when: Callable[..., bool] = lambda *_, **__: True) -> None:
    for name in names.split():
        if hasattr(owner, name):
            setattr(owner, name, guarded(getattr(owner, name), why, when))


def _with_guarded_clock(real: Any, names: str) -> Any:
    """Types written in C cannot be changed, so a subclass takes their place."""

    class Alike(type):
        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, real) if cls is made else type.__instancecheck__(cls, instance)

    members = {name: staticmethod(guarded(getattr(real, name), CLOCK)) for name in names.split()}
    made = Alike(real.__name__, (real,), {**members, "__module__": "datetime"})
    return made


def _is_unseeded(a: Any = None, *_: Any, **__: Any) -> bool:
    global is_seeded
    is_seeded = a is not None
    return not is_seeded


def install() -> None:
    for module, (why, names) in UNAUDITED.items():
        _guard(importlib.import_module(module), names, why)
    _guard(os, "urandom getrandom", LUCK)
    _guard(random, "_urandom", LUCK)
    _guard(random, "seed", LUCK, _is_unseeded)
    _guard(random, DRAWS, LUCK, lambda *_, **__: not is_seeded)
    _guard(random.Random, "seed", LUCK, lambda _, a=None, *__, **___: a is None)
    _guard(sys.modules["time"], "localtime mktime ctime", CLOCK)
    _guard(sys.modules["time"], "gmtime asctime", CLOCK, lambda moment=None: moment is None)
    _guard(sys.modules["time"], "strftime", CLOCK, lambda _, moment=None: moment is None)
    _guard(type(os.environ), "__getitem__ __iter__ __len__ __repr__", "reads the environment")
    for name, methods in {"datetime": "now utcnow today fromtimestamp", "date": "today fromtimestamp"}.items():
        setattr(datetime, name, _with_guarded_clock(getattr(datetime, name), methods))
    sys.addaudithook(_audit)


class SiteView(types.ModuleType):
    """A module of Python's as the site's code sees it."""

    def __getattr__(self, name: str) -> Any:
        if name in ABOUT_THE_NODE[self.__name__].split():
            if self.__name__ == "platform":
                return guarded(getattr(sys.modules["platform"], name), SYSTEM)
            LINE.give_up(SYSTEM)
        return getattr(sys.modules[self.__name__], name)


def for_site(module: types.ModuleType) -> types.ModuleType:
    platform = sys.modules.get("salt.utils.platform")
    if platform and not hasattr(platform, "is_guarded"):
        questions = " ".join(name for name in vars(platform) if name.startswith("is_"))
        _guard(platform, questions, SYSTEM, lambda *_: sys._getframe(2).f_code.co_filename in site_files)
        vars(platform)["is_guarded"] = True
    return SiteView(module.__name__) if module.__name__ in ABOUT_THE_NODE else module
