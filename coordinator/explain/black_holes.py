"""Nodes on which the jobs of one cluster or array fail, while they succeed elsewhere."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from agent.findings.causes.node import NODE_BLACK_HOLE
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE, Evidence
from coordinator import nodesets
from coordinator.explain.clues import Clue
from coordinator.explain.context import host_name, same_job
from coordinator.schedulers import adapter
from probes.text import count

CHANCE = 0.01  # at most, that any node is named when failures do not depend on the node
_MOST_OUTCOMES = 100_000
_MOST_HOLES = 100


class Tally(NamedTuple):
    failed: int
    jobs: int


class Outcomes:
    """A job counts once on each host, since its retries there are no new evidence."""

    def __init__(self) -> None:
        self._failed: dict[tuple[str, str], bool] = {}  # by job and host
        self._examples: dict[tuple[str, str], Evidence] = {}  # of a failure, by family and host

    def add(self, job: str, host: str, failed: bool, quote: Callable[[], Evidence]) -> None:
        """A list of hosts is passed over: any of them may be to blame."""
        if not host_name(host) or len(self._failed) >= _MOST_OUTCOMES:
            return
        self._failed[job, host] = failed and self._failed.get((job, host), True)
        if failed and (_family(job), host) not in self._examples:
            self._examples[_family(job), host] = quote()

    def black_holes(self, scheduler: str, asked_about: str = "") -> Iterator[Clue]:
        sizes = Counter(_family(job) for job in {job for job, _ in self._failed})
        families: dict[str, dict[tuple[str, str], bool]] = defaultdict(dict)
        for (job, host), failed in self._failed.items():
            # Jobs that were submitted one by one, as a workflow's are, are taken together.
            families[_family(job) if sizes[_family(job)] > 1 else ""][job, host] = failed
        for family, outcomes in families.items():
            failures = Counter(host for (_, host), failed in outcomes.items() if failed)
            totals = Counter(host for _, host in outcomes)
            tallies = {host: Tally(failures[host], jobs) for host, jobs in totals.items()}
            holes = beyond_chance(tallies, CHANCE / len(families))
            working = [host for host, _ in (totals - failures).most_common() if host not in holes]
            elsewhere = _sum(tallies[host] for host in tallies if host not in holes)
            fix = "\n".join(adapter(scheduler).exclusion(holes, working)) if holes else ""
            succeeded = {job for (job, _), failed in outcomes.items() if not failed}
            for host in holes:
                jobs = [job for (job, where), failed in outcomes.items() if failed and where == host]
                if any(same_job(asked_about, job) for job in jobs):
                    moved = len(succeeded.intersection(jobs))
                    clue = _clue(family, host, tallies[host], elsewhere, moved, fix)
                    yield clue._replace(evidence=(self._examples[_family(jobs[0]), host], *clue.evidence))


def _clue(family: str, host: str, there: Tally, elsewhere: Tally, moved: int, exclusion: str) -> Clue:
    summary = (
        f"{there.failed:,} of {count(there.jobs, 'job')} failed on {host}, "
        f"and {elsewhere.failed:,} of {elsewhere.jobs:,} on the nodes that work"
    )
    # Jobs that fail at once free their slot for the next, so bad inputs can gather on one node too.
    if moved:
        certainty, remark = CONFIRMED, f"{moved:,} of them succeeded on another node"
    elif family:
        certainty, remark = LIKELY, "no failed job has yet succeeded on another node"
    else:
        certainty, remark = POSSIBLE, "the jobs were submitted one by one, and may differ in what they do"
    fix = f"Run the failed jobs again on other nodes, and if they work there, tell the site.\n{exclusion}"
    return Clue(
        NODE_BLACK_HOLE, certainty, summary, (Evidence(remark),), host, fix=fix, node=host, job=family
    )


def beyond_chance(tallies: Mapping[str, Tally], chance: float = CHANCE) -> list[str]:
    """The largest set of hosts that fail most of their jobs, and more of them than luck explains.

    Fisher's exact test compares the set with the other hosts. The set is picked by its results, so the
    allowed chance is shared among all that could have been: half for single hosts, a quarter for pairs...
    Each member must also stand out alone, or one unlucky host would be named beside a broken one.
    """
    total = _sum(tallies.values())
    mostly_failing = (host for host, tally in tallies.items() if 2 * tally.failed > tally.jobs)
    suspects = sorted(mostly_failing, key=lambda host: _log_chance(tallies[host], total))
    holes: list[str] = []
    for size in range(1, min(len(suspects), len(tallies) - 1, _MOST_HOLES) + 1):
        members = [tallies[host] for host in suspects[:size]]
        inside = _sum(members)
        rest = Tally(total.failed - inside.failed, total.jobs - inside.jobs)
        allowed = math.log(chance) - size * math.log(2) - _log_choose(len(tallies), size)
        if (
            2 * rest.failed * inside.jobs <= inside.failed * rest.jobs  # at least twice the others' rate
            and _log_chance(inside, total) < allowed
            and all(_log_chance(m, _sum((m, rest))) < math.log(chance / len(tallies)) for m in members)
        ):
            holes = suspects[:size]
    return sorted(holes, key=nodesets.natural_order)


def _log_chance(part: Tally, whole: Tally) -> float:
    """That at least so many of the failures fall in the part, if they fall at random."""
    passed = whole.jobs - whole.failed
    ways = [
        _log_choose(whole.failed, failed) + _log_choose(passed, part.jobs - failed)
        for failed in range(part.failed, min(part.jobs, whole.failed) + 1)
    ]
    most = max(ways)
    return most + math.log(sum(math.exp(each - most) for each in ways)) - _log_choose(whole.jobs, part.jobs)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _sum(tallies: Iterable[Tally]) -> Tally:
    every = list(tallies)
    return Tally(sum(tally.failed for tally in every), sum(tally.jobs for tally in every))


def _family(job: str) -> str:
    return re.split(r"[._\[]", job)[0]
