"""JSON with tags for what it lacks: {"__saltern__": KIND, "value": DATA}."""

from __future__ import annotations

import base64
import json
import math
from collections.abc import Iterable, Mapping
from typing import Any, Callable

TAG = "__saltern__"
NO_DATA = "<saltern: a function>"

READERS: dict[str, Callable[[Any], Any]] = {
    "bytes": base64.b64decode,
    "dict": dict,
    "float": float,
    "set": set,
    "tuple": tuple,
}


def tag(value: Any) -> Any:
    """Returns plain JSON data. What has no tag of its own becomes a list or a text."""
    if isinstance(value, float) and not math.isfinite(value):
        return {TAG: "float", "value": repr(value)}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, bytes):
        return {TAG: "bytes", "value": base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != TAG for key in value):
            return {key: tag(item) for key, item in value.items()}
        return {TAG: "dict", "value": [[tag(key), tag(item)] for key, item in value.items()]}
    if not isinstance(value, Iterable):
        return NO_DATA if callable(value) else str(value)
    items = [tag(item) for item in value]
    if isinstance(value, (tuple, set, frozenset)):
        return {TAG: "tuple" if isinstance(value, tuple) else "set", "value": items}
    return items


def checked(value: Any) -> Any:
    """Returns the value as it would arrive, and refuses one that holds a function, as pydsl's states can."""
    text = dumps(value)
    if NO_DATA.encode() in text:
        raise TypeError("the result holds a Python function, which a plan cannot")
    return loads(text)


def dumps(value: Any) -> bytes:
    """Writes one line, without its end."""
    return json.dumps(tag(value), separators=(",", ":")).encode()


def loads(text: bytes) -> Any:
    """Reads what dumps wrote."""
    return json.loads(text, object_hook=lambda data: READERS[data[TAG]](data["value"]) if TAG in data else data)
