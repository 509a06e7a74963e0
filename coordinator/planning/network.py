"""The part of a plan that concerns ports and paths."""

from coordinator.collector import sockets
from coordinator.options import Options
from probes.plan import Plan


async def amend(plan: Plan, options: Options, scheduler: str) -> Plan:
    hosts = sockets.hosts_to_bind(plan.addresses)
    for port in options.port:
        sockets.close(sockets.bind(hosts, port))
    ports = list(dict.fromkeys(options.port)) or sockets.default_ports(hosts)
    return plan._replace(ports=ports, ports_named=bool(options.port))
