"""On how many nodes could some setting make a workload run? Decided by real dials, and never by dialback.

A fault of the job's environment is no obstacle, since a line in the job script mends it.
"""

import itertools

from tests.trials import dials
from tests.trials.job import CONNECT_TIMEOUT
from tests.trials.workloads import WITH_WAYS, Needs

EPHEMERAL_PORT = 61500  # stands for those that the kernel picks, and is none of them


def most_nodes(site, needs):
    ports = [EPHEMERAL_PORT, *[site.open_ports[0]] * needs.chooses_ports]
    addresses = {host.name: host.addresses for host in site.hosts}
    for name, address in site.fabric.items():
        addresses[name].append(address)
    working = working_dials(site, addresses, ports)
    direct = largest_group(needs, addresses, ports, working)
    # A way through is asked for only where not even one node could work without it.
    if site.workload not in WITH_WAYS or largest_group(
        needs._replace(between_nodes=False), addresses, ports, working
    ):
        return direct
    if site.ssh == "to login" or (site.ssh and not needs.from_login):
        return len(site.nodes)
    return largest_group(Needs(between_nodes=True), addresses, ports, working)  # with the manager on a node


def working_dials(site, addresses, ports):
    """Every (host, address, port) that carries a large message both ways."""
    program = ("python3", "-IS", dials.__file__)
    seconds = CONNECT_TIMEOUT + site.connect_seconds
    try:
        for server in [host.start(*program, "serve", *ports) for host in site.hosts]:
            assert server.stdout.readline(), server.stderr.read()
        targets = [f"{address},{port}" for own in addresses.values() for address in own for port in ports]
        diallers = {host.name: host.start(*program, "dial", seconds, *targets) for host in site.hosts}
        working = set()
        for name, dialler in diallers.items():
            printed, errors = dialler.communicate()
            assert dialler.returncode == 0, errors
            working |= {(name, to, int(port)) for to, port in (each.split(",") for each in printed.split())}
        return working
    finally:
        for host in site.hosts:
            host.end_processes()


def largest_group(needs, addresses, ports, working):
    """`addresses` has each host's, in the same order of networks. The login node may lack the last."""
    nodes = [name for name in addresses if name != "login"]
    usable = [index for index, each in enumerate(addresses[nodes[0]]) if needs.takes_ipv6 or ":" not in each]

    def one_setting_serves(pairs):
        return any(
            all((caller, addresses[called][index], port) in working for caller, called in pairs)
            for index in usable
            if all(index < len(addresses[called]) for _, called in pairs)
            for port in ports
        )

    def could_run(group):
        to_login = [(node, "login") for node in group] * needs.to_login
        to_nodes = [("login", node) for node in group] * needs.from_login
        to_nodes += list(itertools.permutations(group, 2)) * needs.between_nodes
        return one_setting_serves(to_login) and one_setting_serves(to_nodes)

    sizes = range(len(nodes), needs.fewest_nodes - 1, -1)
    return next((size for size in sizes if any(map(could_run, itertools.combinations(nodes, size)))), 0)
