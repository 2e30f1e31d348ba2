"""Limits that the process puts on itself before it runs any of the site's code. None can be lifted again."""

from __future__ import annotations

import contextlib
import ctypes
import ctypes.util
import glob
import os
import pwd
import resource
import struct
import sys
import tempfile

MEMORY = 2 << 30

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PR_SET_NO_NEW_PRIVS = 38
READ_FILE, READ_FOLDER = 1 << 2, 1 << 3


def _find_library(name: str) -> str | None:
    folders = (f"{sys.base_prefix}/lib", "/usr/lib64", "/usr/lib/*-linux-*", "/usr/lib", "/lib")
    return next((path for folder in folders for path in sorted(glob.glob(f"{folder}/lib{name}.so.*"))), None)


def spare_searches() -> None:
    """As Salt loads, it looks for libcrypto, its user and a temporary folder, in ways that the sandbox forbids."""
    nobody = pwd.struct_passwd(("nobody", "x", os.getuid(), os.getgid(), "", "/nonexistent", "/bin/false"))
    vars(pwd).update(getpwuid=lambda _: nobody)
    tempfile.tempdir = "/tmp"
    if sys.platform.startswith("linux"):
        ctypes.util.find_library = _find_library


def limit_resources() -> None:
    for limit, most in ((resource.RLIMIT_AS, MEMORY), (resource.RLIMIT_CORE, 0), (resource.RLIMIT_NOFILE, 256)):
        with contextlib.suppress(ValueError):
            resource.setrlimit(limit, (most, most))


def landlock(readable: list[str]) -> bool:
    """Leaves the process only the reading of some paths. Reports whether the kernel could."""
    if not sys.platform.startswith("linux"):
        return False
    libc = ctypes.CDLL(None)
    version = libc.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), 1)
    if version < 1:
        return False
    # Later versions know more rights, and each must be named to be denied.
    rights = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    ruleset = libc.syscall(CREATE_RULESET, struct.pack("=Q", rights), ctypes.c_size_t(8), 0)
    for path in filter(os.path.exists, readable):
        descriptor = os.open(path, os.O_PATH)
        allowed = READ_FILE | READ_FOLDER if os.path.isdir(path) else READ_FILE
        libc.syscall(ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0)
        os.close(descriptor)
    return bool(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 and libc.syscall(RESTRICT_SELF, ruleset, 0) == 0)
