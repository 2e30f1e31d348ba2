"""Is given to Python with -c. It reads the worker's modules from standard input, so that nothing has to be on disk."""

from __future__ import annotations

import importlib
import json
import os
import sys
import types

reader = os.fdopen(os.dup(0), "rb")
settings = json.loads(reader.readline())
sys.path[:] = settings["path"]
for name, text in settings["modules"]:
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(text, name, "exec"), vars(module))
importlib.import_module("saltern_worker.main").serve(reader, settings)
