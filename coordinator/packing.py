"""Packs the agent into one zipapp."""

import base64
import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import agent
import probes

SHEBANG = b"#!/usr/bin/env python3\n"
LINE_WIDTH = 120

# Inside the zipapp both packages live under `dialback`, as pilots often have an `agent` module of their own.
_OWN_IMPORT = re.compile(r"^(\s*from )(agent|probes)\b(?=[\w.]* import )", re.MULTILINE)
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


def zipapp() -> bytes:
    return SHEBANG + _archive({})


def packed_with_plan(plan_json: str) -> str:
    """The zipapp and a plan, as lines of base64 for a job script."""
    text = base64.b64encode(_archive({"plan.json": plan_json})).decode()
    return "\n".join(text[start : start + LINE_WIDTH] for start in range(0, len(text), LINE_WIDTH))


def _archive(extra: Mapping[str, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in (*_ENTRY_POINTS.items(), *_sources(), *extra.items()):
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)  # undated, so always the same
    return buffer.getvalue()


def _sources() -> Iterator[tuple[str, str]]:
    for package in (agent, probes):
        root = Path(package.__path__[0])
        for path in sorted(root.rglob("*.py")):
            source = _OWN_IMPORT.sub(r"\1dialback.\2", path.read_text(encoding="utf-8"))
            yield f"dialback/{path.relative_to(root.parent).as_posix()}", source
