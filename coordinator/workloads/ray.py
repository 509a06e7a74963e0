"""Ray, with its head on the login node."""

from coordinator.workloads.base import KERNEL_PORTS, Lines, Manager, Peers, Setting, Setup, Span, Workload
from coordinator.workloads.remarks import about_node_ports, about_ports, login_of, ports_text, shell_prelude

HEAD_PORT = 6379
# Each of these is chosen by the kernel unless it is set.
_SERVICES = (
    "node-manager-port",
    "object-manager-port",
    "runtime-env-agent-port",
    "dashboard-agent-grpc-port",
    "dashboard-agent-listen-port",
    "metrics-export-port",
)
FEWEST_WORKER_PORTS = 8


def settings(setup: Setup) -> Lines:
    login, nodes = login_of(setup), setup.nodes
    if not login.ip:
        yield f"Ray takes no host name for its head, and the nodes resolve {login.address} differently."
        return
    span = login.port_range if login.some_ports_blocked else None
    is_named = len(login.ports_tested) == 1  # by --port or --target
    port = span[0] if span else login.port if is_named else HEAD_PORT
    head = [f"--node-ip-address={login.ip}", f"--port={port}", *_ports_within(span)]
    worker = [f"--address={login._replace(address=login.ip).host}:{port}", *_ports_within(nodes.port_range)]
    if span:
        yield from about_ports(login)
    elif is_named or HEAD_PORT not in login.ports_tested:
        yield (
            f"The head listens on many ports, and only {ports_text(login.ports_tested)} passed: "
            "the others were NOT TESTED. To test them: `coordinator run --workload ray`"
        )
    yield from about_node_ports(setup)
    if login.is_slow:
        yield "For the nodes: despite its name, this is how long Ray waits for a connection to its head."
        yield Setting("export RAY_gcs_grpc_min_reconnect_backoff_ms=20000")
    yield from shell_prelude(setup)
    yield f"On the login node ({login.hostname}): `ray start --head $RAY_HEAD_OPTIONS`"
    yield Setting(f'RAY_HEAD_OPTIONS="{" ".join(head)}"')
    yield "On each node: `ray start --block $RAY_WORKER_OPTIONS`"
    yield Setting(f'RAY_WORKER_OPTIONS="{" ".join(worker)}"')


def _ports_within(span: Span | None) -> list[str]:
    """The first port is left for the head."""
    if span is None:
        return []
    options = [f"--{service}={port}" for port, service in enumerate(_SERVICES, span[0] + 1)]
    return [*options, f"--min-worker-port={span[0] + len(options) + 1}", f"--max-worker-port={span[1]}"]


WORKLOAD = Workload(
    "Ray",
    settings,
    manager=Manager.DEFAULT_ROUTE,
    manager_ports=[range(HEAD_PORT, HEAD_PORT + 1), range(10002, 20000), KERNEL_PORTS],
    fewest_ports=1 + len(_SERVICES) + FEWEST_WORKER_PORTS,
    gives_up_soon=True,
    inbound=True,
    peers=Peers.MANAGERS,
    takes_node_ports=True,
)
