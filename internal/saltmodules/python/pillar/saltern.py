"""Renders the pillar files of the release that saltern serves, in place of git_pillar.

ext_pillar:
  - saltern: all     # or git, or roots, to put other sources between the two
"""

from __future__ import annotations

import copy
import os
import sys
from typing import Any

import salt.pillar
import salt.utils.dictupdate

LIB = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "lib")
if LIB not in sys.path:
    sys.path.append(LIB)

from saltern_lib.pillar import Store
from saltern_lib.shelf import for_request

__opts__: dict[str, Any]
__grains__: dict[str, Any]


def ext_pillar(
    minion_id: str, pillar: dict[str, Any], sources: str | None = "all", planned: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The agent passes its plan's pillar, for wherever Salt compiles pillar anew, as for pillar.items."""
    if planned is not None:
        return copy.deepcopy(planned)
    if sources not in (None, "all", "git", "roots"):
        raise ValueError(f"it takes all, git or roots, not {sources!r}")
    opts = copy.deepcopy(__opts__)
    shelf = for_request(opts)
    store = Store(shelf.folder)
    roots, *git = store.layers(shelf, opts["saltenv"] or "base", opts["pillarenv"])

    def merge(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
        strategy, lists = opts["pillar_source_merging_strategy"], opts["pillar_merge_lists"]
        return dict(salt.utils.dictupdate.merge(first, second, strategy, opts["renderer"], lists))

    def render(layer: list[dict[str, str]], saltenv: str | None, **changes: Any) -> dict[str, Any]:
        if not layer:
            return {}
        own = copy.deepcopy(opts)
        own.update(changes, pillar_roots={env["name"]: [store.path("trees", env["snapshot"])] for env in layer})
        compiler = salt.pillar.Pillar(own, dict(__grains__), minion_id, saltenv, pillarenv=opts["pillarenv"])
        return dict(compiler.compile_pillar(ext=False))

    from_git: dict[str, Any] = {}
    for layer in filter(None, git) if sources != "roots" else ():
        from_git = merge(from_git, render(layer, layer[0]["name"]))
    if sources == "git":
        return from_git
    if opts.get("ext_pillar_first"):
        return merge(from_git, render(roots, opts["saltenv"], pillar=merge(pillar, from_git)))
    return merge(render(roots, opts["saltenv"]), from_git)
