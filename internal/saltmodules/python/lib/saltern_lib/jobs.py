"""Finds the state runs among a master's events."""

from __future__ import annotations

import os
import time
from typing import Any

import salt.utils.args
import salt.utils.state

from saltern_lib import environments
from saltern_lib.shelf import Shelf, folder_of
from saltern_lib.summary import summarise

# Each function's first positional arguments.
FUNCTIONS = {
    "state.apply": ("mods",),
    "state.highstate": ("test", "queue"),
    "state.sls": ("mods", "test", "exclude"),
    "state.test": ("mods",),
}
# With any of these, a run is not the minion's own highstate.
NARROWING = ("mods", "pillar", "exclude", "whitelist", "localconfig")
JOBS_REMEMBERED = 10_000


class Jobs:
    def __init__(self, opts: dict[str, Any]) -> None:
        self.opts = opts
        self.published: dict[str, float] = {}
        self.environments: dict[str, dict[str, str]] = {}
        self.environments_changed = 0.0

    def run_in(self, tag: str, data: dict[str, Any]) -> dict[str, Any] | None:
        """Returns the run that an event holds, as the server takes it, or None."""
        _, _, jid, kind, *_ = [*tag.split("/"), ""]
        function = data.get("fun")
        if not isinstance(function, str) or function not in FUNCTIONS:
            return None
        if kind == "new":
            self.published[jid] = time.time()
            if len(self.published) > JOBS_REMEMBERED:
                del self.published[next(iter(self.published))]
        if kind != "ret":
            return None
        given, returned = arguments_of(function, data.get("fun_args") or []), data["return"]
        if given.get("mock") or (isinstance(returned, dict) and returned.get("queued") is True):
            return None
        succeeded = not data["retcode"] if "retcode" in data else salt.utils.state.check_result(returned)
        run = refusal_in(returned) or summarise(returned, succeeded, with_texts="pillar" not in given)
        own = self.environments_of(data["id"])
        saltenv = str(given.get("saltenv") or own["saltenv"])
        # The master does not see a job start that a minion has scheduled or queued.
        started = time.time() - run.get("seconds", 0)
        if not given.get("queue"):
            started = self.published.get(jid, started)
        # A minion that is configured to test says so only by its results.
        would_change = "states" in run and any(result.get("result", True) is None for result in returned.values())
        return {
            **run,
            "minion": data["id"],
            "release": Shelf(folder_of(self.opts)).release_at(saltenv, started),
            "test": function == "state.test" or bool(given.get("test")) or would_change,
            "partial": any(given.get(name) for name in NARROWING)
            or any(given.get(name) and str(given[name]) != own[name] for name in own),
        }

    def environments_of(self, minion: str) -> dict[str, str]:
        path = environments.path_of(self.opts)
        if os.path.exists(path) and (changed := os.path.getmtime(path)) != self.environments_changed:
            self.environments, self.environments_changed = environments.remembered(self.opts), changed
        own = self.environments.get(minion, {})
        saltenv = own.get("saltenv") or self.opts["saltenv"] or "base"
        return {"saltenv": saltenv, "pillarenv": own.get("pillarenv") or self.opts["pillarenv"] or saltenv}


def arguments_of(function: str, sent: list[Any]) -> dict[str, Any]:
    """Names a job's arguments. salt sends them parsed, salt-call as text, and a schedule its kwargs as a plain dict."""
    positional, named = salt.utils.args.parse_input(sent, condition=False)
    for keywords in (value for value in positional if isinstance(value, dict)):
        named.update(keywords)
    return {**dict(zip(FUNCTIONS[function], (value for value in positional if not isinstance(value, dict)))), **named}


def refusal_in(returned: Any) -> dict[str, Any] | None:
    """Tells the runs that did not start, through no fault of the release."""
    if isinstance(returned, list) and returned and " is running as PID " in str(returned[0]):
        return {"outcome": "refused", "reason": "a state job of Salt's is running"}
    if isinstance(returned, dict) and returned.get("comment") == "Disabled":
        return {"outcome": "refused", "reason": "it is disabled by state.disable"}
    return None
