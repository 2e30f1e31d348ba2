"""Sums up what a state function returned, as the server takes a run."""

from __future__ import annotations

from typing import Any

MAX_STATES = 500
MAX_TEXT = 2000


def summarise(returned: Any, succeeded: bool, with_texts: bool = True) -> dict[str, Any]:
    """
    Gives a run's outcome, counts and states. The caller adds minion, release, test and partial.

    The server masks the secrets that it knows. It has not seen a job's own pillar, so such a job goes without texts.
    """
    if not isinstance(returned, dict) or not all(isinstance(result, dict) for result in returned.values()):
        # Salt's messages may quote a rendered file.
        return {"outcome": "refused", "plan_failed": True, "reason": "Salt could not compile or start the run"}
    ordered = sorted(returned.items(), key=lambda item: item[1].get("__run_num__", 0))
    states = [_state(tag, result, with_texts) for tag, result in ordered]
    failed = [state for state in states if state["failed"]]
    changed = [state for state in states if state["changed"] and not state["failed"]]
    durations = (result.get("duration") for result in returned.values())
    return {
        "outcome": "succeeded" if succeeded else "failed",
        "succeeded": len(states) - len(failed),
        "changed": sum(state["changed"] for state in states),
        "failed": len(failed),
        "seconds": round(sum(ms for ms in durations if isinstance(ms, (int, float)) and ms > 0) / 1000, 3),
        "states": (failed + changed)[:MAX_STATES],
    }


def _state(tag: str, result: dict[str, Any], with_texts: bool) -> dict[str, Any]:
    parts = str(tag).split("_|-")
    comment = result.get("comment") or ""
    comment = "\n".join(map(str, comment)) if isinstance(comment, list) else str(comment)
    failed = result.get("result") is False
    return {
        "id": _shortened("".join(parts[1:2])),
        "function": f"{parts[0]}.{parts[-1]}",
        "name": _shortened("_|-".join(parts[2:-1])) if with_texts else "",
        "sls": str(result.get("__sls__") or ""),
        "comment": _shortened(comment.strip()) if with_texts else "",
        "failed": failed,
        "blocked": failed and comment.startswith("One or more requisite failed"),
        "changed": bool(result.get("changes")) or result.get("result") is None,
    }


def _shortened(text: str) -> str:
    """Cuts between words, since the server would not know half of a secret."""
    if len(text) <= MAX_TEXT:
        return text
    return text[: max(text.rfind(space, 0, MAX_TEXT) for space in " \t\n") + 1] + "…"
