"""A worker of the user's own, which is given the login node's name and a port."""

import shlex

from coordinator.workloads.base import InJob, Lines, Manager, Setting, Setup, Workload
from coordinator.workloads.remarks import about_ports, login_of, shell_prelude


def settings(setup: Setup) -> Lines:
    login, interfaces = login_of(setup), setup.nodes.interfaces
    if setup.tunnel:
        yield "Listen on DIALBACK_PORT, and start a worker as:\n$DIALBACK_WRAPPER ./my_worker {host} {port}"
    else:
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
    if setup.tunnel:
        wrapper = setup.tunnel.wrapper(f"{login.host}:{login.port}")
        yield Setting(f'export DIALBACK_WRAPPER="{wrapper}"')


def in_job(setup: Setup) -> Lines:
    yield "The job script sets DIALBACK_ADDRESS and DIALBACK_PORT."
    yield Setting(f"export DIALBACK_EXCLUDE={shlex.quote(','.join(setup.exclude))}")


def job_commands(setup: Setup) -> list[str]:
    return [
        './my_manager "$DIALBACK_PORT" &  # your manager',
        "manager=$!",
        'until ss -ltn | grep -q ":$DIALBACK_PORT "; do',
        "    kill -0 $manager && sleep 1 || exit",
        "done",
        'on_each_node ./my_worker "$DIALBACK_ADDRESS" "$DIALBACK_PORT" &  # your worker',
        "wait $manager",
    ]


WORKLOAD = Workload(
    "your workers",
    settings,
    manager=Manager.NAME,
    uses_proxy=True,
    in_job=InJob(in_job, job_commands),
    by_tunnel=settings,
)
