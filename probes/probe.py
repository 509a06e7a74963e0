"""The description of a probe, which can be read without importing it."""

from typing import NamedTuple, Sequence

NOT_ASKED = "not asked for"
NOT_IN_USE = "not in use here"
LINUX, WINDOWS = "Linux", "Windows"
ANYWHERE = (LINUX, WINDOWS)


class Probe(NamedTuple):
    """Its module, of the same name, has a record `Observation` and `observe(context) -> Observation`.

    If the probe may be unable to check anything, the record's `skipped` says why.
    """

    name: str
    does: str
    costs: str
    default: bool = True
    light: bool = False  # quick and harmless enough for a pilot or a health check
    option: str = ""  # that selects it, if --probes alone does not
    routes: Sequence[str] = ()  # the collector offers these only to a run that has the probe
    platforms: Sequence[str] = (LINUX,)  # on any other it is skipped


def python_for(platform: str, path: str) -> str:
    """--python, if it is a path of this platform. In a mixed pool the other nodes look for their own."""
    return path if (path[1:2] == ":" or path.startswith("\\\\")) == (platform == WINDOWS) else ""
