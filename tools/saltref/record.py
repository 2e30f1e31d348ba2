"""Records what the Salt release that this Python imports makes of conformance cases.

usage: PYTHON tools/saltref/record.py OUT CASE...
       PYTHON tools/saltref/record.py --update CASE.txtar...

A CASE is a .txtar file or a folder, as testdata/conformance/README.md describes them. For each, this writes
OUT/GROUP/NAME.json with each minion's lowstate, run order, pillar and rendered files, or Salt's errors.
--update writes the same into the archive itself, as want-3008.json for Salt 3008.

No state runs. A template's call is executed only if it is pure. Any other is answered from the case's
facts.json, and without an answer there the minion, or the one file, is left out.
"""

from __future__ import annotations

import copy
import json
import logging
import math
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import salt.config
import salt.payload
import salt.pillar
import salt.state
import salt.utils.yaml
import salt.version

import confine
import managed

RUN_FAILURES = re.compile("requisites were not found|Recursive requisite|Referenced state")


class Errors(logging.Handler):
    """Keeps the errors that Salt only logs."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def as_json(data: Any) -> Any:
    if isinstance(data, dict):
        return {key if isinstance(key, str) else json.dumps(as_json(key)): as_json(v) for key, v in data.items()}
    if isinstance(data, (list, tuple)):
        return [as_json(item) for item in data]
    if data is None or isinstance(data, (str, int)) or (isinstance(data, float) and math.isfinite(data)):
        return data
    raise confine.LeftOut(f"holds a {type(data).__name__} that JSON lacks")


def minion_options(case: Path, cache: Path, minion: str, grains: dict[str, Any]) -> dict[str, Any]:
    opts: dict[str, Any] = copy.deepcopy(salt.config.DEFAULT_MINION_OPTS)
    opts.update(
        {"pillar_roots": {}, "file_client": "local", **salt.utils.yaml.safe_load((case / "saltern.yaml").read_text())}
    )
    opts.pop("saltern", None)
    for roots in (opts["file_roots"], opts["pillar_roots"]):
        roots.update({env: [str(case / root) for root in folders] for env, folders in roots.items()})
    opts.update(id=minion, grains=grains, pillar={}, cachedir=str(cache), extension_modules=str(cache / "ext"))
    opts.update(master_type="disable", fileserver_list_cache_time=3600)
    return {**opts, "__cli": "salt-call", "__role": "minion"}


def as_received(pillar: dict[str, Any]) -> Any:
    """Does to pillar what its way from a master does. Salt 3008 masks it on arrival."""
    unpacked = salt.payload.loads(salt.payload.dumps(pillar))
    return salt.utils.secret.hide(unpacked) if hasattr(salt.utils, "secret") else unpacked


def failure(errors: list[Any]) -> dict[str, Any]:
    return {"errors": [" ".join(re.split(r"\n(?:Traceback|---\n|/)", str(errors[0]))[0].split())]}


def compile_minion(opts: dict[str, Any], facts: list[dict[str, Any]]) -> dict[str, Any]:
    if opts.get("ext_pillar"):
        raise confine.LeftOut("has an ext_pillar, which may run commands or reach a server")
    via_master, opts["file_client"] = opts["file_client"] == "remote", "local"
    logged = Errors()
    logging.root.handlers = [logged]
    logging.root.setLevel(logging.WARNING)
    confine.answer_from(None)
    compiler = salt.pillar.Pillar(opts, opts["grains"], opts["id"], opts["saltenv"], pillarenv=opts["pillarenv"])
    opts["pillar"] = pillar = compiler.compile_pillar()
    if pillar.get("_errors"):
        return failure(logged.messages + pillar["_errors"])
    confine.answer_from(facts)
    unchanged = copy.deepcopy(pillar)
    if via_master:
        opts["pillar"] = pillar = as_received(pillar)
    with salt.state.HighState(opts, initial_pillar=pillar or None) as highstate:
        highstate.push_active()
        logged.messages.clear()
        errors = highstate.verify_tops(highstate.get_top()) or logged.messages
        chunks: list[Any] = errors or highstate.compile_low_chunks()
        highstate.clear_active()
        if any(isinstance(chunk, str) for chunk in chunks):
            return failure(chunks)
        result = {"states": as_json(chunks), "pillar": as_json(unchanged)}
        declared = copy.deepcopy(chunks)
        ran = highstate.state.call_chunks(chunks)
        result["run_order"] = sorted(ran, key=lambda tag: ran[tag]["__run_num__"])
        comments = [str(outcome["comment"]) for outcome in highstate.state.call_listen(chunks, ran).values()]
        errors = list(filter(RUN_FAILURES.search, comments))
        if errors:
            return failure(errors)
        by_tag = {salt.state._gen_tag(chunk): chunk for chunk in declared}
        in_order = [by_tag[tag] for tag in result["run_order"] if tag in by_tag]
        return {**result, "files": managed.render_all(highstate.state.functions, in_order)}


def record(case: Path, cache: Path) -> dict[str, Any]:
    facts = json.loads((case / "facts.json").read_text()) if (case / "facts.json").exists() else {}
    recorded = {}
    for minion, grains in json.loads((case / "inventory.json").read_text()).items():
        try:
            result = compile_minion(minion_options(case, cache, minion, grains), facts.get(minion, []))
        except confine.LeftOut as reason:
            result = {"left_out": str(reason)}
        except Exception as crash:  # noqa: BLE001 - a crash is Salt's answer to some trees
            result = failure([f"{type(crash).__name__}: {crash}"])
        if "errors" in result:
            result["errors"] = [result["errors"][0].replace(f"{case}/", "").replace(str(cache), "CACHE")[:300]]
        elif any(str(path) in json.dumps({**result, "files": []}) for path in (case, cache, sys.prefix)):
            result = {"left_out": "holds a path of this machine"}
        recorded[minion] = result
    return recorded


def read_archive(path: Path) -> tuple[bytes, dict[bytes, bytes]]:
    comment, *pieces = re.split(rb"(?m)^-- (\S.*?) --\n", path.read_bytes())
    return comment, dict(zip(pieces[::2], pieces[1::2]))


def unpack(archive: Path, folder: Path) -> Path:
    for name, contents in read_archive(archive)[1].items():
        path = folder / name.decode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)
    return folder


def update(archive: Path, recorded: dict[str, Any]) -> None:
    comment, files = read_archive(archive)
    minions = ",\n".join(f"{json.dumps(minion)}: {json.dumps(result)}" for minion, result in recorded.items())
    files[b"want-%d.json" % salt.version.__saltstack_version__.major] = ("{" + minions + "}\n").encode()
    archive.write_bytes(comment + b"".join(b"-- %s --\n%s" % file for file in files.items()))


def main(out: str, cases: list[Path]) -> None:
    confine.install()
    for case in cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = case if case.is_dir() else unpack(case, Path(scratch, "case"))
            recorded = record(folder, Path(scratch, "cache"))
        if out == "--update":
            update(case, recorded)
            continue
        target = Path(out, case.parent.name, case.stem + ".json")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(json.dumps(recorded), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], [Path(name).resolve() for name in sys.argv[2:]])
