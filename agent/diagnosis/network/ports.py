"""Findings about ports, on an address that works."""

from typing import Iterator

from agent.diagnosis.causes.paths import NET_PORT_RANGE
from agent.diagnosis.finding import ERROR, WARNING, Finding, evidence
from agent.diagnosis.network.reach import best_reach
from agent.diagnosis.observed import Observed
from agent.diagnosis.report import OK, UNTESTED
from probes.text import listing


def rule(observed: Observed) -> Iterator[Finding]:
    best = observed.derived(best_reach)
    if best is None or best.path is None:
        return
    closed = {port: fate for port, fate in best.path.ports.items() if fate.outcome not in (OK, UNTESTED)}
    if closed:
        yield Finding(
            NET_PORT_RANGE,
            ERROR if observed.plan.ports_named else WARNING,
            f"only some ports of {best.label} can be reached",
            best.address.host,
            evidence=evidence(*(f"port {port}: {fate.detail}" for port, fate in sorted(closed.items()))),
            fix=f"Use a port that passed ({listing(best.open_ports)}), or ask the site to open more.",
        )
