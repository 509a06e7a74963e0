"""Packs the agent: whole as a zipapp, or for a job with only what its plan needs."""

import base64
import functools
import io
import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import agent
import probes
from probes import catalog

SHEBANG = b"#!/usr/bin/env python3\n"
LINE_WIDTH = 120

# Inside the zipapp both packages live under `dialback`, as pilots often have an `agent` module of their own.
_OWN_IMPORT = re.compile(r"^(\s*from )(agent|probes)\b(?=[\w.]* import )", re.MULTILINE)
_IMPORTED = re.compile(r"^\s*from dialback\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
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


def zipapp() -> bytes:
    sources = {name: _source(path) for name, path in _modules().values()}
    return SHEBANG + _archive(_ENTRY_POINTS | sources, zipfile.ZIP_DEFLATED)


def packed_with_plan(plan_json: str, probe_names: Iterable[str]) -> str:
    """A plan, and the code that runs these probes, as lines of base64.

    It is stripped, and compressed as a whole rather than file by file: Torque 6.1 takes no job script over
    64 KiB, and most schedulers store a copy for each job.
    """
    needed = _with_imports([*_JOB_ENTRY, *map(catalog.module_of, probe_names)])
    archive = _archive({"dialback/__init__.py": "", **needed, "plan.json": plan_json}, zipfile.ZIP_STORED)
    text = base64.b64encode(zlib.compress(archive, 9)).decode()
    return "\n".join(text[start : start + LINE_WIDTH] for start in range(0, len(text), LINE_WIDTH))


def _archive(files: Mapping[str, str], compression: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text, compression)  # undated, so always the same
    return buffer.getvalue()


def _with_imports(pending: list[str]) -> dict[str, str]:
    """These modules, their packages, and all that they import, even inside functions; stripped."""
    modules, files = _modules(), {}
    while pending:
        module = pending.pop()
        if module in modules:  # otherwise it is done already, or is a name inside a module
            name, path = modules.pop(module)
            files[name] = _stripped(_source(path))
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


@functools.cache
def _stripped(source: str) -> str:
    """Without comments and docstrings. Lines keep their numbers, by which a crash is reported."""
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        (first, column), (last, _) = token.start, token.end
        before = lines[first - 1][:column] if token.string else ""
        if token.type == tokenize.COMMENT:
            lines[first - 1] = before.rstrip()
        elif token.type == tokenize.STRING and token.string.startswith('"""') and not before.strip():
            lines[first - 1 : last] = [f'{before}""', *[""] * (last - first)]
    return "\n".join(lines)
