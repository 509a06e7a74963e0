"""Dask, as dask-jobqueue starts it."""

from coordinator.workloads.base import KERNEL_PORTS, Lines, Manager, Peers, Setting, Setup, Workload
from coordinator.workloads.remarks import about_listening, about_node_ports, about_ports, login_of


def settings(setup: Setup) -> Lines:
    login, nodes = login_of(setup), setup.nodes
    yield from about_listening(login)
    yield from about_ports(login)
    yield from about_node_ports(setup)
    options = []
    if nodes.interface and not nodes.is_ipv6:
        options.append(f'interface="{nodes.interface}"')
    else:
        yield "No one interface name fits every worker, so each uses the one that leads to the scheduler."
    if nodes.port_range:
        yield "Each worker on a node needs two of those ports, one being its nanny's."
        ports = '"{}:{}"'.format(*nodes.port_range)
        options.append(f'worker_extra_args=["--worker-port", {ports}, "--nanny-port", {ports}]')
    if setup.prelude:
        options.append(f"job_script_prologue={setup.prelude.splitlines()!r}")
    # The scheduler listens on what it is given, and on the login node its own name may lead to loopback.
    host = login._replace(address=login.ip or login.address).host
    where = f'"interface": "{login.interface}"' if login.by_interface else f'"host": "{host}"'
    options.append(f'scheduler_options={{{where}, "port": {login.port}}}')
    yield "Use as SLURMCluster(..., **settings), or with any other cluster of dask-jobqueue."
    yield from map(Setting, ("settings = dict(", *(f"    {option}," for option in options), ")"))


WORKLOAD = Workload(
    "Dask",
    settings,
    manager=Manager.DEFAULT_ROUTE,
    manager_ports=[KERNEL_PORTS],
    inbound=True,
    peers=Peers.MANAGERS,
    takes_node_ports=True,
)
