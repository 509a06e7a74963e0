"""Parsl's HighThroughputExecutor."""

from coordinator.workloads.base import InJob, Lines, Manager, Setting, Setup, Workload
from coordinator.workloads.remarks import about_listening, about_ports, dictionary, login_of, tunnel_of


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
    yield from dictionary(options)


def by_tunnel(setup: Setup) -> Lines:
    provider = "SlurmProvider(..., worker_init=worker_init)" if setup.prelude else "..."
    yield f"Use as HighThroughputExecutor(provider={provider}, **settings), with Parsl 2025.06.30 or later."
    yield Setting("from parsl.executors.high_throughput.executor import DEFAULT_LAUNCH_CMD")
    if setup.prelude:
        yield Setting(f"worker_init = {setup.prelude!r}")
    yield Setting(f"tunnel = {tunnel_of(setup).wrapper('127.0.0.1:{worker_port}') + ' '!r}")
    yield "Parsl formats the command twice, which leaves {port} for the tunnel to fill in."
    command = 'tunnel + DEFAULT_LAUNCH_CMD.replace("{worker_port}", "{{{{port}}}}")'
    yield from dictionary(['address="127.0.0.1"', f"launch_cmd={command}", "encrypted=True"])


def in_job(setup: Setup) -> Lines:
    yield "Use as HighThroughputExecutor(**settings), in the program that the job script starts."
    yield Setting("import os")
    yield Setting("from parsl.launchers import WrappedLauncher")
    yield Setting("from parsl.providers import LocalProvider")
    launch = 'worker_init=os.environ["DIALBACK_INIT"], launcher=WrappedLauncher("on_each_node")'
    ports = [f"worker_port_range={setup.nodes.port_range}"] * bool(setup.nodes.port_range)
    yield from dictionary(
        ['address=os.environ["DIALBACK_ADDRESS"]', *ports, f"provider=LocalProvider({launch})"]
    )


def job_commands(setup: Setup) -> list[str]:
    return [
        'export DIALBACK_INIT="$(declare -f launch on_each_node)"',
        "python3 my_workflow.py  # your program",
    ]


WORKLOAD = Workload(
    "Parsl",
    settings,
    manager=Manager.ANY,
    manager_ports=[range(54000, 55001)],
    in_job=InJob(in_job, job_commands),
    by_tunnel=by_tunnel,
)
