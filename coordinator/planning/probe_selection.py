"""Which probes run, and why. No I/O."""

import difflib

from coordinator.errors import BadInput
from coordinator.planning.facts import Facts
from coordinator.planning.needs import environment, host, network, pmi, resources, transfer, tunnel
from coordinator.planning.needs.base import Why
from coordinator.workloads import workload
from probes.catalog import PROBES

ALWAYS = "addresses"  # it finds the address at which the other probes reach the collector
PLANNERS = (
    network.PLANNERS
    | host.PLANNERS
    | environment.PLANNERS
    | transfer.PLANNERS
    | resources.PLANNERS
    | pmi.PLANNERS
    | tunnel.PLANNERS
)


def asked_for(facts: Facts) -> list[str]:
    """Everything that asks for probes by name: --probes, --like and --workload."""
    needs = workload(facts.options.workload)
    connections = {"inbound": needs.inbound, "peers": needs.peers}
    return [*facts.options.named_probes, *facts.user_job.probes, *filter(connections.get, connections)]


def select_probes(facts: Facts) -> dict[str, Why]:
    """In the catalog's order, in which the agent starts them."""
    asked = asked_for(facts)
    for name in asked:
        if name not in (*PROBES, "default"):
            near = "".join(f" Did you mean {word}?" for word in difflib.get_close_matches(name, PROBES, 1))
            raise BadInput(f"--probes: there is no probe {name!r}.{near} `coordinator probes` lists them.")
    selected = {}
    for name, probe in PROBES.items():
        if name in asked:
            selected[name] = Why.ASKED
        elif name == ALWAYS or (probe.default and "default" in asked):
            selected[name] = Why.DEFAULT
        elif name in PLANNERS and any(getattr(facts.options, option) for option in PLANNERS[name].options):
            selected[name] = Why.IMPLIED
    return selected
