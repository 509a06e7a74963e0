"""Queues and their limits, in terms that every scheduler shares. No I/O."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from coordinator.schedulers.job_spec import NODES, WALLTIME, clock
from probes.text import count

# What a limit counts, beside WALLTIME (seconds) and NODES. Memory is in MiB. Other names are the site's own.
CPUS, MEMORY, GPUS, CPU_MINUTES = "cpus", "memory", "gpus", "cpu-minutes"
PER_NODE = " per node"  # follows one of those

FOR_EVER = 10**9  # seconds
SHORTEST_RUN = 120  # seconds before maintenance, below which no job is worth fitting in

Usage = Mapping[str, int]  # how much of each a job asks for; it may leave some to the site's defaults


class Limit(NamedTuple):
    what: str
    amount: int
    owner: str  # such as "QOS debug"
    setting: str  # as the scheduler shows it
    is_minimum: bool = False

    def stops(self, usage: Usage) -> bool:
        asked = usage.get(self.what, self.amount)
        return asked < self.amount if self.is_minimum else asked > self.amount

    @property
    def quoted(self) -> str:
        return f"{self.owner} has {self.setting}"

    def against(self, usage: Usage) -> str:
        rule = "takes no less than" if self.is_minimum else "allows at most"
        asked, allowed = (amount_of(self.what, each) for each in (usage[self.what], self.amount))
        return f"asks for {asked}, and {self.owner} {rule} {allowed}"


class Reservation(NamedTuple):
    """One that keeps this job off its hosts, now or later."""

    name: str
    hosts: Collection[str]
    begins_in: int  # seconds
    setting: str
    is_mine: bool = False  # the user may name it, and then run there


class Queue(NamedTuple):
    """As it is for this user, with the account and QOS that the job names."""

    name: str
    title: str  # such as "partition debug"
    limits: Sequence[Limit] = ()
    barred: str = ""  # the setting by which it takes no job of this user
    stopped: str = ""  # the setting by which it starts none
    is_chosen: bool = False  # the job names it, or it is the default
    hosts: Collection[str] = ()
    reservations: Sequence[Reservation] = ()  # for maintenance
    destinations: Sequence["Queue"] = ()  # of a routing queue, in the order in which they are tried

    def takes(self, usage: Usage) -> bool:
        fits = not self.barred and not any(limit.stops(usage) for limit in self.limits)
        return fits and (not self.destinations or any(each.takes(usage) for each in self.destinations))

    def route(self, usage: Usage) -> list["Queue"]:
        """Itself, and those through which a job would pass, or come nearest to passing."""
        if not self.destinations:
            return [self]
        return [self, *nearest(self.destinations, usage).route(usage)]


def nearest(queues: Sequence[Queue], usage: Usage) -> Queue:
    """The first that takes the job; failing that, the one with the fewest objections."""

    def distance(queue: Queue) -> tuple[bool, bool, int]:
        return not queue.takes(usage), bool(queue.barred), sum(limit.stops(usage) for limit in queue.limits)

    return min(queues, key=distance)


def usable(queues: Sequence[Queue]) -> list[Queue]:
    return [queue for queue in queues if not queue.barred and not queue.stopped]


def amount_of(what: str, number: int) -> str:
    name = what.removesuffix(PER_NODE)
    nouns = {NODES: "node", CPUS: "CPU", GPUS: "GPU", CPU_MINUTES: "CPU-minute"}
    if name == WALLTIME:
        return clock(number) if number < FOR_EVER else "unlimited time"
    text = count(number, nouns[name]) if name in nouns else f"{number:,} {'MiB of ' * (name == MEMORY)}{name}"
    return text + " on a node" * (name != what)


def mebibytes(size: str, unit: str) -> int | None:
    """`unit` is that of a bare number: "m" for Slurm, and "" for the bytes of PBS."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d{1,9})?)([kmgtp]?)(b?)", size.lower())
    if not found:
        return None
    prefix = found[2] or ("" if found[3] else unit)
    return int(float(found[1]) * 1024 ** " kmgtp".index(prefix or " ")) >> 20
