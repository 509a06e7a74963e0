"""HTCondor's job and slot ads, from `-long` or `-json` output."""

import json
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from agent.findings.finding import Evidence
from coordinator.explain.context import job_id
from coordinator.explain.pages import Page

_ATTRIBUTE = re.compile(r'\s{0,16}(?:(\w{1,100}) = (.+)|"(\w{1,100})": (.+))')
_ONE_LINE = re.compile(r'[\s\[,]{0,16}\{ ?"')
_STRING = r'"(?>(?:[^"\\]|\\.?)*)"?'  # even one that never ends is passed in one step
_JSON_TOKEN = re.compile(rf"[{{}}]|(?P<name>{_STRING})(?: ?: ?(?P<value>{_STRING}|[\w.+-]+|\[))?")
_PLACED = ("requirements", "start", "numjobstarts", "state")


class Ad(NamedTuple):
    """Attributes by lower-case name, each as the text of a ClassAd expression."""

    attributes: dict[str, str]
    places: dict[str, Evidence]  # of the few attributes that findings quote
    from_submit_file: bool = False

    def compact(self) -> "Ad":
        """For keeping thousands: slots repeat each other's names and most of their values."""
        return self._replace(attributes={sys.intern(k): sys.intern(v) for k, v in self.attributes.items()})

    def text(self, name: str) -> str:
        return self.attributes.get(name, "").strip('"')

    def number(self, name: str) -> int | None:
        value = self.text(name)
        return int(value) if re.fullmatch(r"[0-9]{1,18}", value) else None

    def flag(self, name: str) -> bool:
        return self.text(name).lower() == "true"

    @property
    def job(self) -> str:
        return job_id(f"{self.text('clusterid')}.{self.text('procid')}")

    @property
    def is_slot(self) -> bool:
        return (
            self.text("mytype") in ("Machine", "Slot")
            or {"machine", "cpus", "memory"} <= self.attributes.keys()
        )

    @property
    def is_job(self) -> bool:
        return self.text("mytype") == "Job" or bool(
            {"jobstatus", "clusterid", "requestmemory"} & self.attributes.keys()
        )


def read(page: Page) -> Iterator[Ad]:
    if not page.mentions("mytype", "jobstatus", "clusterid", "requestmemory", "machine = "):
        return
    ad = Ad({}, {})
    for index, line in _attribute_lines(page):
        match = _ATTRIBUTE.fullmatch(line)
        name = (match[1] or match[3]).lower() if match else ""
        if name in ad.attributes or line.strip() in ("", "}", "},"):
            if ad.is_job or ad.is_slot:
                yield ad
            ad = Ad({}, {})
        if match:
            ad.attributes[name] = match[2].strip() if match[1] else _from_json(match[4])
            if name in _PLACED:
                ad.places[name] = page.quote(index, line)


def _attribute_lines(page: Page) -> Iterator[tuple[int, str]]:
    """The page's lines, with JSON that is all on one line laid out as `-json` does it."""
    for index, line in enumerate([*page.lines, ""]):
        if not _ONE_LINE.match(line):
            yield index, line
            continue
        depth = 0
        for token in _JSON_TOKEN.finditer(line):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if token["value"] and depth == 1:
                yield index, f"{token['name']}: {token['value']}"
            elif token[0] == "}" and depth == 0:
                yield index, ""


def _from_json(value: str) -> str:
    value = value.rstrip().removesuffix(",")
    if value == "null" or value in ("[", "{"):  # a list or ad over several lines
        return "undefined"
    if not value.startswith(('"\\/Expr(', '"/Expr(')):
        return value
    try:
        return str(json.loads(value)).removeprefix("/Expr(").removesuffix(")/")
    except ValueError:
        return "error"
