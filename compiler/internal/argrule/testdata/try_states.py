"""Gives states to Salt, and says which it refuses. salt_test.go runs it in a sandbox, within the scratch folder.

Reads cases.json and writes verdicts.json. Each case is a low chunk, tried in test mode. One that has
"confirm" and passes is also run, since Salt makes some of its checks only then.
"""

import functools
import http.server
import json
import logging
import os
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path

import salt.config
import salt.state

SCRATCH = Path.cwd()

# The machine's package manager, services, crontab and kernel are stood in for. The state modules are Salt's own.
STAND_INS = {
    "pkg": {
        "install": {},
        "list_pkgs": {"have": ["1.0"]},
        "list_upgrades": {},
        "list_repo_pkgs": {},
        "get_repo": {},
        "mod_repo": {},
        "version": {},
        "latest_version": "2.0",
        "group_diff": {kind: {"installed": [], "not installed": []} for kind in ("mandatory", "default", "optional")},
    },
    "service": {"start": True, "available": True, "status": True, "enabled": True, "offline": False},
    "cron": {"list_tab": {"crons": [], "special": [], "env": [], "pre": []}},
    "sysctl": {"show": {}, "get": "0"},
    "pip": {"version": "23.0", "list": {}, "normalize": "name"},
    "mount": {"active": {}, "set_fstab": "new"},
}


def lay_out_work() -> None:
    work = SCRATCH / "work"
    shutil.rmtree(work, ignore_errors=True)
    (work / "folder").mkdir(parents=True)
    (work / "text.conf").write_text("first\nowner=me\n#hidden\nlast\n")


def prepare() -> None:
    lay_out_work()
    for name, functions in STAND_INS.items():
        path = SCRATCH / "stand_ins" / "modules" / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "".join(
                f"def {function}(*args, **kwargs):\n    return {answer!r}\n" for function, answer in functions.items()
            )
        )
    (SCRATCH / "hosts").write_text("127.0.0.1 localhost\n")
    with tarfile.open(SCRATCH / "states" / "pack.tar.gz", "w:gz") as archive:
        archive.add(SCRATCH / "states" / "folder", "folder")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q", "-b", "main", "repo"], check=True)
    subprocess.run([*git, "-C", "repo", "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    # The sandbox has a network of its own, so the port is free and nothing else can be reached.
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=SCRATCH / "states")
    threading.Thread(
        target=http.server.ThreadingHTTPServer(("127.0.0.1", 8099), handler).serve_forever, daemon=True
    ).start()


def start(*, test: bool) -> salt.state.State:
    config = SCRATCH / "etc" / "minion"
    (config.parent / "minion.d").mkdir(parents=True, exist_ok=True)
    settings = {
        "id": "web1",
        "root_dir": str(SCRATCH / "root"),
        "file_client": "local",
        "file_roots": {"base": [str(SCRATCH / "states")]},
        "pillar_roots": {"base": []},
        "module_dirs": [str(SCRATCH / "stand_ins")],
        "hosts.file": str(SCRATCH / "hosts"),
        "test": test,
    }
    config.write_text(json.dumps(settings))
    opts = salt.config.minion_config(str(config))
    os.makedirs(opts["cachedir"], exist_ok=True)
    opts["grains"] = json.loads((SCRATCH / "grains.json").read_text())
    state = salt.state.State(opts, initial_pillar={"unused": True})
    state.check_refresh = lambda *_: None
    return state


def refusal(state: salt.state.State, low: dict) -> str:
    state.state_con["retcode"] = 0
    try:
        result = state.call(json.loads(json.dumps(low)), [low], {})
    except Exception as error:  # noqa: BLE001 - whatever Salt raises is a refusal
        return repr(error)
    return (str(result["comment"]).strip().splitlines() or ["failed"])[-1] if result["result"] is False else ""


def main() -> None:
    logging.disable(logging.CRITICAL)
    prepare()
    cases = json.loads((SCRATCH / "cases.json").read_text())
    state = start(test=True)
    verdicts = [{"in_test": refusal(state, case["low"])} for case in cases]
    state = start(test=False)
    for case, verdict in zip(cases, verdicts):
        if case["confirm"] and not verdict["in_test"]:
            lay_out_work()
            verdict["in_run"] = refusal(state, case["low"])
    (SCRATCH / "verdicts.json").write_text(json.dumps(verdicts))


main()
