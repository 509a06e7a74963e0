"""How each scheduler's text looks, and how a job asks it for more: its folder's wording.toml."""

from functools import cache
from pathlib import Path

import msgspec


class Wording(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    marks: str  # a regular expression that tells that a text is this scheduler's
    rank: int = 0  # where a text has the marks of several, the lowest counts
    tested: bool = True  # `coordinator run` can submit to it
    memory: str = ""  # these three are directives
    time: str = ""
    shell: str = ""
    # Regular expressions with one group, the job's id.
    job_lines: tuple[str, ...] = ()  # anywhere in a line that is about the job
    job_headings: tuple[str, ...] = ()  # starts a line, and holds for those under it; no group, no job


@cache
def wordings() -> list[Wording]:
    here = Path(__file__).parent
    own = sorted(here.parent.glob("schedulers/*/wording.toml"))
    others = msgspec.toml.decode((here / "schedulers.toml").read_bytes(), type=dict[str, list[Wording]])
    every = [msgspec.toml.decode(path.read_bytes(), type=Wording) for path in own]
    every += [msgspec.structs.replace(each, tested=False) for each in others["scheduler"]]
    return sorted(every, key=lambda each: each.rank)
