"""Answers the calls that only the node can."""

from __future__ import annotations

import contextlib
import functools
import logging
import sys
from collections.abc import Iterator
from typing import Any

import jinja2
import salt.exceptions
import salt.fileclient
import salt.template
import salt.utils.templates
import salt.utils.url
from salt.utils.decorators.jinja import JinjaFilter

from saltern_lib import tagged

log = logging.getLogger(__name__)


def answer(state: Any, call: dict[str, Any]) -> dict[str, Any]:
    """Returns the value, or the error that would have ended Salt's own render."""
    name = call["function"]
    try:
        if name not in QUESTIONS and name not in state.functions:
            return {"error": state.functions.missing_fun_string(name)}
        function = functools.partial(QUESTIONS[name], state) if name in QUESTIONS else state.functions[name]
        with pillar_unmasked():
            return {"value": tagged.checked(function(*call["args"], **call["kwargs"]))}
    except Exception as error:
        log.debug("saltern: %s failed", name, exc_info=True)
        return {"error": f"{type(error).__name__}: {error}"}
    finally:
        # A command that fails in a template does not fail the run.
        state.state_con.pop("retcode", None)


@contextlib.contextmanager
def pillar_unmasked() -> Iterator[None]:
    """Salt 3008's pillar.get gives asterisks, except during a render. These calls are part of one."""
    with contextlib.ExitStack() as restore:
        if secret := sys.modules.get("salt.utils.secret"):
            restore.callback(secret.mask_pillar.reset, secret.mask_pillar.set(False))
        yield


def render(state: Any, path: str, saltenv: str, sls: str) -> Any:
    opts = state.opts
    with salt.fileclient.get_file_client(opts) as client:
        cached = client.cache_file(salt.utils.url.create(path), saltenv)
    if not cached:
        raise salt.exceptions.SaltRenderError(f"{path} is not among the files of {saltenv}")
    lists = opts["renderer_blacklist"], opts["renderer_whitelist"]
    return salt.template.compile_template(
        cached, state.rend, opts["renderer"], *lists, saltenv, sls, rendered_sls=set()
    )


def apply_filter(_state: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    environment = jinja2.Environment()
    environment.filters.update(JinjaFilter.salt_jinja_filters)
    context = environment.from_string("").new_context()
    return environment.call_filter(name, args[0], args[1:], kwargs, context=context)


def is_loaded(state: Any, name: str) -> bool:
    return name in state.functions


QUESTIONS: dict[str, Any] = {"saltern.render": render, "saltern.filter": apply_filter, "saltern.loaded": is_loaded}
