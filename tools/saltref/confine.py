"""Changes Salt, within this process, so that compiling a tree runs none of it and learns nothing of this machine."""

from __future__ import annotations

import copy
import functools
import json
import os
import re
from pathlib import Path
from typing import Any

import jinja2
import salt.loader.lazy
import salt.state
import salt.template
import salt.utils.templates
from salt.utils.decorators.jinja import JinjaFilter

PURE = re.compile(
    r"""(defaults|log|match|slsutil)\.\w+ | config\.(get|option) | cp\.list_(master|master_dirs|states)
    | file\.(basename|dirname|join|normpath) | grains\.(equals|fetch|filter_by|get|has_value|items?|ls)
    | hashutil\.(base64_(b64(de|en)code|(de|en)codestring)|(md5_|sha256_|sha512_)?digest)
    | network\.(calc_net|convert_cidr|ip_in_subnet) | pillar\.(fetch|filter_by|get|items?|keys|ls|raw)
    | test\.(echo|false|true)""",
    re.VERBOSE,
)
IMPURE_FILTERS = re.compile(
    r"dns_check|file_hashsum|gen_mac|get_uid|http_query|is_(bin_file|empty|text_file)|list_files|rand.*|which"
)
DATA_RENDERERS = {"jinja", "json", "yaml", "json_jinja", "yaml_jinja"}

_facts: list[dict[str, Any]] | None = None


class LeftOut(BaseException):
    """Says what cannot be recorded. It is no Exception, so that Salt's handlers let it pass."""


def answer_from(facts: list[dict[str, Any]] | None) -> None:
    """Sets the node's answers. Pillar, which renders on the master, gets None."""
    global _facts
    _facts = facts


def answer(function: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    asked = json.loads(json.dumps([function, args, kwargs], default=repr))
    for fact in _facts or ():
        if [fact["function"], fact.get("args", []), fact.get("kwargs", {})] == asked:
            return copy.deepcopy(fact["value"])
    raise LeftOut("calls " + json.dumps(asked))


class TemplateFunctions:
    """What a template knows as salt, or with a prefix as one module of it."""

    def __init__(self, loader: Any, prefix: str = "") -> None:
        self._loader: Any = loader._loader if isinstance(loader, TemplateFunctions) else loader
        self._prefix = prefix

    def __getitem__(self, key: str) -> Any:
        name = self._prefix + key
        if "." not in name:
            return TemplateFunctions(self._loader, name + ".")
        if PURE.fullmatch(name):
            return self._loader[name]

        def call(*args: Any, **kwargs: Any) -> Any:
            if name == "cp.get_file_str" and args and str(args[0]).startswith("salt://"):
                return self._loader[name](*args, **kwargs)
            return answer(name, args, kwargs)

        return call

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        return self[key]

    def __contains__(self, name: str) -> bool:
        return bool(name in self._loader if PURE.fullmatch(name) else answer("saltern.loaded", (name,), {}))


class StateFunctions:
    """Answers whether a state module has a hook as a minion would on which the module loads."""

    def __contains__(self, name: str) -> bool:
        return name in hooks()


@functools.lru_cache(maxsize=None)
def hooks() -> set[str]:
    found = set()
    for path in Path(salt.state.__file__).with_name("states").glob("*.py"):
        text = path.read_text(encoding="utf-8")
        module = [*re.findall(r'(?m)^__virtualname__ = "(\w+)"', text), path.stem][0]
        found |= {f"{module}.{hook}" for hook in re.findall(r"(?m)^(?:def )?(mod_(?:watch|aggregate))\b", text)}
    return found


def succeed(state: Any, low: dict[str, Any], *_: Any, **__: Any) -> dict[str, Any]:
    """Stands in for State.call. Like that, it gives no number to a prereq's trial."""
    result = {"name": low["name"], "result": True, "changes": {}, "comment": ""}
    if low.get("__prereq__"):
        low["__prereq__"] = False
    else:
        result.update(__run_num__=state._State__run_num, __sls__=low.get("__sls__"))
        state._State__run_num += 1
    return result


def ask_for_filter(name: str) -> Any:
    """Taking the context keeps Jinja from folding one minion's answer into the code that all share."""
    return jinja2.pass_context(lambda _, *args, **kwargs: answer("saltern.filter", (name, *args), kwargs))


def compile_templates_once() -> None:
    """Jinja's compiler takes most of Salt's time, and gives the same code for each minion."""
    compile_anew, codes = jinja2.Environment.compile, {}

    def compile_once(env: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        key = (source, repr((args, kwargs)), env.lexer, env.undefined)
        if key not in codes:
            codes[key] = compile_anew(env, source, *args, **kwargs)
        return codes[key]

    jinja2.Environment.compile = compile_once


def list_modules_once() -> None:
    """Salt makes some thirty loaders for each minion, and each lists its folders twice."""
    list_anew, listings = salt.loader.lazy.LazyLoader._refresh_file_mapping, {}

    def list_once(loader: Any) -> None:
        key = (loader.tag, *filter(os.path.isdir, loader.module_dirs))
        if key not in listings:
            list_anew(loader)
            listings[key] = {name: getattr(loader, name) for name in ("file_mapping", "suffix_map", "suffix_order")}
        vars(loader).update({name: copy.copy(listing) for name, listing in listings[key].items()})

    salt.loader.lazy.LazyLoader._refresh_file_mapping = list_once


def install() -> None:
    check_pipe, compile_high_data = salt.template.check_render_pipe_str, salt.state.State.compile_high_data

    def check_data_pipe(pipe: str, *args: Any) -> Any:
        if not DATA_RENDERERS.issuperset("".join(stage.split()[:1]) for stage in pipe.split("|")):
            raise LeftOut(f"uses the renderers {pipe.strip()}")
        return check_pipe(pipe, *args)

    def compile_with_hooks_only(state: Any, *args: Any) -> Any:
        state.states = StateFunctions()
        return compile_high_data(state, *args)

    for name in filter(IMPURE_FILTERS.fullmatch, list(JinjaFilter.salt_jinja_filters)):
        JinjaFilter.salt_jinja_filters[name] = ask_for_filter(name)
    salt.utils.templates.AliasedLoader = TemplateFunctions
    salt.template.check_render_pipe_str = check_data_pipe
    salt.state.State.call = succeed
    salt.state.State._mod_init = salt.state.State.event = lambda *_, **__: None
    salt.state.State.compile_high_data = compile_with_hooks_only
    compile_templates_once()
    list_modules_once()
