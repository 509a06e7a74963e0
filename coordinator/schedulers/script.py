"""Renders job scripts. Every value reaches the shell through the one filter `sh`."""

import functools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import jinja2


class Payload(NamedTuple):
    """What every job script of a run carries, whatever its scheduler."""

    run: str
    packed_agent: str
    python: str


def render(template: str, payload: Payload, **values: object) -> str:
    return _environment().get_template(template).render(payload=payload, **values)


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["sh"] = lambda value: shlex.quote(str(value))
    return environment
