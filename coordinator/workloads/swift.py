"""Swift's coaster workers."""

from coordinator.workloads.base import KERNEL_PORTS, InJob, Lines, Manager, Setting, Setup, Workload
from coordinator.workloads.remarks import about_ports, login_of, prelude_as_remark, tunnel_of


def settings(setup: Setup) -> Lines:
    login = login_of(setup)
    yield from about_ports(login)
    yield from prelude_as_remark(setup)
    yield "For swift.conf, with your site's name for mysite. In the older sites.xml it is internalhostname."
    if login.address:
        yield Setting(f'site.mysite.execution.options.internalHostName: "{login.host}"')
    else:
        yield "No one address serves all nodes, so leave internalHostName out: each worker tries them all."
    if login.port_range:
        low, high = login.port_range
        yield Setting(f'TCPPortRange: "{low}, {high}"')
        yield f"Swift's launcher reads it from a variable: `export GLOBUS_TCP_PORT_RANGE={low},{high}`"
    else:
        yield "Swift takes only a range, so it will listen on a port that was not tested."


def _passive() -> Lines:
    yield "For swift.conf, with your site's name for mysite. Swift then waits for workers, and starts none."
    yield Setting('site.mysite.execution.type: "coaster"')
    yield Setting('site.mysite.execution.jobManager: "local:local"')
    yield Setting('site.mysite.execution.options.workerManager: "passive"')


def by_tunnel(setup: Setup) -> Lines:
    yield from _passive()
    yield Setting('site.mysite.execution.options.internalHostName: "127.0.0.1"')
    worker = f"{tunnel_of(setup).wrapper('http://127.0.0.1:PORT')} worker.pl {{address}} 0 NOLOGGING"
    lines = "\n".join([*setup.prelude.splitlines(), worker])
    yield f"Swift prints a callback URI. Submit jobs that run this, with that URI's port for PORT:\n{lines}"
    yield "Coaster workers have no authentication, so ask for whole nodes."


def in_job(setup: Setup) -> Lines:
    yield from _passive()
    yield Setting("site.mysite.execution.options.internalHostName: ${env.DIALBACK_ADDRESS}")


def job_commands(setup: Setup) -> list[str]:
    span = setup.nodes.port_range
    return [
        *(["export GLOBUS_TCP_PORT_RANGE={},{}".format(*span)] if span else []),
        "swift my_workflow.swift >swift.$$.out 2>&1 &  # your program",
        "manager=$!",
        "until url=$(grep -s Callback swift.$$.out | grep -om1 'http://[0-9.]*:[0-9]*'); do",
        "    kill -0 $manager && sleep 1 || exit",
        "done",
        'on_each_node worker.pl "$url" 0 NOLOGGING &',
        "wait $manager",
    ]


WORKLOAD = Workload(
    "Swift",
    settings,
    manager=Manager.ANY,
    manager_ports=[KERNEL_PORTS],
    in_job=InJob(in_job, job_commands),
    by_tunnel=by_tunnel,
)
