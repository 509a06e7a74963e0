"""A worker of the user's own, which is given the login node's name and a port."""

import shlex

from coordinator.workloads.base import Lines, Manager, Setting, Setup, Workload
from coordinator.workloads.remarks import about_ports, login_of, shell_prelude


def settings(setup: Setup) -> Lines:
    login, interfaces = login_of(setup), setup.nodes.interfaces
    yield from about_ports(login)
    yield from shell_prelude(setup)
    values = {
        "ADDRESS": login.address,
        "PORT": str(login.port),
        "PORT_RANGE": "{}-{}".format(*login.port_range) if login.port_range else "",
        "LOGIN_INTERFACE": login.interface,
        "NODE_INTERFACE": interfaces[0] if len(interfaces) == 1 else "",
        "EXCLUDE": ",".join(setup.exclude),
    }
    yield from (Setting(f"export DIALBACK_{name}={shlex.quote(value)}") for name, value in values.items())


WORKLOAD = Workload("your workers", settings, manager=Manager.NAME, uses_proxy=True)
