"""Does in Salt what the agent asks for during one run."""

from __future__ import annotations

import contextlib
import contextvars
import copy
import functools
import importlib
import logging
import os
import sys
from collections.abc import Mapping
from typing import Any, Callable

import salt.exceptions
import salt.loader
import salt.output
import salt.state
import salt.utils.data
import salt.utils.jid
import salt.utils.platform
import salt.utils.state

from saltern_lib import facts, running
from saltern_lib.channel import Channel, exchange_through

log = logging.getLogger(__name__)

MODULES = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


class Worker:
    def __init__(self, opts: Mapping[str, Any], channel: Channel, jid: str | None) -> None:
        self.minion_opts = {key: opts[key] for key in opts if key not in ("pillar", "grains", "logger")}
        self.channel = channel
        self.jid = jid if jid and str(jid).isdigit() else salt.utils.jid.gen_jid(self.minion_opts)
        self.opts: dict[str, Any] = {}
        self.state: Any = None
        self.results: dict[str, Any] | None = None
        self.cleanup = contextlib.ExitStack()

    def serve(self, pillar_override: dict[str, Any] | None) -> None:
        """Answers until the agent ends."""
        # Within the calling job's context, Salt 3008 can load all of that job's modules again in the middle of
        # the run. They are the same objects as the run's, which would then have the job's settings and pillar.
        contextvars.Context().run(self.take_turns, pillar_override)

    def take_turns(self, pillar_override: dict[str, Any] | None) -> None:
        steps: dict[str, Any] = {
            "claim": self.claim,
            "load": self.load,
            "prepare": self.prepare,
            "answer": self.answer,
            "mine": self.own_mine,
            "apply": self.apply,
        }
        opts = self.minion_opts
        answer: dict[str, Any] = {"result": {"id": opts["id"], "test": bool(opts["test"]), "pillar": pillar_override}}
        with self.cleanup:
            while (request := self.channel.exchange(answer)) is not None:
                try:
                    answer = {"result": steps[request["step"]](**request["with"] or {})}
                except Exception as error:
                    log.debug("saltern: the step %s failed", request["step"], exc_info=True)
                    answer = {"error": f"{type(error).__name__}: {error}"}

    def claim(self) -> list[str]:
        """Shows this run to Salt's state jobs, and names those that are running."""
        return self.cleanup.enter_context(running.claimed(self.minion_opts))

    def load(self, shelf: str, code: str, saltenv: str, options: dict[str, Any] | None, test: bool) -> Any:
        """Turns to a release's files and custom modules, and returns the grains."""
        opts = copy.deepcopy(self.minion_opts)
        if opts["lock_saltenv"] and saltenv != (opts["saltenv"] or "base"):
            raise salt.exceptions.SaltException(f"lock_saltenv keeps this minion from the saltenv {saltenv}")
        opts.update(options or {})
        opts.update(
            local=True,
            file_client="local",
            use_master_when_local=False,
            fileserver_backend=["saltern"],
            saltern_shelf=shelf,
            saltenv=None if saltenv == "base" else saltenv,
            pillarenv=None,
            pillar_roots={},
            pillar_cache=False,
            ext_pillar=[],
            skip_grains=False,
            grains_cache=False,
            test=test,
            module_dirs=[*opts["module_dirs"], code, MODULES],
            utils_dirs=[os.path.join(code, "_utils"), *opts["utils_dirs"]],
        )
        if opts["utils_dirs"][0] not in sys.path:
            sys.path.append(opts["utils_dirs"][0])
        importlib.invalidate_caches()
        opts["grains"] = salt.loader.grains(opts)
        self.opts, self.state = opts, None
        # The pid would make every run a change of the minion's record.
        return {**opts["grains"], "pid": 0}

    def prepare(self, pillar: dict[str, Any], operator_grains: dict[str, Any] | None) -> None:
        """Loads Salt's modules with the plan's data."""
        opts = copy.deepcopy(self.opts)
        opts["grains"].update(operator_grains or {})
        opts.update(pillar=pillar, ext_pillar=[{"saltern": {"planned": copy.deepcopy(pillar)}}])
        self.state = PlanState(opts, self.channel.exchange, jid=self.jid, initial_pillar=pillar)

    def answer(self, calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [facts.answer(self.state, call) for call in calls]

    def own_mine(self) -> Any:
        """Returns this minion's mine_functions' results, with what it has sent by mine.send."""
        self.state.functions["mine.update"]()
        return self.state.functions["data.get"]("mine_cache")

    def apply(self, states: list[dict[str, Any]], colour: bool) -> dict[str, Any]:
        if salt.utils.platform.spawning_platform():
            self.state.opts["saltern_relay"] = self.cleanup.enter_context(self.channel.relay())
        with running.one_file_client(self.state.opts):
            results = self.state.run(states)
        if isinstance(results, list):
            return {"errors": results}
        self.results = results
        shown = {**self.minion_opts, "output": "highstate", "color": colour, "force_color": colour}
        return {
            "results": salt.utils.data.decode(results, keep=True, preserve_dict_class=True),
            "text": salt.output.out_format({"local": copy.deepcopy(results)}, "highstate", shown),
            "succeeded": salt.utils.state.check_result(results, highstate=running.as_high_data(states)),
        }


class PlanState(salt.state.State):  # type: ignore[misc]
    """Runs lowstate that was compiled elsewhere."""

    def __init__(self, opts: dict[str, Any], exchange: Callable[[Any], Any] | None = None, **kwargs: Any) -> None:
        """For a parallel state in a spawned process, Salt calls this with its own arguments alone."""
        self.exchange = exchange or functools.partial(exchange_through, opts["saltern_relay"])
        super().__init__(opts, **kwargs)

    def load_modules(self, *args: Any, **kwargs: Any) -> None:
        super().load_modules(*args, **kwargs)
        self.functions["mine.get"] = self.mine_get

    def mine_get(self, tgt: Any, fun: Any, tgt_type: str = "glob", exclude_minion: bool = False) -> Any:
        """Stands in for mine.get, which finds nothing without a master."""
        functions = fun.split(",") if isinstance(fun, str) else list(fun)
        answer = self.exchange({"mine": {"target": tgt, "matcher": tgt_type, "functions": functions}})
        if answer is None or "error" in answer:
            raise salt.exceptions.CommandExecutionError(f"the mine cannot be read: {(answer or {}).get('error')}")
        data = answer["result"] or {}
        if isinstance(fun, str) and len(set(functions)) == 1:
            data = data.get(functions[0], {})
        if exclude_minion:
            data.pop(self.opts["id"], None)
        return data

    def run(self, chunks: list[dict[str, Any]]) -> Any:
        """Returns the results, or a list of errors."""
        extra: dict[str, Any] = {}
        # From 3008, a graph orders the states, and disabled ones must stay out of it.
        if hasattr(self, "dependency_dag"):
            extra["disabled_states"] = {}
            chunks = [chunk for chunk in chunks if not self._check_disabled(chunk, extra["disabled_states"])]
            chunks, errors = self.order_chunks(chunks)
            if errors:
                return errors
        try:
            return self.call_beacons(chunks, self.call_listen(chunks, self.call_chunks(chunks, **extra)))
        finally:
            with contextlib.suppress(OSError):
                os.remove(os.path.join(salt.state.get_accumulator_dir(self.opts["cachedir"]), self.instance_id))
