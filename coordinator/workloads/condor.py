"""HTCondor's daemons, as glideins start them on the nodes of another cluster."""

from coordinator.workloads.base import Lines, Manager, Setting, Setup, Workload
from coordinator.workloads.remarks import login_of, ports_text, prelude_as_remark

PORT = 9618


def settings(setup: Setup) -> Lines:
    login, on_nodes = login_of(setup), setup.nodes.interface
    if not login.interface:
        yield f"{login.address} is on no interface of the login node, so NETWORK_INTERFACE cannot name it."
        return
    if PORT not in login.ports_tested:
        yield (
            f"This passed on {ports_text(login.ports_tested)}. For HTCondor's own port, test with "
            f"`--target {login.host}:{PORT}`."
        )
    yield from prelude_as_remark(setup)
    value = login.interface if login.by_interface else login.ip
    places = "the submit host and of these nodes" if value == on_nodes else "the submit host"
    yield f"For the configuration of {places}; it takes a restart:"
    yield Setting(f"NETWORK_INTERFACE = {value}")
    if on_nodes and on_nodes != value:
        yield f"On these nodes it is `NETWORK_INTERFACE = {on_nodes}`"
    yield "Nodes to which the submit host cannot connect also need `CCB_ADDRESS = $(COLLECTOR_HOST)`"


WORKLOAD = Workload(
    "HTCondor",
    settings,
    manager=Manager.NAME,
    manager_ports=[range(PORT, PORT + 1)],
    inbound=True,
    has_broker=True,
)
