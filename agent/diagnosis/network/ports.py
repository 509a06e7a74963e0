"""Findings about ports: those that pass on an address that works, and those that the node can listen on."""

import itertools
from typing import Dict, Iterator, Sequence

from agent.diagnosis.causes.own import RUN_COLLECTOR_DOWN
from agent.diagnosis.causes.paths import NET_PORT_RANGE, PORT_CANNOT_BIND
from agent.diagnosis.finding import ERROR, INFO, WARNING, Finding, evidence
from agent.diagnosis.network.fate import Fate
from agent.diagnosis.network.reach import best_reach, reaches_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.report import OK, UNTESTED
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
    plan, fates = observed.plan, best.path.ports
    unsure = [port for port, fate in fates.items() if fate.outcome == UNTESTED]
    if len(best.open_ports) + len(unsure) < len(fates):
        wanted = f"all of {wanted_ports(plan)}" if plan.ports_named else "more"
        yield Finding(
            NET_PORT_RANGE,
            ERROR if plan.ports_named else WARNING,
            f"only some ports of {best.label} can be reached",
            best.address.host,
            evidence=evidence(*_stretches(plan, fates)),
            fix=f"Use {_passed(plan, fates)}, or ask the site to open {wanted}.",
        )
    elif unsure and plan.ports_named:
        summary = "failed dials prove nothing, so some of the named ports are untested"
        reasons = evidence(*(f"port {port}: {fates[port].detail}" for port in sorted(unsure)))
        yield Finding(RUN_COLLECTOR_DOWN, WARNING, summary, "ports", evidence=reasons, untested=True)


def narrower(observed: Observed) -> Iterator[Finding]:
    """Names, and addresses that the user named, at which fewer ports pass than at the best."""
    best, plan = observed.derived(best_reach), observed.plan
    shown = set()
    for reach in observed.derived(reaches_of):
        path, named = reach.path, reach.address.named
        if best is None or path is None or not reach.works or not (named or reach.lookup):
            continue
        fates = (path.ports[port] for port in best.open_ports if port in path.ports)
        if path.ip not in shown and any(fate.outcome not in (OK, UNTESTED) for fate in fates):
            shown.add(path.ip)
            yield Finding(
                NET_PORT_RANGE,
                ERROR if named and plan.ports_named else WARNING,
                f"only some ports of {reach.label} can be reached",
                reach.address.host,
                evidence=evidence(*_stretches(plan, path.ports)),
                fix=f"Give workers {best.label} instead, or use {_passed(plan, path.ports)}.",
            )


def _stretches(plan: Plan, fates: Dict[int, Fate]) -> Iterator[str]:
    for detail, alike in itertools.groupby(sorted(fates), key=lambda port: fates[port].detail):
        yield f"{_stretch(plan, list(alike))}: {detail or 'passed'}"


def _passed(plan: Plan, fates: Dict[int, Fate]) -> str:
    runs = itertools.groupby(sorted(fates), key=lambda port: fates[port].outcome == OK)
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
