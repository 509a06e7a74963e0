"""What a worker that was started from here would inherit. No variable's value is recorded."""

import os
import sys
from typing import Dict, NamedTuple, Sequence

from probes.platform import native

_COERCED_LOCALES = (b"C.UTF-8", b"C.utf8", b"UTF-8")


class Observation(NamedTuple):
    root: bool
    missing: Sequence[str] = ()  # names of variables
    changed: Sequence[str] = ()
    checked: Sequence[str] = ()
    partial: bool = False  # the result is of `pick` or `exec`, which test less than `check`


def inspect(wanted: Sequence[str], partial: bool) -> Observation:
    """Each of `wanted` is NAME or NAME=VALUE."""
    inherited = environment() if os.supports_bytes_environ else None
    missing, changed = [], []
    for name, equals, value in (word.partition("=") for word in wanted):
        found = native.variable(name) if inherited is None else inherited.get(os.fsencode(name))
        if found is None:
            missing.append(name)
        elif equals and found != os.fsencode(value):
            changed.append(name)
    return Observation(
        native.is_root(), missing, changed, [word.partition("=")[0] for word in wanted], partial
    )


def environment() -> Dict[bytes, bytes]:
    """This process's, without the LC_CTYPE that Python gives itself when it starts in the C locale."""
    variables = dict(os.environb)
    if variables.get(b"LC_CTYPE") not in _COERCED_LOCALES:
        return variables
    try:
        with open("/proc/self/environ", "rb") as file:
            at_start = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    except OSError:
        if not getattr(sys.flags, "utf8_mode", 0):  # which the C locale also turns on
            return variables
        at_start = []
    del variables[b"LC_CTYPE"]
    variables.update((name, value) for name, _, value in at_start if name == b"LC_CTYPE")
    return variables
