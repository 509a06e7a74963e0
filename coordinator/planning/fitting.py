"""Fits the test job to the site's limits, or says which one stands in its way. No I/O."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from coordinator.options import Options
from coordinator.planning.node_selection import SAMPLE_SIZE
from coordinator.runs.records import Obstacle
from coordinator.schedulers.job_spec import NODES, WALLTIME, JobSpec
from coordinator.schedulers.queues import SHORTEST_RUN, Limit, Queue, nearest, usable
from probes.text import duration


class Site(NamedTuple):
    queues: Sequence[Queue]
    route: Sequence[Queue]  # those through which the test job passes

    @classmethod
    def of(cls, queues: Sequence[Queue], spec: JobSpec, size: int) -> "Site":
        chosen, usage = [queue for queue in queues if queue.is_chosen], {WALLTIME: spec.walltime, NODES: size}
        return cls(queues, nearest(usable(chosen) or chosen, usage).route(usage) if chosen else ())

    def limits(self, what: str, is_minimum: bool) -> list[Limit]:
        every = (limit for queue in self.route for limit in queue.limits)
        return [limit for limit in every if (limit.what, limit.is_minimum) == (what, is_minimum)]

    def bound(self, what: str, amount: int) -> int:
        least = max([amount, *(limit.amount for limit in self.limits(what, True))])
        return min([least, *(limit.amount for limit in self.limits(what, False) if limit.amount)])


def with_fitting_walltime(site: Site, spec: JobSpec, user_job: JobSpec) -> JobSpec:
    """A time limit that the user gave is left alone."""
    if user_job.walltime:
        return spec
    ahead = [each.begins_in for queue in site.route for each in queue.reservations]
    before = [seconds // 120 * 60 for seconds in ahead if seconds >= SHORTEST_RUN]  # half, to allow a wait
    seconds = site.bound(WALLTIME, min([spec.walltime, *before]))
    if seconds == spec.walltime:
        return spec
    note = f"The test job's time limit is {duration(seconds)}, to fit {site.route[-1].title}."
    return spec._replace(walltime=seconds, notes=[*spec.notes, note])


def with_fitting_sample(site: Site, options: Options) -> Options:
    most = site.bound(NODES, SAMPLE_SIZE)
    is_sample = options.one_job and not (options.count or options.nodes or options.nodes_file)
    return replace(options, count=most) if is_sample and most < SAMPLE_SIZE else options


def obstacles(site: Site, spec: JobSpec, size: int) -> list[Obstacle]:
    found = []
    usage = {WALLTIME: spec.walltime, NODES: size}
    for queue in site.route:
        if setting := queue.barred or queue.stopped:
            found.append(Obstacle(f"{queue.title} has {setting}"))
        for limit in (limit for limit in queue.limits if limit.stops(usage)):
            found.append(Obstacle(limit.quoted, f"the test job {limit.against(usage)}", _fix(limit, spec)))
        for each in (each for each in queue.reservations if each.begins_in < spec.walltime):
            fix = f"Add --directive=--reservation={each.name} to test in it." if each.is_mine else ""
            found.append(Obstacle(each.setting, fix=fix, hosts=sorted(each.hosts)))
    return found


def _fix(limit: Limit, spec: JobSpec) -> str:
    if limit.what == WALLTIME:
        return f"Give `--walltime {limit.amount}`, or another --queue."
    if spec.one_job:
        return f"Give `--count {limit.amount}`, or another --queue."
    return "Add `--one-job`, which tests all the nodes in one job of that size, or give another --queue."
