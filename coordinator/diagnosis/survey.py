"""Joins requested nodes, jobs and results: what is known about each node."""

import functools
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from agent.diagnosis.observed import Observed, SchedulerTraits
from coordinator.diagnosis.collector_uptime import CollectorUptime
from coordinator.diagnosis.merging import merged
from coordinator.runs.contents import Arrival, Contents
from coordinator.runs.history import JobHistory
from coordinator.runs.hostnames import Directory
from coordinator.runs.records import Node
from coordinator.schedulers import adapter_or_plain
from coordinator.workloads import workload
from coordinator.workloads.base import Peers, Workload
from probes.host import folders, procd
from probes.job import environment
from probes.network import inbound, peers, targets
from probes.network.targets import Target
from probes.plan import Plan
from probes.result import Result

T = TypeVar("T")


@dataclass(slots=True)
class SurveyedNode:
    name: str
    node: Node | None = None  # None for one that nobody asked for by name
    job: JobHistory | None = None
    arrival: Arrival | None = None  # its latest result, with what `pick` and `exec` have added
    observed: Observed | None = None
    ran_on: str = ""  # where its job ran instead

    @property
    def label(self) -> str:
        """The name under which it is reported."""
        return self.job.job.group if self.job and self.job.job.group else self.name


class Survey:
    def __init__(
        self, contents: Contents, workload: str = "", *, only_for_settings: bool = False, way: str = ""
    ) -> None:
        """`workload` replaces the run's own, and `way` the way through that the remedy would choose."""
        self.way = way
        self.workload_name = workload or contents.run.workload
        self.workload_is_asked_for = bool(self.workload_name) and (
            not only_for_settings or self.workload_name == contents.run.workload
        )
        self.contents = contents
        self.run = contents.run
        self.history = history = contents.history
        self.nodes: dict[str, SurveyedNode] = {}
        self._directory = Directory(history.nodes.values())

        # A sample is a means, not a request: it lapses if jobs could not be placed, or were left to the user.
        if not self.run.sampled or (history.began and not history.unplaced):
            jobs = {name: job for job in history.jobs.values() for name in job.job.nodes}
            self.nodes = {
                name: SurveyedNode(name, node, jobs.get(name)) for name, node in history.nodes.items()
            }
        for arrival in contents.arrivals:
            self._place(arrival)
        self._observe_latest_results()
        self._add_silent_unplaced_jobs()
        self._answered = {name: node.observed for name, node in self.nodes.items() if node.observed}
        self._known: dict[object, Any] = {}

    def answered(self) -> Mapping[str, Observed]:
        return self._answered

    @functools.cached_property
    def workload(self) -> Workload:
        """It also needs what the user asked to have tested, by naming its probe."""
        plan, judged, planned = self.run.plan, workload(self.workload_name), workload(self.run.workload)
        own = judged
        if plan.settings_of(inbound.Settings).asked and not planned.inbound:
            judged = judged._replace(inbound=True)
        if plan.settings_of(peers.Settings).asked and not (planned.peers or judged.peers):
            judged = judged._replace(peers=Peers.EVERY)
        if not (own.inbound or own.peers):  # then --port-range says where the user's listeners are
            judged = judged._replace(takes_node_ports=True)
        return judged

    @functools.cached_property
    def services(self) -> list[Target]:
        """Those that the user named."""
        return [each for each in self.run.plan.settings_of(targets.Settings).targets if not each.role]

    @functools.cached_property
    def service_is_on_login(self) -> bool:
        return self.service_decides and any(each.on_login for each in self.services)

    @functools.cached_property
    def service_decides(self) -> bool:
        """Whether workers connect to a service that the user named, and not to ports like the collector's."""
        plan = self.run.plan
        is_manager = not self.workload_is_asked_for or any(each.on_login for each in self.services)
        return bool(self.services) and is_manager and not plan.ports_named and not plan.addresses[0].named

    @property
    def service_is_elsewhere(self) -> bool:
        """Then workers do not dial the login node at all."""
        return self.service_decides and not self.service_is_on_login

    def derived(self, compute: Callable[["Survey"], T]) -> T:
        """`compute(self)`, worked out once for all the rules that need it."""
        if compute not in self._known:
            self._known[compute] = compute(self)
        value: T = self._known[compute]
        return value

    def _place(self, arrival: Arrival) -> None:
        result = arrival.result
        job = self.history.jobs.get(result.job)
        started_on = self._name_of(result, job)
        name = self._moved_to(result, started_on) or started_on
        meant_for = job.job.nodes[0] if job and len(job.job.nodes) == 1 else started_on
        if meant_for != name and meant_for in self.nodes:
            self.nodes[meant_for].ran_on = name
        surveyed = self.nodes.setdefault(name, SurveyedNode(name))
        surveyed.job = surveyed.job or job
        surveyed.arrival = merged(surveyed.arrival, arrival)

    def _observe_latest_results(self) -> None:
        uptime, traits = CollectorUptime(self.contents), scheduler_traits(self.run.plan)
        for surveyed in self.nodes.values():
            if arrival := surveyed.arrival:
                job = self.history.jobs.get(arrival.result.job)
                ports_down, overloaded = uptime.during(arrival, (job and job.tried) or self.run.created)
                surveyed.observed = Observed(self.run.plan, arrival.result, ports_down, overloaded, traits)

    def _name_of(self, result: Result, job: JobHistory | None) -> str:
        asked = job.job.nodes[0] if job and len(job.job.nodes) == 1 else None
        if result.node == asked:
            return result.node
        if job and job.job.group:  # pilots at two sites may share a host name
            return f"{result.node} at {job.job.group}"
        # What the scheduler told the job outranks what it told us, and both outrank the host's own name.
        witnesses = (result.node, job.host if job and asked else "", result.hostname)
        known = (node.name for name in witnesses for node in self._directory.look_up(name))
        return next(known, result.node or result.hostname or "unnamed")

    def _moved_to(self, result: Result, started_on: str) -> str:
        """A wrap such as `srun` can start the agent on another of the job's nodes."""
        if not self.run.plan.settings_of(environment.Settings).wrap:
            return ""
        hosts = [node.name for node in self._directory.look_up(result.hostname)]
        return hosts[0] if hosts and started_on not in hosts else ""

    def _add_silent_unplaced_jobs(self) -> None:
        reported: dict[str, set[str]] = defaultdict(set)
        for arrival in self.contents.arrivals:
            reported[arrival.result.job].add(arrival.result.node)
        for name, job in self.history.jobs.items():
            if self.history.began and not job.job.nodes and len(reported[name]) < job.job.size:
                stand_in = f"unplaced-{name.rpartition('-')[2]}"
                if job.job.size == 1 and job.host and not job.job.group and job.host not in self.nodes:
                    stand_in = job.host
                self.nodes[stand_in] = SurveyedNode(stand_in, job=job)


def scheduler_traits(plan: Plan) -> SchedulerTraits:
    """From the name in the plan: for a run inside an allocation, only that says whose allocation it is."""
    name = plan.settings_of(folders.Settings).scheduler or plan.settings_of(procd.Settings).scheduler
    scheduler = adapter_or_plain(name)
    return SchedulerTraits(scheduler.expects_shared_folders, scheduler.owns_its_nodes)
