"""Findings about ports: those that pass on an address that works, and those that the node can listen on."""

import itertools
from typing import Dict, Iterator, List, Sequence

from agent.diagnosis.network.outcome import Outcome
from agent.diagnosis.network.reach import best_reach, reaches_of
from agent.diagnosis.observed import Observed
from agent.findings.causes.own import RUN_COLLECTOR_DOWN
from agent.findings.causes.paths import NET_PORT_RANGE, PORT_CANNOT_BIND
from agent.findings.finding import ERROR, INFO, WARNING, Finding, evidence
from agent.findings.report import OK, UNTESTED
from probes.network import ports
from probes.plan import Plan
from probes.text import count, listing

PROPOSED_RANGE = "50000-50099"
BIND_ERRORS = {"EADDRINUSE": "in use", "EACCES": "not allowed", "EPERM": "not allowed"}


def ports_text(numbers: Sequence[int]) -> str:
    return ("port " if len(numbers) == 1 else "ports ") + listing(sorted(numbers))


def wanted_ports(plan: Plan) -> str:
    """The ports as the user named them, or else a range to propose."""
    asked = plan.settings_of(ports.Settings)
    singles: List[object] = [*_named_singly(plan)]
    if asked.low < asked.high:
        return "ports " + listing([*singles, f"{asked.low}-{asked.high}"])
    named = [port for port in plan.ports if port not in plan.default_ports]
    return ports_text(named) if plan.ports_named else f"ports {PROPOSED_RANGE} or another range for workers"


def passing(observed: Observed) -> Iterator[Finding]:
    """Addresses that work on some ports and not on others."""
    best, plan = observed.derived(best_reach), observed.plan
    if best is None or best.path is None:
        return
    shown = set()
    reaches = observed.derived(reaches_of)
    behind_names = {reach.path.ip for reach in reaches if reach.path and reach.lookup}
    for reach in reaches:
        path = reach.path
        if path is None or not reach.is_usable or len(path.open_ports) == len(path.ports) or path.ip in shown:
            continue
        shown.add(path.ip)
        blocked = [port for port, outcome in path.ports.items() if outcome.code not in (OK, UNTESTED)]
        is_wanted = path is best.path or reach.address.named
        if blocked:
            yield Finding(
                NET_PORT_RANGE,
                ERROR
                if is_wanted and _fails_the_user(plan, path.open_ports, blocked)
                else WARNING
                if is_wanted or path.ip in behind_names
                else INFO,
                f"only some ports of {reach.label} can be reached",
                reach.address.host,
                evidence=evidence(*_stretches(plan, path.ports)),
                fix=f"Use {_passed(plan, path.ports)}.",
                request=f"allow TCP from these nodes to {reach.label}, {wanted_ports(plan)}",
                probe="ports" if plan.settings_of(ports.Settings).low else "",
            )
        elif path is best.path and plan.ports_named:
            unsure = sorted(set(path.ports).difference(path.open_ports, plan.default_ports))
            reasons = evidence(*(f"port {port}: {path.ports[port].detail}" for port in unsure))
            summary = "failed dials prove nothing, so some of the named ports are untested"
            if unsure:
                yield Finding(RUN_COLLECTOR_DOWN, WARNING, summary, "ports", evidence=reasons, untested=True)


def _named_singly(plan: Plan) -> List[int]:
    asked = plan.settings_of(ports.Settings)
    named = (port for port in plan.ports if plan.ports_named and port not in plan.default_ports)
    return [port for port in named if not asked.low <= port <= asked.high]


def _fails_the_user(plan: Plan, passed: Sequence[int], blocked: Sequence[int]) -> bool:
    """A range with an open part can be narrowed, and a workload can stay on its own ports."""
    asked = plan.settings_of(ports.Settings)
    has_a_way = any(asked.low <= port <= asked.high or port in plan.default_ports for port in passed)
    return not set(blocked).isdisjoint(_named_singly(plan)) or (bool(asked.low) and not has_a_way)


def _stretches(plan: Plan, outcomes: Dict[int, Outcome]) -> Iterator[str]:
    for detail, alike in itertools.groupby(sorted(outcomes), key=lambda port: outcomes[port].detail):
        yield f"{_stretch(plan, list(alike))}: {detail or 'passed'}"


def _passed(plan: Plan, outcomes: Dict[int, Outcome]) -> str:
    runs = itertools.groupby(sorted(outcomes), key=lambda port: outcomes[port].code == OK)
    return " or ".join(_stretch(plan, list(alike)) for passed, alike in runs if passed)


def _stretch(plan: Plan, numbers: Sequence[int]) -> str:
    asked = plan.settings_of(ports.Settings)
    first, last = numbers[0], numbers[-1]
    if len(numbers) < 3 or first < asked.low or last > asked.high:
        return ports_text(numbers)
    return f"ports {first}-{last}" + (f" ({len(numbers)} sampled)" if last - first >= len(numbers) else "")


def binding(observed: Observed) -> Iterator[Finding]:
    observation = observed.get(ports.Observation)
    if observation is None or not observation.failed:
        return
    asked = observed.plan.settings_of(ports.Settings)
    span = f"{asked.low}-{asked.high}"
    reasons = [
        f"{BIND_ERRORS.get(error, 'failed')} ({error}): {number:,} of {count(observation.tried, 'port')}"
        for error, number in sorted(observation.failed.items())
    ]
    details = evidence(*reasons, f"such as {listing(observation.some_failed)}")
    if observation.some_free:
        summary = f"a worker cannot listen on some ports of {span}, though others are free"
        yield Finding(PORT_CANNOT_BIND, INFO, summary, span, evidence=details)
    else:
        yield Finding(
            PORT_CANNOT_BIND, ERROR, f"a worker can listen on no port of {span}", span, evidence=details
        )
