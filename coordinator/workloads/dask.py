"""Dask, as dask-jobqueue starts it."""

from coordinator.workloads.base import KERNEL_PORTS, InJob, Lines, Manager, Peers, Setting, Setup, Workload
from coordinator.workloads.remarks import (
    about_listening,
    about_node_ports,
    about_ports,
    dictionary,
    login_of,
    tunnel_of,
)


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
    yield from dictionary(options)


def by_tunnel(setup: Setup) -> Lines:
    port = login_of(setup).port
    yield (
        "The scheduler and the other workers must connect to each worker, so each gets a contact port on the "
        "login node, and all data passes through there. That takes one worker process a job, and no nanny."
    )
    yield "security=True needs the cryptography package, and puts keys in a folder that the nodes share."
    yield "Use as SLURMCluster(..., **settings), or with any other cluster of dask-jobqueue."
    yield from map(Setting, ("import os", "import sys"))
    yield Setting(f"tunnel = {tunnel_of(setup).wrapper(f'127.0.0.1:{port}') + ' '!r}")
    addresses = (f'"--{each}-address=tls://127.0.0.1:{{{each}_port}}"' for each in ("listen", "contact"))
    options = [
        "python=tunnel + sys.executable",
        "processes=1",
        "nanny=False",
        "security=True",
        "shared_temp_directory=os.getcwd()",
        f"worker_extra_args=[{', '.join(addresses)}]",
        *[f"job_script_prologue={setup.prelude.splitlines()!r}"] * bool(setup.prelude),
        f'scheduler_options={{"host": "127.0.0.1", "port": {port}, "contact_address": "tls://{{address}}"}}',
    ]
    yield from dictionary(options)


def in_job(setup: Setup) -> Lines:
    yield "The job script starts Dask, so no cluster object is needed. Use as Client(**settings)."
    yield Setting("import os")
    yield from dictionary(['address=os.environ["DASK_SCHEDULER_ADDRESS"]'])


def job_commands(setup: Setup) -> list[str]:
    span = setup.nodes.port_range
    ports = " --worker-port {0}:{1} --nanny-port {0}:{1}".format(*span) if span else ""
    return [
        "export DASK_SCHEDULER_ADDRESS=tcp://$DIALBACK_ADDRESS:$DIALBACK_PORT",
        'dask scheduler --host "$DIALBACK_ADDRESS" --port "$DIALBACK_PORT" &',
        f'on_each_node dask worker "$DASK_SCHEDULER_ADDRESS" --death-timeout 120{ports} &',
        "python3 my_workflow.py  # your program",
    ]


WORKLOAD = Workload(
    "Dask",
    settings,
    manager=Manager.DEFAULT_ROUTE,
    manager_ports=[KERNEL_PORTS],
    inbound=True,
    peers=Peers.MANAGERS,
    takes_node_ports=True,
    in_job=InJob(in_job, job_commands),
    by_tunnel=by_tunnel,
)
