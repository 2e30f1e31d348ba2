"""Grains, pillar and options. They are fetched key by key, so that saltern learns what an answer rests on."""

from __future__ import annotations

import copy
import json
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from typing import Any, NoReturn

from saltern_lib import tagged

from saltern_worker.server import LINE

MISSING: Any = object()
# These need every key.
WHOLE = "__iter__ __len__ __eq__ __ne__ __repr__ __reversed__ __or__ __ror__ keys values items copy popitem"


class OpenDict(dict):  # type: ignore[type-arg]
    """A dict that may have more keys than are known. Any use that could see them is unknown."""

    def unknown(self, *_: Any) -> NoReturn:
        LINE.give_up("reads grains or pillar that are not known")

    __missing__ = unknown

    def __contains__(self, key: Any) -> bool:
        return dict.__contains__(self, key) or self.unknown()

    def __bool__(self) -> bool:
        return dict.__len__(self) > 0 or self.unknown()

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key]

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self[key]

    def pop(self, key: Any, default: Any = None) -> Any:
        return dict.pop(self, key) if key in self else default

    def __deepcopy__(self, memo: dict[int, Any]) -> OpenDict:
        return OpenDict((key, copy.deepcopy(item, memo)) for key, item in dict.items(self))


class View(dict):  # type: ignore[type-arg]
    """One of the minion's dicts."""

    def __init__(self, name: str) -> None:
        # One key of its own keeps code in C from taking the dict for empty without asking.
        super().__init__({MISSING: None})
        self.name, self.is_whole = name, False

    def __missing__(self, key: Any) -> Any:
        found = MISSING if self.is_whole else ask("key", self.name, key)
        if found is MISSING:
            raise KeyError(key)
        self[key] = found
        return found

    def __contains__(self, key: Any) -> bool:
        return self.get(key, MISSING) is not MISSING

    def get(self, key: Any, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else dict.setdefault(self, key, default)

    def pop(self, key: Any, *default: Any) -> Any:
        return dict.pop(self.fill(), key, *default)

    def fill(self) -> View:
        if not self.is_whole:
            dict.pop(self, MISSING)
            fetched, self.is_whole = dict(dict.items(self)), True
            dict.clear(self)
            self.update({**ask("all", self.name), **fetched})
        return self

    def value(self) -> View:
        """Salt's own dunders are wrappers with this method."""
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return copy.deepcopy(dict(self.items()), memo)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self.items()),)


def _after_filling(name: str) -> Any:
    return lambda view, *args: getattr(dict, name)(view.fill(), *args)


for _name in WHOLE.split():
    if hasattr(dict, _name):
        setattr(View, _name, _after_filling(_name))
        setattr(OpenDict, _name, OpenDict.unknown)

READERS = {**tagged.READERS, "open": OpenDict}


def loads(text: bytes) -> Any:
    return json.loads(text, object_hook=lambda d: READERS[d[tagged.TAG]](d["value"]) if tagged.TAG in d else d)


def _pairs(mapping: dict[Any, Any]) -> Iterator[list[Any]]:
    return ([plain(key), plain(item)] for key, item in dict.items(mapping))


def plain(value: Any) -> Any:
    """Is tagged.tag for data that may hold an OpenDict. An object that is no data is unknown."""
    if isinstance(value, OpenDict):
        return {tagged.TAG: "open", "value": list(_pairs(value))}
    if isinstance(value, dict):
        if all(isinstance(key, str) and key != tagged.TAG for key in value):
            return {key: plain(item) for key, item in value.items()}
        return {tagged.TAG: "dict", "value": list(_pairs(value))}
    if isinstance(value, (list, KeysView, ValuesView, ItemsView, Iterator)):
        return [plain(item) for item in value]
    if isinstance(value, (tuple, set, frozenset)):
        return {tagged.TAG: "tuple" if isinstance(value, tuple) else "set", "value": [plain(item) for item in value]}
    if value is not None and not isinstance(value, (str, int, float, bytes)):
        LINE.give_up(f"gives a Python object of the type {type(value).__name__}")
    return tagged.tag(value)


class SaltError(Exception):
    """One of Salt's functions, as saltern runs it, has failed."""


def ask(question: str, *args: Any) -> Any:
    """Returns saltern's answer, or MISSING."""
    LINE.send({"ask": question, "args": plain(list(args))})
    answer = loads(LINE.receive())
    if "unknown" in answer:
        LINE.give_up(answer["unknown"])
    if "error" in answer:
        raise SaltError(answer["error"])
    return answer.get("value", MISSING)
