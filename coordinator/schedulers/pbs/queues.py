"""Reads the queues of PBS and Torque, with their limits, from `qstat -Qf` and `qstat -Bf`."""

import getpass
import grp
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from coordinator.schedulers.job_spec import NODES, WALLTIME
from coordinator.schedulers.pbs import dialect
from coordinator.schedulers.pbs.replies import Attributes
from coordinator.schedulers.queues import CPUS, GPUS, MEMORY, Limit, Queue, mebibytes

NAMES = {"ncpus": CPUS, "procct": CPUS, "mem": MEMORY, "ngpus": GPUS, "nodect": NODES, "walltime": WALLTIME}
MOST_HOPS = 5


def amount(resource: str, value: str) -> int | None:
    """None for what cannot be counted."""
    if resource == "walltime":
        return dialect.seconds(value) if re.fullmatch(r"\d+(:\d+){0,3}", value) else None
    if resource == "mem":
        return mebibytes(value, "")
    return int(value) if re.fullmatch(r"\d{1,18}", value) else None


def queues_of(
    queues: Mapping[str, Attributes], server: Attributes, chosen: str, group: str = ""
) -> list[Queue]:
    """`group` is the one that the job names, if any."""

    def read(name: str, passed: Sequence[str]) -> Queue:
        queue = queues[name]
        onward = [each.strip() for each in queue.get("route_destinations", "").split(",")]
        # What another server would take cannot be seen from here, so it is taken to accept.
        destinations = [
            read(each, [*passed, name]) if each in queues else Queue(each, f"queue {each}")
            for each in onward
            if each and each not in passed and len(passed) < MOST_HOPS
        ]
        return Queue(
            name,
            f"queue {name}",
            list(_limits(f"queue {name}", queue, {} if destinations else server)),
            barred=_bar(queue, group, is_routed=bool(passed)),
            stopped="started = False" if _is(queue, "started", False) else "",
            is_chosen=name == chosen,
            destinations=destinations,
        )

    return [read(name, ()) for name in queues]


def _is(attributes: Attributes, name: str, value: bool) -> bool:
    return attributes.get(name, "").lower() == str(value).lower()


def _limits(title: str, queue: Attributes, server: Attributes) -> Iterator[Limit]:
    user = getpass.getuser()
    for key, value in {**server, **queue}.items():  # a queue's limit replaces the server's
        kind, _, resource = key.partition(".")
        setting = f"{key} = {value}"
        if kind in ("max_run_res", "max_queued_res"):  # a job that alone is over it never runs
            entities = dict(re.findall(r"\[([uo]:[^=\]]+)=([^\]]+)\]", value))
            value = (
                entities.get(f"u:{user}") or entities.get("u:PBS_GENERIC") or entities.get("o:PBS_ALL", "")
            )
        elif kind not in ("resources_max", "resources_min"):
            continue
        if (number := amount(resource, value)) is not None:
            owner = title if key in queue else "the server"
            yield Limit(NAMES.get(resource, resource), number, owner, setting, kind == "resources_min")


def _bar(queue: Attributes, group: str, is_routed: bool) -> str:
    if _is(queue, "enabled", False):
        return "enabled = False"
    if _is(queue, "from_route_only", True) and not is_routed:
        return "from_route_only = True"
    for kind, mine in (("user", {getpass.getuser()}), ("group", {group} if group else _groups())):
        listed = queue.get(f"acl_{kind}s", "")
        if _is(queue, f"acl_{kind}_enable", True) and mine and not _admits(listed, mine):
            return f"acl_{kind}s = {listed}"
    return ""


def _admits(acl: str, names: set[str]) -> bool:
    """The first entry that matches decides. A bare + admits all others."""
    entries = [entry.strip().partition("@")[0] for entry in acl.split(",")]
    for entry in entries:
        if entry.lstrip("+-") in {*names, "*"}:
            return not entry.startswith("-")
    return "+" in entries


def _groups() -> set[str]:
    """All of them, as releases differ in whether more than the first counts."""
    try:
        return {grp.getgrgid(number).gr_name for number in {os.getgid(), *os.getgroups()}}
    except KeyError:
        return set()
