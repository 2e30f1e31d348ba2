"""Loads modules as Salt's loader does. Each job runs them anew, so that none remembers what another has read."""

from __future__ import annotations

import builtins
import functools
import importlib.util
import inspect
import pickle
import types
from collections.abc import Iterator, Mapping
from typing import Any, Callable

from saltern_worker import guard
from saltern_worker.data import MISSING, View, ask
from saltern_worker.server import LINE

Function = Callable[..., Any]

# Salt's own modules that may be run here, by their file. They choose nothing by the kind of machine.
SALTS_OWN = {
    "_modules": {
        "slsutil": "slsutil",
        "hashutil": "hashutil",
        "random": "mod_random",
        "network": "network",
        "defaults": "defaults",
    },
    "_pillar": {"stack": "stack", "file_tree": "file_tree"},
}
ONLY = {
    "network": "calc_net convert_cidr in_subnet ip_in_subnet is_loopback is_private reverse_ip",
    "defaults": "merge update",
}
PACKAGES = {"_modules": "modules", "_pillar": "pillar", "_renderers": "renderers", "_utils": "utils"}


@functools.lru_cache(maxsize=500)
def compiled(name: str, text: bytes) -> types.CodeType:
    guard.site_files.add(name)
    return compile(text, name, "exec", dont_inherit=True)


@functools.lru_cache(maxsize=None)
def _library_code(name: str) -> types.CodeType | None:
    was_on, guard.is_on = guard.is_on, False
    try:
        spec: Any = importlib.util.find_spec(name)
        return spec and spec.loader.get_code(name)  # type: ignore[no-any-return]
    except ImportError:
        return None
    finally:
        guard.is_on = was_on


def remember_yaml() -> None:
    """Code that reads a data file does so for each minion, and parsing it is most of that code's time."""
    yaml: Any = importlib.import_module("yaml")
    parse = yaml.safe_load
    packed = functools.lru_cache(maxsize=100)(lambda text: pickle.dumps(parse(text)))
    yaml.safe_load = lambda stream: pickle.loads(packed(stream.read() if hasattr(stream, "read") else stream))


def functions_of(module: types.ModuleType) -> dict[str, Function]:
    """Salt leaves out what is private, and what the module has imported from a library."""
    aliases = getattr(module, "__func_alias__", {})
    return {
        aliases.get(name, name): member
        for name, member in vars(module).items()
        if not name.startswith("_")
        and (inspect.isfunction(member) or isinstance(member, functools.partial))
        and getattr(member, "__module__", module.__name__).startswith(("salt.loaded.", "functools"))
    }


def virtual_names(module: types.ModuleType, file_name: str) -> list[str]:
    """Lists the names that a module loads under, which are none if it declines."""
    name: Any = getattr(module, "__virtual__", lambda: True)()
    name = name[0] if isinstance(name, tuple) else name
    if name is True:
        name = getattr(module, "__virtualname__", file_name)
    return [name, *getattr(module, "__virtual_aliases__", ())] if name else []


class Functions(Mapping):  # type: ignore[type-arg]
    """Is __salt__ or __utils__."""

    def __init__(self, job: Loader, folder: str) -> None:
        self.job, self.folder = job, folder

    def __getitem__(self, name: str) -> Function:
        # Most code that looks a function up also calls it, and pyobjects looks up some that it never calls.
        return lambda *args, **kwargs: self.job.call(self.folder, name, args, kwargs)

    def __contains__(self, name: Any) -> bool:
        return bool(self.job.find(self.folder, name) or ask("has", name)) or LINE.give_up(f"asks if {name} is loaded")

    def __getattr__(self, module: str) -> Any:
        if module.startswith("_"):
            raise AttributeError(module)
        return type(module, (), {"__getattr__": lambda _, function: self[f"{module}.{function}"]})()

    def value(self) -> Functions:
        return self

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        LINE.give_up("lists the functions that are loaded")

    def __len__(self) -> int:
        LINE.give_up("lists the functions that are loaded")


class Loader:
    """The modules of one job."""

    def __init__(self) -> None:
        self.modules: dict[str, types.ModuleType] = {}
        self.found: dict[tuple[str, str], dict[str, Function]] = {}
        self.dunders: dict[str, Any] = {
            "__grains__": View("grains"),
            "__pillar__": View("pillar"),
            "__opts__": View("opts"),
            "__salt__": Functions(self, "_modules"),
            "__utils__": Functions(self, "_utils"),
            "__context__": {},
            "__proxy__": {},
        }

    def run(self, code: types.CodeType, folder: str, name: str, **more: Any) -> types.ModuleType:
        module = self.modules[code.co_filename] = types.ModuleType(f"salt.loaded.ext.{folder[1:]}.{name}")
        vars(module).update(self.dunders, __file__=code.co_filename, **more)
        if folder == "_runners":
            vars(module)["__salt__"] = Functions(self, folder)
        if code.co_filename in guard.site_files:
            vars(module)["__builtins__"] = {**vars(builtins), "__import__": functools.partial(self._import, folder)}
        exec(code, vars(module))
        return module

    def of_site(self, folder: str, name: str) -> list[tuple[str, types.ModuleType]]:
        """Runs the site's files that may load under a name."""
        return [
            (own, self.modules.get(path) or self.run(compiled(path, text), folder, own))
            for own, path, text in ask("modules", folder, name)
        ]

    def of_library(self, folder: str, name: str) -> types.ModuleType | None:
        package = f"salt.{PACKAGES.get(folder)}"
        file = SALTS_OWN[folder].get(name) if folder in SALTS_OWN else name
        code = _library_code(f"{package}.{file}") if file and folder in PACKAGES else None
        if (folder, name) == ("_pillar", "tower"):
            code = _library_code("salt_tower.pillar.tower")
        return code and self.run(code, folder, name, __package__=package)

    def _import(self, folder: str, name: str, *rest: Any, **keywords: Any) -> Any:
        level = rest[3] if len(rest) > 3 else keywords.get("level", 0)
        if level:
            siblings = rest[2] if not name else [name]
            found = {own: module for wanted in siblings for own, module in self.of_site(folder, wanted)}
            if not all(wanted in found for wanted in siblings):
                LINE.give_up("imports a package of the tree")
            return found[name] if name else types.SimpleNamespace(**found)
        try:
            return guard.for_site(builtins.__import__(name, *rest, **keywords))
        except ModuleNotFoundError:
            # Salt puts _utils on the path.
            for own, module in self.of_site("_utils", name):
                if own == name:
                    return module
            raise

    def find(self, folder: str, name: str) -> Function | None:
        """Finds a function of the site's."""
        wanted, _, function = name.partition(".")
        if (folder, wanted) not in self.found:
            functions = self.found[folder, wanted] = {}
            for own, module in self.of_site(folder, wanted):
                names = virtual_names(module, own)
                if wanted in names:
                    if callable(vars(module).get("__init__")):
                        vars(module)["__init__"](self.dunders["__opts__"])
                    functions.update(functions_of(module))
                elif not names and wanted in (own, getattr(module, "__virtualname__", own)):
                    LINE.give_up("is in a module whose __virtual__ declines to load here")
        return self.found[folder, wanted].get(function)

    def find_anywhere(self, folder: str, name: str) -> Function | None:
        found = self.find(folder, name)
        module, _, function = name.partition(".")
        if folder == "_modules" and module in ONLY and function not in ONLY[module].split():
            return found
        library = None if found else self.of_library(folder, module)
        return functions_of(library).get(function) if library else found

    def call(self, folder: str, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        """Calls the site's function, or else saltern's, or else Salt's."""
        if (folder, name) == ("_runners", "salt.cmd"):
            return self.call("_modules", args[0], args[1:], kwargs)
        if (folder, name) == ("_modules", "saltutil.runner"):
            return self._runner(*args, **kwargs)
        function = self.find(folder, name)
        if not function and folder == "_modules":
            answer = ask("call", name, list(args), kwargs)
            if answer is not MISSING:
                return answer
        function = function or self.find_anywhere(folder, name)
        if not function:
            LINE.give_up(f"calls {name}")
        return function(*args, **kwargs)

    def _runner(self, name: str, arg: Any = None, kwarg: Any = None, **kwargs: Any) -> Any:
        if kwargs.pop("full_return", False) or not ask("on master"):
            LINE.give_up(f"calls the runner {name}")
        for own in ("saltenv", "jid"):
            kwargs.pop(own, None)
        return self.call("_runners", name, arg or (), {**kwargs, **(kwarg or {})})
