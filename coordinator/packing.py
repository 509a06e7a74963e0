"""Packs the agent: whole as a zipapp, or for a job with only what its plan needs."""

import base64
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import deflate

import agent
import probes
from coordinator.stripping import stripped, without_unused_functions
from probes import catalog
from probes.network import ports
from probes.probe import ANYWHERE, LINUX

SHEBANG = b"#!/usr/bin/env python3\n"
LINE_WIDTH = 200

# Inside the zipapp both packages live under `dialback`, as pilots often have an `agent` module of their own.
_OWN_IMPORT = re.compile(r"^(\s*from )(agent|probes)\b(?=[\w.]* import )", re.MULTILINE)
_IMPORTED = re.compile(r"^\s*from dialback\.([\w.]+) import ?(\([^)]*\)|.*)", re.MULTILINE)
_MAIN = """import sys

if sys.version_info < (3, 6):
    sys.stderr.write("dialback: the agent needs Python 3.6 or later\\n")
    sys.exit(2)

from dialback.agent.cli import main

sys.exit(main())
"""
_ENTRY_POINTS = {
    "__main__.py": _MAIN,
    "dialback/__init__.py": "from dialback.agent.pilot.api import check, pick\n",
}
_JOB_ENTRY = ("agent.from_memory", "agent.job")
# Only the coordinator shows what a job found, so the job script does without these rules' 2 kB.
_LEFT_TO_COORDINATOR = {"dialback/probes/masking.py": "masked = str\n"}


def zipapp() -> bytes:
    sources = {name: _source(path) for name, path in _modules().values()}
    return SHEBANG + _archive(_ENTRY_POINTS | sources)


def packed_with_plan(plan_json: str, probe_names: Iterable[str], platform: str = LINUX) -> str:
    """A plan, and the code that runs these probes, as lines of base85, which has no quote or backslash.

    It is stripped, and compressed as a whole rather than file by file: Torque 6.1 takes no job script over
    64 KiB, and most schedulers store a copy for each job.
    """
    modules = [catalog.module_of(name) for name in probe_names if catalog.runs_on(name, platform)]
    modules += [module for module in _modules() if _platform_of(module) == platform]
    needed = _with_imports([*_JOB_ENTRY, *modules, *[ports.SEARCH] * (ports.__name__ in modules)], platform)
    code = without_unused_functions(needed | _LEFT_TO_COORDINATOR)
    files = {"dialback/__init__.py": "", **code, "plan.json": plan_json}
    joined = "\0".join(f"{name}\0{text}" for name, text in files.items())
    text = base64.b85encode(deflate.zlib_compress(joined.encode(), 12)).decode()  # 2 kB less than zlib's best
    # Indented, as a line that starts with # could pass for a scheduler's directive.
    return "\n".join(" " + text[start : start + LINE_WIDTH] for start in range(0, len(text), LINE_WIDTH))


def unpacked(text: str) -> dict[str, str]:
    """By name, the files that `packed_with_plan` packed."""
    parts = zlib.decompress(base64.b85decode("".join(text.split()))).decode().split("\0")
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _archive(files: Mapping[str, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)  # undated, so always the same
    return buffer.getvalue()


def _platform_of(module: str) -> str:
    """Empty for one that both need."""
    return next((each for each in ANYWHERE if module.startswith(f"probes.platform.{each.lower()}")), "")


def _with_imports(pending: list[str], platform: str) -> dict[str, str]:
    """These modules, their packages, and all that they import, even inside functions; stripped."""
    modules = {name: file for name, file in _modules().items() if _platform_of(name) in ("", platform)}
    files = {}
    while pending:
        module = pending.pop()
        if module in modules:  # otherwise it is done already, or is a name inside a module
            name, path = modules.pop(module)
            files[name] = stripped(_source(path))
            pending.append(module.rpartition(".")[0])
            for parent, names in _IMPORTED.findall(files[name]):
                pending += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return dict(sorted(files.items()))


def _modules() -> dict[str, tuple[str, Path]]:
    """By module: its name in the archive, and its file."""
    found = {}
    for package in (agent, probes):
        root = Path(package.__path__[0])
        for path in sorted(root.rglob("*.py")):
            name = path.relative_to(root.parent).as_posix()
            module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            found[module] = (f"dialback/{name}", path)
    return found


def _source(path: Path) -> str:
    return _OWN_IMPORT.sub(r"\1dialback.\2", path.read_text(encoding="utf-8"))
