"""Findings about ports: those that pass on an address that works, and those that the node can listen on."""

import itertools
from typing import Dict, Iterator, Sequence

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

BIND_ERRORS = {"EADDRINUSE": "in use", "EACCES": "not allowed", "EPERM": "not allowed"}


def ports_text(numbers: Sequence[int]) -> str:
    return ("port " if len(numbers) == 1 else "ports ") + listing(sorted(numbers))


def wanted_ports(plan: Plan) -> str:
    """The ports as the user named them."""
    asked = plan.settings_of(ports.Settings)
    if asked.low == asked.high:
        return ports_text(plan.ports)
    singles = [port for port in plan.ports if not asked.low <= port <= asked.high]
    return "ports " + listing([*singles, f"{asked.low}-{asked.high}"])


def passing(observed: Observed) -> Iterator[Finding]:
    best = observed.derived(best_reach)
    if best is None or best.path is None:
        return
    plan, outcomes = observed.plan, best.path.ports
    unsure = [port for port, outcome in outcomes.items() if outcome.code == UNTESTED]
    if len(best.open_ports) + len(unsure) < len(outcomes):
        wanted = f"all of {wanted_ports(plan)}" if plan.ports_named else "more"
        yield Finding(
            NET_PORT_RANGE,
            ERROR if plan.ports_named else WARNING,
            f"only some ports of {best.label} can be reached",
            best.address.host,
            evidence=evidence(*_stretches(plan, outcomes)),
            fix=f"Use {_passed(plan, outcomes)}, or ask the site to open {wanted}.",
        )
    elif unsure and plan.ports_named:
        summary = "failed dials prove nothing, so some of the named ports are untested"
        reasons = evidence(*(f"port {port}: {outcomes[port].detail}" for port in sorted(unsure)))
        yield Finding(RUN_COLLECTOR_DOWN, WARNING, summary, "ports", evidence=reasons, untested=True)


def narrower(observed: Observed) -> Iterator[Finding]:
    """Names, and addresses that the user named, at which fewer ports pass than at the best."""
    best, plan = observed.derived(best_reach), observed.plan
    shown = set()
    for reach in observed.derived(reaches_of):
        path, named = reach.path, reach.address.named
        if best is None or path is None or not reach.works or not (named or reach.lookup):
            continue
        outcomes = (path.ports[port] for port in best.open_ports if port in path.ports)
        if path.ip not in shown and any(outcome.code not in (OK, UNTESTED) for outcome in outcomes):
            shown.add(path.ip)
            yield Finding(
                NET_PORT_RANGE,
                ERROR if named and plan.ports_named else WARNING,
                f"only some ports of {reach.label} can be reached",
                reach.address.host,
                evidence=evidence(*_stretches(plan, path.ports)),
                fix=f"Give workers {best.label} instead, or use {_passed(plan, path.ports)}.",
            )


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
