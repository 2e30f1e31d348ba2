"""Renders the templates of file.managed and file.recurse with the execution functions that those states call.

The states themselves are not called, so nothing is written outside Salt's cache and the temporary folder.
"""

from __future__ import annotations

import copy
import inspect
import os
from pathlib import Path
from typing import Any, Iterator

import salt.state
import salt.states.file
import salt.utils.data
import salt.utils.files
import salt.utils.stringutils
import salt.utils.url

import confine

Chunk = dict[str, Any]


def extra_arguments(chunk: Chunk) -> dict[str, Any]:
    """Returns the arguments that the state passes on, which become variables of the template."""
    named = {*inspect.signature(salt.states.file.managed).parameters, "env"}
    named |= {*inspect.signature(getattr(salt.states.file, chunk["fun"])).parameters}
    return {key: v for key, v in chunk.items() if key not in named and key not in salt.state.STATE_INTERNAL_KEYWORDS}


def render_source(functions: Any, chunk: Chunk, destination: str, source: str, accumulated: dict[str, Any]) -> str:
    mode = chunk.get("file_mode" if chunk["fun"] == "recurse" else "mode")
    context = {**(chunk.get("context") or {}), **({"accumulator": accumulated} if accumulated else {})}
    rendered, _, problem = functions["file.get_managed"](
        destination,
        "jinja",
        source,
        "",
        None,
        chunk.get("user") or chunk.get("owner"),
        chunk.get("group"),
        None if str(mode).lower() == "keep" else salt.utils.files.normalize_mode(mode),
        chunk.get("attrs"),
        chunk["saltenv"],
        context,
        chunk.get("defaults"),
        **extra_arguments(chunk),
    )
    if problem:
        raise ValueError(problem)
    contents = Path(rendered).read_bytes()
    if os.path.basename(rendered).startswith(salt.utils.files.TEMPFILE_PREFIX):
        os.remove(rendered)
    try:
        return contents.decode()
    except UnicodeDecodeError:
        raise confine.LeftOut("is not text") from None


def render_contents(functions: Any, chunk: Chunk, contents: Any) -> str:
    lines = [line for part in salt.states.file._validate_str_list(contents) for line in part.splitlines()]
    text = "".join(line + "\n" for line in lines)
    text = text if chunk.get("contents_newline", True) else text.rstrip("\n")
    if not chunk.get("template"):
        return text
    arguments = (chunk.get("context"), chunk.get("defaults"), chunk["saltenv"])
    return str(functions["file.apply_template_on_contents"](text, "jinja", *arguments))


def sources_of(functions: Any, chunk: Chunk) -> Iterator[tuple[str, str]]:
    """Yields the destination and the URL of each file that a state takes from the tree."""
    options = chunk["source"] if isinstance(chunk["source"], list) else [chunk["source"]]
    for option in options:
        url = next(iter(option)) if isinstance(option, dict) else str(option)
        if not url.startswith("salt://"):
            return
        path, saltenv = salt.utils.url.parse(url)
        saltenv, folder = saltenv or chunk["saltenv"], path.rstrip("/") + "/"
        if chunk["fun"] == "managed" and functions["cp.hash_file"](url, chunk["saltenv"]):
            yield chunk["name"], url
            return
        below = functions["cp.list_master"](saltenv, folder) if chunk["fun"] == "recurse" else []
        for file in below:
            relative = file[len(folder) :]
            patterns = (chunk.get("include_pat"), chunk.get("exclude_pat"))
            shallow = salt.states.file._is_valid_relpath(relative, maxdepth=chunk.get("maxdepth"))
            if shallow and salt.utils.stringutils.check_include_exclude(relative, *patterns):
                yield os.path.join(chunk["name"], relative), salt.utils.url.create(file, saltenv=saltenv)
        if below:
            return


def contents_of(functions: Any, chunk: Chunk) -> Any:
    for key, data in (("contents_pillar", functions.opts["pillar"]), ("contents_grains", functions.opts["grains"])):
        paths = chunk.get(key)
        if paths is not None:
            delimiter = chunk.get("contents_delimiter", ":")
            listed = paths if isinstance(paths, list) else [paths]
            found = [salt.utils.data.traverse_dict_and_list(data, path, None, delimiter) for path in listed]
            return "\n".join(map(str, found)) if isinstance(paths, list) else found[0]
    # Other contents are in the lowstate as they will be written.
    return chunk["contents"] if chunk.get("template") and "{" in str(chunk.get("contents")) else None


def attempt(chunk: Chunk, destination: str, render: Any, *args: Any) -> dict[str, str]:
    file = {"id": chunk["__id__"], "path": destination}
    try:
        return {**file, "text": render(*args)}
    except confine.LeftOut as reason:
        return {**file, "left_out": str(reason)}
    except Exception as error:  # noqa: BLE001 - the state would fail with any of them
        return {**file, "error": str(error).partition("\n")[0][:300]}


def render_all(functions: Any, chunks: list[Chunk]) -> list[dict[str, str]]:
    """Takes the states in the order in which they run, as file.accumulated needs."""
    files = []
    accumulators: dict[str, dict[str, list[Any]]] = {}
    for declared in chunks:
        saltenv = declared["env"] if isinstance(declared.get("env"), str) else declared["__env__"]
        chunk = {"saltenv": saltenv, **copy.deepcopy(declared)}
        function = "{state}.{fun}".format(**chunk)
        if function == "file.accumulated" and chunk.get("text") is not None:
            texts = accumulators.setdefault(chunk.get("filename", ""), {}).setdefault(chunk["name"], [])
            for text in chunk["text"] if isinstance(chunk["text"], list) else [chunk["text"]]:
                texts += [text] * (text not in texts)
        if function not in ("file.managed", "file.recurse") or chunk.get("template") not in ("jinja", None):
            continue
        if chunk.get("source") and chunk.get("template"):
            for destination, url in sources_of(functions, chunk):
                arguments = (functions, chunk, destination, url, accumulators.get(destination))
                files.append(attempt(chunk, destination, render_source, *arguments))
        elif function == "file.managed" and (contents := contents_of(functions, chunk)) is not None:
            files.append(attempt(chunk, chunk["name"], render_contents, functions, chunk, contents))
    return files
