"""The outcome of every address and port that a node dialled, as a report lists it."""

from typing import Tuple

from agent.diagnosis.network.reach import reaches_of
from agent.diagnosis.observed import Observed
from agent.diagnosis.pilot.addresses import tried_by
from agent.findings.report import AddressOutcome


def outcomes_of(observed: Observed) -> Tuple[AddressOutcome, ...]:
    found = [
        AddressOutcome(tried.typed.host, tried.typed.port, tried.outcome.code, tried.outcome.seconds)
        for tried in observed.derived(tried_by)
    ]
    ports = observed.plan.ports
    for reach in observed.derived(reaches_of):
        host, overall, path = reach.address.host, reach.outcome, reach.path
        by_port = path.ports if path and overall is path.outcome else {}  # or the name itself is at fault
        for port in (*ports, *sorted(by_port.keys() - set(ports))):  # a search may have dialled more
            outcome = by_port.get(port, overall)
            found.append(AddressOutcome(host, port, outcome.code, outcome.seconds))
    return tuple(found)
