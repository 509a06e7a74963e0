"""The hosts and queues of an LSF cluster, from bhosts, lshosts, bqueues and bmgroup."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from coordinator.runs.records import BUSY, FREE, OFFLINE, Node
from coordinator.schedulers.job_spec import NODES, WALLTIME
from coordinator.schedulers.lsf.replies import CODES
from coordinator.schedulers.queues import CPUS, MEMORY, Limit, Queue, mebibytes

SCALED_TIME = "scaled time"  # a RUNLIMIT "of" some host, which LSF scales by the speeds of CPUs
_VALUES = {
    "RUNLIMIT": r"([\d.]+) min( of \S+)?",
    "MEMLIMIT": r"([\d.]+ [KMGT])",
    "(?:PROC|TASK)LIMIT": r"(\d+(?: \d+){0,2})(?![\d.]| [KMGTm])",
    "HOSTLIMIT_PER_JOB": r"(\d+)",
}


class Host(NamedTuple):
    status: str
    slots: int | None  # None if they are not limited
    used: int


def hosts_of(bhosts: str) -> dict[str, Host]:
    rows = re.findall(r"(?m)^(\S+) +([a-z]\w+) +\S+ +(\d+|-) +(\d+) ", bhosts)
    return {
        name: Host(status, None if slots == "-" else int(slots), int(used))
        for name, status, slots, used in rows
        if name != "lost_and_found"
    }


def hardware_of(lshosts: str) -> dict[str, tuple[str, int | None]]:
    """By host: its type, model and resources; and its memory in MiB."""
    rows = re.findall(r"(?m)^(\S+) +(\S+) +(\S+) +[\d.]+ +\S+ +(\S+) +\S+ +\w+ +\((.*)\)", lshosts)
    return {row[0]: (f"{row[1]} {row[2]} {row[4]}".strip(), mebibytes(row[3], "m")) for row in rows}


def nodes_of(hosts: Mapping[str, Host], lshosts: str, queues: Sequence[Queue], is_named: bool) -> list[Node]:
    """A host outside the default queues gets another, unless the user named one."""
    hardware, nodes = hardware_of(lshosts), []
    chosen = [queue for queue in queues if queue.is_chosen]
    others = [] if is_named else [queue for queue in queues if not queue.barred and not queue.stopped]
    for name, host in hosts.items():
        state = OFFLINE if CODES.node_state(host.status) else FREE if host.status.startswith("ok") else BUSY
        # With no such queue, bsub should get to say so.
        offered = not chosen or any(name in queue.hosts for queue in chosen)
        nodes.append(
            Node(
                name,
                name,
                OFFLINE if host.slots == 0 else state,
                words=host.status + ": it has no job slots" * (host.slots == 0),
                kind=f"{host.slots} slots {hardware.get(name, ('',))[0]}".strip(),
                queue="" if offered else next((queue.name for queue in others if name in queue.hosts), ""),
                offered=offered and host.slots != 0,
                loaded=host.used > 0,
                asleep=host.status == "ok_Powered",
            )
        )
    return nodes


def blocks(bqueues: str) -> dict[str, str]:
    found = re.split(r"(?m)^QUEUE: (\S+)", bqueues)
    return dict(zip(found[1::2], found[2::2], strict=True))


def queues_of(
    listed: Mapping[str, str],
    mine: Collection[str],
    named: Collection[str],
    bmgroup: str,
    hosts: Collection[str],
) -> list[Queue]:
    """`mine` are those that take this user's jobs, and `named` those that replace the defaults."""
    groups, queues = groups_of(bmgroup), []
    for name, text in listed.items():
        status = re.search(r"\b(Open|Closed):(\w+) +(\S+) +(\S+)", text)
        is_default = re.search(r"This is (?:the default queue|one of the default queues)", text)
        bars = [
            f"STATUS {status[1]}:{status[2]}" if status and status[1] == "Closed" else "",
            "" if name in mine else f"USERS: {setting(text, 'USERS')}",
            "the policy ONLY_INTERACTIVE" * ("ONLY_INTERACTIVE" in setting(text, "SCHEDULING POLICIES")),
        ]
        # A job that alone is over one of these never runs.
        slots = zip(("MAX", "JL/U"), status.groups()[2:] if status else (), strict=False)
        limits = [(CPUS, int(most), f"{label} {most}", False) for label, most in slots if most.isdecimal()]
        queues.append(
            Queue(
                name,
                f"queue {name}",
                [
                    Limit(what, n, f"queue {name}", said, least)
                    for what, n, said, least in (*_limits(text), *limits)
                ],
                barred=next(filter(None, bars), ""),
                stopped=f"STATUS {status[1]}:{status[2]}" if status and status[2] != "Active" else "",
                is_chosen=name in named if named else bool(is_default),
                hosts=members(setting(text, "HOSTS").split() or ["all"], groups, hosts),
            )
        )
    return queues


def groups_of(bmgroup: str) -> dict[str, list[str]]:
    return {words[0]: words[1:] for words in map(str.split, bmgroup.splitlines()) if words}


def setting(block: str, name: str) -> str:
    found = re.search(rf"(?m)^{name}:(.*(?:\n +\S.*)*)", block)
    return " ".join(found[1].split()) if found else ""


def members(words: Sequence[str], groups: Mapping[str, Sequence[str]], hosts: Collection[str]) -> set[str]:
    """The hosts of a list such as `rack1/ n7+2 others ~n3`. The groups have been expanded already."""
    kept: set[str] = set()
    dropped: set[str] = set()
    for word in words:
        name = re.sub(r"^~|/?!?(?:\+\d*)?/?$", "", word)
        if name in ("all", "others"):
            found = set(hosts)
        else:
            found = members(groups[name], {}, hosts) if name in groups else {name}
        (dropped if word.startswith("~") else kept).update(found)
    return kept - dropped


def _limits(block: str) -> Iterator[tuple[str, int, str, bool]]:
    """Each value stands under its name. Defaults come first, under a heading of their own."""
    text = block.partition("SCHEDULING PARAMETERS")[0]
    text = text.partition("MAXIMUM LIMITS:")[2] if "DEFAULT LIMITS:" in text else text
    for names, values in re.findall(r"(?m)^( +[A-Z_ ]*LIMIT[A-Z_ ]*)\n(.*)", text):
        for label, pattern in _VALUES.items():
            at = re.search(rf"\b{label}\b", names)
            # A long value begins a little to the left of its name.
            start = at and values.rfind(" ", 0, at.start() + 1) + 1
            found = at and re.match(rf" *{pattern}", values[start:])
            if not at or not found:
                continue
            said, numbers = f"{at[0]} {found[0].strip()}", found[1].split()
            if label == "RUNLIMIT":
                yield SCALED_TIME if found[2] else WALLTIME, int(float(found[1]) * 60), said, False
            elif label == "MEMLIMIT":
                yield MEMORY, mebibytes("".join(numbers), "") or 0, said, False
            else:  # the most; or the least, perhaps a default, and the most
                yield NODES if "HOST" in label else CPUS, int(numbers[-1]), said, False
                yield from [(CPUS, int(numbers[0]), said, True)] * (len(numbers) > 1)
