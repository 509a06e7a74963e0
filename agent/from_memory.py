"""Starts the agent from files held in memory, as a node may have nothing writable.

The job script executes this file's text, and then calls `start` with the files, by name.
"""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Mapping, Optional


class _MemoryImporter:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._sources = files

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        stem = name.replace(".", "/")
        loader: Any = self
        for origin, is_package in ((stem + "/__init__.py", True), (stem + ".py", False)):
            if origin in self._sources:
                return ModuleSpec(name, loader, origin=origin, is_package=is_package)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        origin = getattr(module.__spec__, "origin", "")
        exec(compile(self._sources[origin], origin, "exec"), module.__dict__)


def start(files: Mapping[str, str]) -> None:
    sys.meta_path.insert(0, _MemoryImporter(files))
    status = import_module("dialback.agent.job").main(files["plan.json"].encode(), sys.argv[1:])
    os._exit(status)  # without waiting for a probe that hangs
