"""Asks each selected probe what it needs, and merges the answers into the plan and the job."""

import math
import socket
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from coordinator.collector import sockets
from coordinator.errors import BadInput
from coordinator.planning.facts import Facts
from coordinator.planning.needs.base import Needs
from coordinator.planning.probe_selection import PLANNERS, select_probes
from coordinator.schedulers.job_spec import JobSpec
from coordinator.workloads import workload
from probes.codec import encode
from probes.network.ports import spread
from probes.plan import Plan

MAX_PORTS = 32
DEFAULT_PORT_SAMPLES = 4
SPARE_TIME = 20.0  # beyond the dial timeout, before a probe counts as hung
SPARE_WALLTIME = 240  # beyond the probes' own limit: for start-up files, and for delivery to a busy collector


async def plan_and_job(facts: Facts) -> tuple[Plan, JobSpec]:
    needs: dict[str, Needs] = {}
    for name, why in select_probes(facts).items():
        if need := await PLANNERS[name].needs(facts, why) if name in PLANNERS else Needs():
            needs[name] = need
    hosts = sockets.hosts_to_bind(facts.addresses)
    ports = _named_ports(facts, hosts) + [port for need in needs.values() for port in need.ports]
    own = list(dict.fromkeys(ports)) or sockets.default_ports(hosts)
    defaults = [port for port in _default_ports(facts, hosts) if port not in own]
    plan = Plan(
        run=facts.run,
        addresses=facts.addresses,
        ports=[*own, *defaults],
        default_ports=defaults,
        ports_named=bool(ports),
        certificate=facts.certificate,
        token=facts.token,
        probes=list(needs),
        settings={name: encode(need.settings) for name, need in needs.items() if need.settings is not None},
        dial_timeout=facts.options.dial_timeout,
        time_limit=facts.options.dial_timeout + SPARE_TIME + sum(need.seconds for need in needs.values()),
        inbox=str(facts.folder.inbox),
    )
    return plan, _job(facts.user_job, needs.values(), plan.time_limit)


def _named_ports(facts: Facts, hosts: list[str]) -> list[int]:
    ports = list(dict.fromkeys(facts.options.port))
    if len(ports) > MAX_PORTS:
        raise BadInput(f"--port was given {len(ports)} times; use --port-range for more than {MAX_PORTS}")
    for port in ports:
        try:
            sockets.close(sockets.bind(hosts, port))
        except sockets.CannotListen as error:
            if error.reason != "EADDRINUSE":
                raise
            target = f"{socket.gethostname()}:{port}"
            raise BadInput(
                f"{error}. To test the service that listens there, use --target {target}"
            ) from error
    return ports


def _default_ports(facts: Facts, hosts: list[str]) -> Iterator[int]:
    """A few of each range in which the workload's manager listens, unless the user says where it does."""
    if facts.options.port or facts.options.target:
        return
    for span in workload(facts.options.workload).manager_ports:
        for wanted in spread(span[0], span[-1], DEFAULT_PORT_SAMPLES):
            near = sorted(range(wanted - 20, wanted + 20), key=lambda port: abs(port - wanted))
            yield from islice(
                (port for port in near if port in span and not sockets.obstacle(hosts, port)), 1
            )


def _job(user_job: JobSpec, needs: Collection[Needs], time_limit: float) -> JobSpec:
    script: dict[str, Any] = {}
    for need in needs:
        script = dict(**script, **need.script)  # raises if two probes set one field
    passed = [name for need in needs for name in need.passed]
    masked = {name: value for need in needs for name, value in need.masked.items() if name not in passed}
    return user_job._replace(
        walltime=user_job.walltime or 60 * math.ceil((time_limit + SPARE_WALLTIME) / 60),
        extra_memory=sum(need.memory for need in needs),
        passed=passed,
        typed=masked | script.pop("typed", {}),
        **script,
    )
