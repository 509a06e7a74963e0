"""Renders job scripts. Every value reaches the shell through the filter `sh`."""

import functools
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from coordinator.schedulers.job_spec import JobSpec
from coordinator.schedulers.prelude_commands import command_lines, shown
from probes.probe import LINUX, python_for

if TYPE_CHECKING:
    import jinja2


class Payload(NamedTuple):
    """What every job script of a run carries, whatever its scheduler."""

    run: str
    packed_agent: str
    spec: JobSpec
    packed_for_windows: Callable[[], str] = str  # packing takes a while, and few pools need it


def render(template: str, payload: Payload, **values: object) -> str:
    spec = payload.spec._replace(python=python_for(LINUX, payload.spec.python))
    return _environment().get_template(template).render(payload=payload, spec=spec, **values)


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    here = Path(__file__).parent
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([here / "templates", here]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["sh"] = lambda value: shlex.quote(str(value))
    environment.filters["sh_ascii"] = _ascii_word
    environment.filters.update(command_lines=command_lines, shown=shown, python=ascii)
    return environment


def _ascii_word(value: str) -> str:
    """For values of ours: Torque refuses a script that does not start as plain ASCII."""
    if value.isascii() or value.endswith("\n"):
        return shlex.quote(value)
    octal = "".join(f"\\{byte:03o}" for byte in os.fsencode(value))
    return f"\"$(printf '{octal}')\""
