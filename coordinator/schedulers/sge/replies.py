"""Reads what Grid Engine's commands print. No I/O."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from coordinator.runs.records import BUSY, FREE, OFFLINE, Node
from coordinator.schedulers.commands import Reply, unreadable
from coordinator.schedulers.job_spec import Directive
from coordinator.schedulers.queues import FOR_EVER
from probes.text import clip

# The letters by which a queue is out of service on a host, as codes.toml names them. `a`, `A` and `S` pass.
_OUT = {"u": "unreachable", "E": "error", "d": "disabled", "D": "disabled", "s": "suspended"}
_OUT |= {"C": "suspended", "c": "misconfigured", "o": "misconfigured"}
NEVER = "no suitable queues"


class Instance(NamedTuple):
    """A queue on one host."""

    name: str  # QUEUE@HOST
    state: str
    slots: int = 1
    used: int = 0
    arch: str = ""
    types: str = "B"  # of job: batch, interactive, parallel
    message: str = ""
    resources: Mapping[str, str] = {}  # those of `qstat -F` that it has

    @property
    def queue(self) -> str:
        return self.name.partition("@")[0]

    @property
    def host(self) -> str:
        return self.name.partition("@")[2]

    @property
    def longest_run(self) -> int:
        found = re.fullmatch(r"(?:(\d+):)?(\d+):(\d+):(\d+)", self.resources.get("h_rt", ""))
        parts = zip(found.groups("0"), (86400, 3600, 60, 1), strict=True) if found else None
        return sum(int(part) * unit for part, unit in parts) if parts else FOR_EVER

    @property
    def outage(self) -> str:
        """Empty if it is in service."""
        word = next((word for letter, word in _OUT.items() if letter in self.state), "")
        if not word:
            return "" if self.slots else f"disabled: {self.name} has no slots"
        return f"{word}: {self.message or f'{self.name} is in state {self.state}'}"


class Listed(NamedTuple):
    name: str
    state: str
    host: str


def instances(reply: Reply) -> list[Instance]:
    return [
        Instance(
            each.findtext("name", ""),
            each.findtext("state", ""),
            int(each.findtext("slots_total") or 0),
            int(each.findtext("slots_used") or 0),
            each.findtext("arch", ""),
            each.findtext("qtype", "B"),
            each.findtext("message", ""),
            {resource.get("name", ""): resource.text or "" for resource in each.iter("resource")},
        )
        for each in _xml(reply).iter("Queue-List")
    ]


def jobs(reply: Reply) -> dict[str, Listed]:
    return {
        each.findtext("JB_job_number", ""): Listed(
            each.findtext("JB_name", ""),
            each.findtext("state", ""),
            each.findtext("queue_name", "").partition("@")[2],
        )
        for each in _xml(reply).iter("job_list")
    }


def _xml(reply: Reply) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(re.sub(r"[\x00-\x08\x0b-\x1f]", "", reply.out))
    except ElementTree.ParseError:
        raise unreadable("qstat", reply) from None
    if reply.status or root.tag != "job_info":
        raise unreadable("qstat", reply)
    return root


def nodes_of(every: Sequence[Instance], offered: Collection[str]) -> list[Node]:
    by_host = defaultdict(list)
    for instance in every:
        by_host[instance.host].append(instance)
    nodes = []
    for host, own in by_host.items():
        usable = [each for each in own if each.name in offered and {"B", "P"} & {*each.types}]
        working = [each for each in usable or own if not each.outage]
        is_free = any(each.used < each.slots and not each.state for each in working)
        nodes.append(
            Node(
                host,
                host,
                FREE if is_free else BUSY if working else OFFLINE,
                "" if working else clip("; ".join(each.outage for each in usable or own), 300),
                kind=" ".join(sorted(f"{each.queue}:{each.slots}:{each.arch}" for each in own)),
                # Set where only a parallel job can run.
                queue=usable[0].queue if usable and all("B" not in each.types for each in usable) else "",
                offered=bool(usable),
                loaded=any(each.used for each in own),
            )
        )
    return nodes


def forced(complexes: str, asked: Sequence[Directive]) -> list[str]:
    """From `qconf -sc`: what a job must ask for on the nodes that have it, and this one does not."""
    named = {"h_rt", *(each.option.removeprefix("-l ") for each in asked)}
    rows = (line.split() for line in complexes.splitlines())
    return [row[0] for row in rows if row[4:5] == ["FORCED"] and named.isdisjoint(row[:2])]


def settings(text: str) -> dict[str, str]:
    """Of `qconf -sq` and its kin, and a record of `qacct`."""
    return dict(re.findall(r"(?m)^(\w+) +(.*?) *$", re.sub(r"\\\n\s*", "", text)))


def records(text: str, key: str) -> dict[str, str]:
    """The records of `qstat -j` or `qacct -j` by the job's number. Of several, the last counts."""
    parts = re.split(r"(?m)^={20,}\n", text)
    return {found[1]: part for part in parts if (found := re.search(rf"(?m)^{key}:? +(\d+)", part))}


def error_reason(record: str) -> str:
    found = re.search(r"(?m)^error reason +\d+: +(?:[\d/]+ [\d:.]+ \[[\d:]+\]: )?(?:error: )?(.*)", record)
    return clip(found[1], 300) if found else ""


def objections(text: str, host: str = "") -> str:
    """From `scheduling info` or `-w v`, which also go through every host and queue that the job ruled out."""
    lines = [
        re.sub(r"^(?:Unable to run job: )?(?:Job \d+ )?", "", each.strip()) for each in text.splitlines()
    ]
    lines = [each for each in lines if not re.search(r"^$|hard queue list|^verification|^Exiting", each)]
    own = rf'[@"]{re.escape(host)}"' if host else ""
    lines = [each for each in lines if re.search(own, each) or not re.search(r'@\S+"|host "', each)]
    return clip("; ".join(list(dict.fromkeys(lines))[:3]), 400)


def unknown(verdict: str) -> set[str]:
    return {*re.findall(r"unknown resource \((\w+)\)", verdict)}


def ending(record: Mapping[str, str]) -> dict[str, str]:
    facts = {
        name: " ".join(record.get(name, "").split()) for name in ("failed", "exit_status", "ru_wallclock")
    }
    return {name: value for name, value in facts.items() if value and (name, value) != ("failed", "0")}
