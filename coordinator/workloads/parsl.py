"""Parsl's HighThroughputExecutor."""

from coordinator.workloads.base import Lines, Manager, Setting, Setup, Workload
from coordinator.workloads.remarks import about_listening, about_ports, login_of


def settings(setup: Setup) -> Lines:
    login = login_of(setup)
    options = [f"worker_port_range={login.port_range}" if login.port_range else f"worker_port={login.port}"]
    if not login.address:
        yield "No one address serves all nodes, so none is set: each worker tries them all."
    elif not login.ip:
        yield f"Parsl takes no host name, and the nodes resolve {login.address} differently."
        return
    else:
        yield from about_listening(login)
        address = f'address_by_interface("{login.interface}")' if login.by_interface else f'"{login.ip}"'
        options.insert(0, f"address={address}")
    yield from about_ports(login)
    if not login.port_range:
        yield "worker_port needs Parsl 2025.06.30 or later. Earlier releases need a range."
    provider = "SlurmProvider(..., worker_init=worker_init)" if setup.prelude else "..."
    yield f"Use as HighThroughputExecutor(provider={provider}, **settings)."
    if login.by_interface:
        yield Setting("from parsl.addresses import address_by_interface")
    if setup.prelude:
        yield Setting(f"worker_init = {setup.prelude!r}")
    yield from map(Setting, ("settings = dict(", *(f"    {option}," for option in options), ")"))


WORKLOAD = Workload("Parsl", settings, manager=Manager.ANY, manager_ports=[range(54000, 55001)])
