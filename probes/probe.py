"""The description of a probe, which can be read without importing it."""

from typing import NamedTuple, Sequence


class Probe(NamedTuple):
    """Its module, of the same name, has a record `Observation` and `observe(context) -> Observation`."""

    name: str
    does: str
    costs: str
    default: bool = True
    light: bool = False  # quick and harmless enough for a pilot or a health check
    routes: Sequence[str] = ()  # the collector offers these only to a run that has the probe
