"""HTCondor's job and slot ads, from `-long` or `-json` output."""

import json
import re
from collections.abc import Iterator

from agent.findings.finding import Evidence
from coordinator.explain.pages import Page
from coordinator.schedulers.condor.ads import Ad

_ATTRIBUTE = re.compile(r'\s{0,16}(?:(\w{1,100}) = (.+)|"(\w{1,100})": (.+))')
_ONE_LINE = re.compile(r'[\s\[,]{0,16}\{ ?"')
_STRING = r'"(?>(?:[^"\\]|\\.?)*)"?'  # even one that never ends is passed in one step
_JSON_TOKEN = re.compile(rf"[{{}}]|(?P<name>{_STRING})(?: ?: ?(?P<value>{_STRING}|[\w.+-]+|\[))?")
_PLACED = {
    *("requirements", "start", "numjobstarts", "state", "holdreason", "holdreasoncode", "deferraltime"),
    *("concurrencylimits", "lastrejmatchreason", "lastremotehost"),
}


def is_slot(ad: Ad) -> bool:
    return ad.text("mytype") in ("Machine", "Slot") or {"machine", "cpus", "memory"} <= ad.attributes.keys()


def _is_job(ad: Ad) -> bool:
    return ad.text("mytype") == "Job" or bool(
        {"jobstatus", "clusterid", "requestmemory"} & ad.attributes.keys()
    )


def read(page: Page) -> Iterator[Ad]:
    if not page.mentions("mytype", "jobstatus", "clusterid", "requestmemory", "machine = "):
        return
    attributes: dict[str, str] = {}
    places: dict[str, Evidence] = {}
    for index, line in _attribute_lines(page):
        match = _ATTRIBUTE.fullmatch(line)
        name = (match[1] or match[3]).lower() if match else ""
        if name in attributes or line.strip() in ("", "}", "},"):
            if is_slot(ad := Ad(attributes, places)) or _is_job(ad):
                yield ad
            attributes, places = {}, {}
        if match:
            attributes[name] = match[2].strip() if match[1] else _from_json(match[4])
            if name in _PLACED:
                places[name] = page.quote(index, line)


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
