"""The description of a probe, which can be read without importing it."""

from typing import NamedTuple


class Probe(NamedTuple):
    """Its module, of the same name, has a record `Observation` and `observe(context) -> Observation`."""

    name: str
    does: str
    costs: str
    default: bool = True
    light: bool = False  # quick and harmless enough for a pilot or a health check
