"""What saltern can ask for. Each job returns its value, or MISSING if there is no such function."""

from __future__ import annotations

import functools
import importlib
import inspect
import io
import os
from typing import Any

from saltern_worker import guard
from saltern_worker.data import MISSING, ask, plain
from saltern_worker.loader import Function, Loader, compiled, functions_of
from saltern_worker.server import LINE


def call(loader: Loader, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    function = loader.find_anywhere("_modules", name)
    if name == "saltutil.runner":
        function = functools.partial(loader.dunders["__salt__"][name])
    if not function:
        return MISSING
    before = plain([args, kwargs])
    result = plain(function(*args, **kwargs))
    if plain([args, kwargs]) != before:
        LINE.give_up("changes its arguments")
    return result


def jinja_filter(_: Loader, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    importlib.import_module("salt.utils.templates")
    function = importlib.import_module("salt.utils.decorators.jinja").JinjaFilter.salt_jinja_filters.get(name)
    return plain(function(*args, **kwargs)) if function else MISSING


def _with_defaults(loader: Loader) -> None:
    """Salt's own modules hand the options to its loader, which wants a plain dict with every key."""
    defaults = importlib.import_module("salt.config").DEFAULT_MINION_OPTS
    given = {**ask("settings"), "grains": loader.dunders["__grains__"], "extension_modules": "/nonexistent"}
    loader.dunders["__opts__"] = {**defaults, **given, "id": loader.dunders["__opts__"]["id"], "pillar": {}}


def ext_pillar(loader: Loader, name: str, config: Any, pillar: dict[str, Any]) -> Any:
    minion = loader.dunders["__opts__"]["id"]
    function = loader.find("_pillar", f"{name}.ext_pillar")
    if not function:
        _with_defaults(loader)
        function = loader.find_anywhere("_pillar", f"{name}.ext_pillar")
    if not function:
        return MISSING
    if isinstance(config, dict):
        return plain(function(minion, pillar, **config))
    return plain(function(minion, pillar, *(config if isinstance(config, list) else [config])))


def _run_py(loader: Loader, path: str, text: str, variables: dict[str, Any]) -> Any:
    for name in ("salt", "grains", "pillar", "opts"):
        variables[name] = loader.dunders[f"__{name}__"]
    # Salt sets the variables once the file has run.
    module = loader.run(compiled(path, text.encode()), "_py", "sls")
    vars(module).update(variables, __env__=variables["saltenv"], __sls__=variables["sls"])
    return module.run()


def render(loader: Loader, path: str, text: str, pipe: list[str], variables: dict[str, Any]) -> Any:
    data: Any = text
    if "pyobjects" in pipe:
        loader.dunders["__context__"]["pyobjects_states"] = ask("states")
        # It runs the text under this name.
        guard.site_files.add("<string>")
    for stage in pipe:
        name, _, options = stage.partition(" ")
        if name == "py":
            data = _run_py(loader, path, data, dict(variables))
            continue
        function = loader.find_anywhere("_renderers", f"{name}.render")
        if not function or name == "gpg":
            LINE.give_up(f"needs the {name} renderer")
        more = {key: item for key, item in variables.items() if key not in ("saltenv", "sls")}
        more.update({"argline": options} if options else {}, tmplpath=path, renderers={})
        data = function(
            io.StringIO(data) if isinstance(data, str) else data, variables["saltenv"], variables["sls"], **more
        )
        data = data.read() if isinstance(data, io.StringIO) else data
    return plain(data)


def parse(_: Loader, path: str, text: bytes) -> Any:
    compiled(path, text)
    return None


def _signature(function: Function) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return {
        "required": [p.name for p in named if p.default is p.empty],
        "optional": [p.name for p in named if p.default is not p.empty],
        "kwargs": any(p.kind == p.VAR_KEYWORD for p in parameters),
    }


def load(loader: Loader, path: str, text: bytes, folder: str) -> Any:
    """Returns the signatures of a module's functions."""
    own = os.path.basename(path)[: -len(".py")]
    module = loader.run(compiled(path, text), folder, own)
    return {name: _signature(function) for name, function in functions_of(module).items()}


JOBS: dict[str, Function] = {
    "call": call,
    "filter": jinja_filter,
    "ext_pillar": ext_pillar,
    "render": render,
    "parse": parse,
    "load": load,
}
