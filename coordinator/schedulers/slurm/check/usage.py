"""How much a Slurm job asks for, and which options change that."""

import re
from collections.abc import Mapping

from coordinator.check.request import Directives, Knob
from coordinator.schedulers.job_spec import NODES, WALLTIME, clock
from coordinator.schedulers.queues import (
    CPU_MINUTES,
    CPUS,
    FOR_EVER,
    GPUS,
    MEMORY,
    PER_NODE,
    Usage,
    mebibytes,
)
from coordinator.schedulers.slurm import dialect


def _seconds(text: str) -> int | None:
    if text.upper() in ("0", "-1", "INFINITE", "UNLIMITED"):
        return FOR_EVER
    return -(-dialect.seconds(text) // 60) * 60 if re.fullmatch(dialect.TIME, text) else None


_TIME = Knob(WALLTIME, read=_seconds, write=lambda seconds: clock(max(seconds // 60, 1) * 60))
_NODES, _TASKS, _TASKS_PER_NODE = Knob(NODES, r"\d+"), Knob("ntasks"), Knob("ntasks-per-node")
_CPUS = Knob("cpus-per-task")
_MEMORY = Knob("mem", read=lambda text: mebibytes(text, "m"), write="{}M".format)
_GPUS = [
    Knob(kind, r"(?<![^:])\d+$", may_go=True) for kind in ("gpus", "gpus-per-node", "gpus-per-task", "gres")
]

KNOBS: Mapping[str, list[Knob]] = {
    WALLTIME: [_TIME._replace(kind="time-min"), _TIME],
    CPU_MINUTES: [_TIME],
    NODES: [_NODES, _TASKS],
    CPUS: [_TASKS, _TASKS_PER_NODE, _CPUS, _NODES],
    CPUS + PER_NODE: [_TASKS_PER_NODE, _TASKS, _CPUS, Knob("mincpus")],
    MEMORY: [_MEMORY],
    MEMORY + PER_NODE: [_MEMORY],
    GPUS: _GPUS,
    GPUS + PER_NODE: _GPUS[1:],
}


def usage_of(directives: Directives) -> Usage:
    """The least that would satisfy the request."""

    def value(kind: str) -> str:
        return directives[kind].value if kind in directives else ""

    def number(kind: str, position: int = 0) -> int:
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", value(kind))
        return int(found[position + 1] or found[1]) if found else 0

    tasks, per_node, each = number("ntasks"), number("ntasks-per-node"), number("cpus-per-task") or 1
    nodes = min(number(NODES), tasks or FOR_EVER) or (-(-tasks // per_node) if per_node and tasks else 0)
    if tasks:  # then --ntasks-per-node is only a maximum
        per_node = -(-tasks // number(NODES, 1)) if number(NODES) else 1
    tasks = tasks or (nodes or 1) * (per_node or 1)
    per_node = per_node or 1
    usage = {NODES: nodes} if nodes else {}
    if "overcommit" not in directives:
        usage |= {CPUS: tasks * each, CPUS + PER_NODE: max(per_node * each, number("mincpus"))}
    if seconds := _seconds(value("time-min") or value(WALLTIME)):
        usage |= {WALLTIME: seconds, CPU_MINUTES: seconds // 60 * usage.get(CPUS, 1)}
    memory, option = mebibytes(value("mem"), "m"), directives["mem"].option if "mem" in directives else ""
    if memory and option == "--mem":
        usage |= {MEMORY: memory * (nodes or 1), MEMORY + PER_NODE: memory}
    elif memory and option == "--mem-per-cpu":
        usage |= {MEMORY: memory * tasks * each, MEMORY + PER_NODE: memory * per_node * each}
    for_each_task = _count(value("gpus-per-task"))
    on_a_node = max(gpus_in(value("gres")), _count(value("gpus-per-node")), for_each_task * per_node)
    total = max(_count(value("gpus")), on_a_node * (nodes or 1), for_each_task * tasks)
    return usage | {GPUS: total, GPUS + PER_NODE: on_a_node}


def gpus_in(gres: str) -> int:
    """Of a request, or of what sinfo says that a node has."""
    items = re.sub(r"\(.*?\)", "", gres).replace("gres/", "").split(",")
    return sum(_count(item) or int(not item.endswith(":0")) for item in items if item.split(":")[0] == "gpu")


def _count(text: str) -> int:
    last = text.rpartition(":")[2]
    return int(last) if re.fullmatch(r"\d{1,9}", last) else 0
