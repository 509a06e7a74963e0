"""Parses qstat, pbsnodes and tracejob.

Always their text: `qstat -F json` can be invalid with exit 0, and Torque has no JSON at all.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from coordinator.runs.events import ENDED, EXITING, QUEUED
from coordinator.runs.records import BUSY, FREE, OFFLINE, Node
from coordinator.schedulers.base import JobState
from coordinator.schedulers.codes import codes_of
from probes.text import clip

Attributes = Mapping[str, str]

CODES = codes_of("pbs")  # states are the same on Torque

_ATTRIBUTE = re.compile(r" {4,5}([\w.]+) = ?(.*)")
_FACTS = ("job_state", "comment", "exit_status", "stageout_status", "run_count", "hold_types", "sched_hint")
_FINAL_FACTS = ("resources_used.walltime", "resources_used.mem", "resource_list.mem")
_OVER = ("91", "92", "93")  # substates of a job that was moved to another server, and has ended there
_OWN_TO_A_NODE = {"host", "vnode", "mem", "vmem", "hpmem"}
MOST_VALUES_OF_A_KIND = 12  # a resource with more values, such as a switch, tells places apart and not kinds


def blocks(text: str, heading: str = "") -> dict[str, dict[str, str]]:
    """The attributes under each heading, with their names in lower case."""
    found: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for line in text.replace("\n\t", "").split("\n"):
        if attribute := _ATTRIBUTE.fullmatch(line):
            current.setdefault(attribute[1].lower(), attribute[2].strip())
        elif line.startswith(heading) and line[:1].strip():
            current = found.setdefault(line.removeprefix(heading).strip(), {})
    return found


def number(identifier: str) -> str:
    """Commands disagree about the server's name after it."""
    return identifier.partition(".")[0]


def listed(text: str) -> list[str]:
    """The ids that begin its lines. Arrays are left out, as no run has one."""
    return re.findall(r"(?m)^\d+(?:\.[\w.*-]+|$)", text)


def job_states(text: str) -> dict[str, JobState]:
    states = {}
    for identifier, attributes in blocks(text, "Job Id:").items():
        if "job_state" in attributes:
            phase = CODES.phase(attributes["job_state"], QUEUED)
            if attributes["job_state"] == "M" and attributes.get("substate") in _OVER:
                phase = ENDED
            names = _FACTS + _FINAL_FACTS if phase in (EXITING, ENDED) else _FACTS
            facts = {name: clip(attributes[name], 600) for name in names if name in attributes}
            if "start_count" in attributes:  # Torque's name for it
                facts["run_count"] = attributes["start_count"]
            states[number(identifier)] = JobState(
                phase, attributes.get("exec_host", "").partition("/")[0], facts
            )
    return states


def moved(text: str) -> list[str]:
    """The jobs that another server now has, each as ID@SERVER."""
    return [
        f"{identifier}@{job['queue'].partition('@')[2]}"
        for identifier, job in blocks(text, "Job Id:").items()
        if job.get("job_state") == "M" and job.get("substate") not in _OVER and "@" in job.get("queue", "")
    ]


def gone(errors: str) -> set[str]:
    """The jobs that qstat says have left the queue."""
    pattern = r"Unknown Job Id(?: Error)? (\d+)|(\d+)\S* Job has finished"
    return {unknown or finished for unknown, finished in re.findall(pattern, errors)}


def traced(text: str) -> dict[str, str]:
    facts = {}
    if statuses := re.findall(r"Exit_status=(-?\d+)", text):
        facts["exit_status"] = statuses[-1]
    if "Post job file processing error" in text:
        facts["stageout_status"] = "0"
    telling = [
        line for line in text.splitlines() if re.search(r"error|unable|delete|reject|abort", line, re.I)
    ]
    if telling:
        facts["tracejob"] = clip(" ".join(telling[-1].split()[3:]), 400)
    return facts


def hosts_of(listing: str) -> dict[str, dict[str, Attributes]]:
    """Each host's vnodes, by name."""
    hosts: dict[str, dict[str, Attributes]] = defaultdict(dict)
    for name, vnode in blocks(listing).items():
        if "state" in vnode:
            hosts[vnode.get("resources_available.host", name)][name] = vnode
    return hosts


def nodes_of(listing: str, queue_name: str, queue: Attributes, default_queue: bool) -> list[Node]:
    hosts = hosts_of(listing)
    every = [vnode for vnodes in hosts.values() for vnode in vnodes.values()]
    telling = _resources_that_tell_kinds(every)
    has_own_nodes = any(vnode.get("queue") == queue_name for vnode in every)
    moms = [next(iter(vnodes.values())).get("mom", "") for vnodes in hosts.values()]
    own_moms = len(set(moms)) == len(moms)  # on a Cray one MoM serves many nodes, and is an alias of none
    nodes = []
    for (host, vnodes), mom in zip(hosts.items(), moms, strict=True):
        largest = max(vnodes.values(), key=_cpus)
        tied_to = largest.get("queue", "")
        routed = queue.get("queue_type", "").lower().startswith("route")
        in_queue = routed or (tied_to == queue_name if has_own_nodes else not tied_to)
        nodes.append(
            Node(
                host,
                host,
                _state(list(vnodes.values())),
                words="; ".join(
                    filter(None, (largest["state"], largest.get("comment"), largest.get("note")))
                ),
                kind=" ".join(
                    f"{name.rpartition('.')[2]}={largest[name]}" for name in telling if name in largest
                ),
                queue=tied_to if default_queue and not in_queue else "",
                offered=in_queue and _meets(largest, queue),
                loaded=any(vnode.get("jobs") for vnode in vnodes.values()),
                aliases=sorted({*vnodes, *([mom] if own_moms else [])} - {host, ""}),
            )
        )
    return nodes


def _cpus(vnode: Attributes, kind: str = "available") -> int:
    value = vnode.get(f"resources_{kind}.ncpus") or (vnode.get("np", "") if kind == "available" else "")
    return int(value) if value.isdigit() else 0


def _state(vnodes: Sequence[Attributes]) -> str:
    working = [vnode for vnode in vnodes if _cpus(vnode)] or vnodes
    if all(CODES.node_state(vnode["state"]) for vnode in working):
        return OFFLINE
    has_room = any(v["state"] == "free" and _cpus(v, "assigned") < max(1, _cpus(v)) for v in working)
    return FREE if has_room else BUSY


def _resources_that_tell_kinds(vnodes: Sequence[Attributes]) -> list[str]:
    values = defaultdict(set)
    for vnode in vnodes:
        for name, value in vnode.items():
            resource = name.removeprefix("resources_available.")
            if (resource != name and resource not in _OWN_TO_A_NODE) or name in ("np", "properties", "gpus"):
                values[name].add(value)
    return sorted(name for name, seen in values.items() if len(seen) <= MOST_VALUES_OF_A_KIND)


def _meets(vnode: Attributes, queue: Attributes) -> bool:
    """Sites tie queues to nodes through a resource in `default_chunk` (Torque: a property in `neednodes`)."""
    for name, value in queue.items():
        resource = name.removeprefix("default_chunk.")
        is_label = resource != name and not value[:1].isdigit() and value.lower() != "false"
        labels = vnode.get(f"resources_available.{resource}", "").lower().split(",")
        if is_label and value.lower() not in labels:
            return False
    needed = queue.get("resources_default.neednodes", "")
    return not needed or needed[0].isdigit() or needed in vnode.get("properties", "").split(",")
