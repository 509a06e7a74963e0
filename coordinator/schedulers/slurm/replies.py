"""Parses sinfo, squeue, scontrol and sacct."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from coordinator.runs.events import HELD, QUEUED
from coordinator.runs.records import BUSY, FREE, OFFLINE, Node
from coordinator.schedulers.base import JobState
from coordinator.schedulers.codes import codes_of
from probes.text import clip

# The free text comes last in each, so that a `|` in it does no harm.
NODE_FORMAT = "%N|%P|%T|%C|%c|%G|%f|%E"
JOB_FORMAT = "%i|%T|%N|%r|%j"
JOB_HEADER = "JOBID|STATE|"  # printed even for no job, which tells an empty queue from a lost reply
ACCOUNTING_FORMAT = "JobIDRaw,State,ExitCode,Elapsed,Timelimit"

CODES = codes_of("slurm")


class Listed(NamedTuple):
    name: str
    state: JobState


def nodes_of(listing: str, asked: str, reserved: Collection[str] | None = None) -> list[Node]:
    """`asked` is the partitions that the user named, and `reserved` the nodes of their reservation."""
    rows = defaultdict(list)  # sinfo has a line for each node in each partition
    for line in listing.splitlines():
        if len(row := line.split("|", 7)) == 8:
            rows[row[0]].append(row)
    partitions = {row[1] for lines in rows.values() for row in lines}
    wanted = {p for p in partitions if (p.rstrip("*") in asked.split(",") if asked else p.endswith("*"))}
    nodes = []
    for name, lines in rows.items():
        _, partition, state, usage, cpus, gres, features, reason = lines[0]
        allocated, _, idle = usage.partition("/")
        # With no such partition, sbatch should get to say so.
        offered = not wanted or any(row[1] in wanted for row in lines)
        queue = "" if offered or asked else partition
        if reserved is not None:
            offered = name in reserved and (offered or not asked)
            state = re.sub("^(maint|reserved)", "idle", state) if name in reserved else state
        if CODES.node_state(state):
            condition = OFFLINE
        else:
            condition = FREE if state.startswith(("idle", "mix")) and not idle.startswith("0/") else BUSY
        nodes.append(
            Node(
                name,
                name,
                condition,
                words=state if reason in ("none", "") else f"{state}: {reason}",
                kind=" ".join(word for word in (f"{cpus} CPUs", gres, features) if word != "(null)"),
                queue=queue,
                offered=offered,
                loaded=allocated != "0",
                asleep=state.endswith(("~", "%", "!")) or state.startswith(("powered_down", "powering_down")),
            )
        )
    return nodes


def jobs_of(listing: str) -> dict[str, Listed]:
    jobs = {}
    for line in listing.splitlines():
        if len(row := line.split("|", 4)) == 5 and not line.startswith(JOB_HEADER):
            identifier, state, hosts, reason, name = row
            phase = CODES.phase(state, QUEUED)
            if phase == QUEUED and re.search(r"held", reason, re.IGNORECASE):
                phase = HELD
            facts = {"state": state, "reason": clip(reason, 400)}
            jobs[identifier] = Listed(name, JobState(phase, hosts, facts))
    return jobs


def shown_job(text: str) -> dict[str, str]:
    names = {"JobState": "state", "ExitCode": "exit", "RunTime": "elapsed", "TimeLimit": "limit"}
    return {fact: found[1] for name, fact in names.items() if (found := re.search(rf"\b{name}=(\S+)", text))}


def accounted(text: str) -> dict[str, dict[str, str]]:
    rows = (line.split("|") for line in text.splitlines())
    return {
        row[0]: dict(zip(("state", "exit", "elapsed", "limit"), row[1:], strict=True))
        for row in rows
        if len(row) == 5
    }
