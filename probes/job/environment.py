"""The environment as a child of the job sees it. Only harmless values leave the node."""

import hashlib
import hmac
import os
import sys
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from probes.context import Context
from probes.job.versions import Versions, versions
from probes.platform import native
from probes.probe import WINDOWS, python_for
from probes.text import clip

HARMLESS = ("HOME", "LANG", "LD_LIBRARY_PATH", "PATH", "SHELL", "TMPDIR", "XDG_RUNTIME_DIR")

# OpenPBS copies backslashes into everyone's `qstat -F json` as they are, so ours makes a valid escape there.
CANARIES = {
    "comma": "a,b",
    "space": "a b",
    "backslash": "a\\b",
    "newline": "a\nb",
    "unicode": "a\u00e9b",
    "empty": "",
    "quotes": 'a"b"c',  # last, so that a scheduler that misparses it damages no other
}

SAME = "same"
CHANGED = "changed"
PRESENT = "present"  # and there was nothing to compare it with
UNEXPORTED = "unexported"
DROPPED = "dropped"  # by the wrap command
MISSING = "missing"


class Wanted(NamedTuple):
    name: str
    digest: str = ""  # of the value that it should have; empty if any will do
    typed: Optional[str] = None  # that value, if the user typed it, so that it may be shown
    route: str = ""  # the way of passing it, such as "-v"; empty if it is not sent
    named: bool = True  # by --env; otherwise the prelude assigns it and never uses it
    line: str = ""  # the prelude's assignment, where it can hold no secret


class Settings(NamedTuple):
    canaries: Sequence[str] = ()  # the names of those that were sent
    wanted: Sequence[Wanted] = ()
    login_paths: Mapping[str, Sequence[str]] = {}  # by inherited variable: digests of its paths that exist
    prelude: bool = False
    wrap: bool = False
    imports: Sequence[str] = ()
    python: str = ""
    login_versions: Optional[Versions] = None


class Observation(NamedTuple):
    spoiled: Mapping[str, Optional[str]]  # the canaries that did not arrive whole; None for one that is lost
    states: Mapping[str, str]  # of the wanted variables
    shown: Mapping[str, str]
    absent_paths: Mapping[str, Sequence[str]] = {}  # by variable; a path that may not be shown is empty
    prelude: str = ""  # how it ended: "end STATUS" or "exit STATUS"
    fallback: str = ""  # why the agent was started again without the prelude and the wrap
    versions: Optional[Versions] = None
    failure: Optional[int] = None  # the prelude's highest unguarded status, if its shell can tell
    failed_lines: Sequence[str] = ()  # of the prelude, each as "STATUS NUMBER TEXT"; masked and unexpanded
    wrap: str = ""  # the command, masked, if the agent was started again


def canary_name(route: str, canary: str) -> str:
    tag = {"-v": "LIST", "-V": "ALL", "--export": "OPTION"}.get(route, route.replace(" -", "_"))
    return f"DIALBACK_{tag}_{canary}".upper()


def digest(key: str, value: bytes) -> str:
    """Keyed, so that a run folder without private/ does not let anyone guess at a value."""
    return hmac.new(key.encode(), value, hashlib.sha256).hexdigest()[:24]


def observe(context: Context) -> Observation:
    settings = context.plan.settings_of(Settings)
    key = context.plan.token
    showable = {*HARMLESS, *(wanted.name for wanted in settings.wanted if wanted.typed is not None)}
    values = {name: _value(name) for name in showable}
    compares = bool(settings.imports or settings.prelude) and "fallback" not in context.arguments
    python = python_for(native.NAME, settings.python) or (sys.executable if native.NAME == WINDOWS else "")
    failure = context.arguments.get("failure", "")
    return Observation(
        spoiled=_damaged(settings.canaries),
        states={wanted.name: _state(wanted, key, context.arguments) for wanted in settings.wanted},
        shown={name: clip(value, 500) for name, value in sorted(values.items()) if value is not None},
        absent_paths=_absent_paths(settings.login_paths, key, sorted(showable)),
        prelude=context.arguments.get("prelude", ""),
        fallback=context.arguments.get("fallback", ""),
        versions=versions(python, settings.imports, context.remaining() - 1) if compares else None,
        failure=int(failure) if failure.isdecimal() else None,
        failed_lines=[line.split(" ", 2)[-1] for line in context.arguments.get("failed", "").splitlines()],
        wrap=context.arguments.get("wrap", ""),
    )


def _value(name: str) -> Optional[str]:
    """From the bytes, as the job may have no locale."""
    raw = native.variable(name)
    return None if raw is None else raw.decode("utf-8", "backslashreplace")


def _damaged(names: Sequence[str]) -> Dict[str, Optional[str]]:
    sent = {name: CANARIES[name.rpartition("_")[2].lower()] for name in names}
    arrived = {name: _value(name) for name in sent}
    # Cut short, because a scheduler that mistakes where a value ends may have run on into another.
    return {
        name: value and value[: len(sent[name]) + 4] for name, value in arrived.items() if value != sent[name]
    }


def _state(wanted: Wanted, key: str, arguments: Mapping[str, str]) -> str:
    value = native.variable(wanted.name)
    if value is None:
        if wanted.name in arguments.get("exported", "").split():
            return DROPPED
        return UNEXPORTED if wanted.name in arguments.get("assigned", "").split() else MISSING
    if not wanted.digest:
        return PRESENT
    return SAME if digest(key, value) == wanted.digest else CHANGED


def _absent_paths(
    login_paths: Mapping[str, Sequence[str]], key: str, showable: Sequence[str]
) -> Dict[str, List[str]]:
    absent: Dict[str, List[str]] = {}
    for name, digests in login_paths.items():
        for path in (native.variable(name) or b"").split(os.pathsep.encode()):
            if digest(key, path) in digests and not os.path.exists(path):
                absent.setdefault(name, []).append(os.fsdecode(path) if name in showable else "")
    return absent
