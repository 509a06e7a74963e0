"""The tool that printed the text, and which of its settings a fix means."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

import msgspec

from agent.findings.explains import is_among
from coordinator.explain.clues import Clue


class Tool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    marks: str
    settings: dict[str, str]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    subjects: dict[str, str]
    tool: list[Tool]


@cache
def _file() -> _File:
    return msgspec.toml.decode(Path(__file__).with_name("tools.toml").read_bytes(), type=_File)


def tools_in(text: str) -> set[str]:
    return {tool.name for tool in _file().tool if re.search(tool.marks, text)}


def setting_for(clue: Clue, seen: Collection[str]) -> str:
    """A sentence, or nothing. Tools run inside each other, so the one that printed the clue comes first."""
    subjects = [each for each in clue.about if each in _file().subjects] or [
        subject for subject, codes in _file().subjects.items() if is_among(clue.cause, codes)
    ]
    printed_it = tools_in(" ".join(item.text for item in clue.evidence))
    for tool in sorted(_file().tool, key=lambda tool: tool.name not in printed_it):
        settings = [tool.settings[subject] for subject in subjects if subject in tool.settings]
        if settings and tool.name in seen:
            return f"In {tool.name}, {', or '.join(settings)}."
    return ""
