"""A healthy site, as a seed draws it."""

import random

from tests.trials.workloads import PORT

ASKED_PORTS = range(PORT, PORT + 1000)  # what a user who has heard of a firewall asks dialback to search
# Dask, Parsl and Ray look up the route to this address to learn their own. A site's routers hold it.
INTERNET = "8.8.8.8"


def dice(seed, purpose):
    """A generator for each purpose, so that a new fault or oddity leaves most seeds' sites as they were."""
    return random.Random(f"{seed} {purpose}")


class Site:
    """A login host and nodes with a shared home. Names lead to the first network, which may cross a router.

    A host's interfaces are in the order of the networks.
    """

    def __init__(self, lab, seed, workload):
        rng = dice(seed, "topology")
        self.lab, self.workload = lab, workload
        size = rng.choice([2, 2, 2, 3, 3, 4])
        self.networks = range(rng.choice([1, 2, 2]))
        self.routed = rng.random() < 0.35
        self.ipv6 = rng.choice(["none", "link-local", "link-local", "none" if self.routed else "global"])
        naming = rng.choice(["same", "same", "login differs", "last node differs"])
        low = rng.randrange(PORT + 100, PORT + 600)
        self.open_ports = range(low, low + rng.randrange(100, 300))  # if a firewall leaves only some
        self.asks_port_range = False
        self.ssh = ""  # where nothing else is open: "to login", or "to nodes"
        self.connect_seconds = 0
        self.dispensable = set()  # names of nodes that work, but so slowly that a remedy may leave them out
        self.fabric = {}  # by node, its address on a further network that only nodes are on

        self.login = self._host("login", 1, "10.1.0", naming == "login differs")
        self.node_subnet = "10.3.0.0/24" if self.routed else "10.1.0.0/24"
        self.nodes = [
            self._host(f"n{n}", 20 + n, self.node_subnet[:6], naming == "last node differs" and n == size)
            for n in range(1, size + 1)
        ]
        self.hosts = [self.login, *self.nodes]
        if self.routed:
            self.router = self.add_router("router", up="10.1.0.254/24", down="10.3.0.254/24")
            self.login.route(self.node_subnet, via=self.router)
            for node in self.nodes:
                node.route(via=self.router)

    def __str__(self):
        lines = [f"{'a router' if self.routed else 'no router'}, IPv6: {self.ipv6}"]
        for host in self.hosts:
            links = (f"{name} {' '.join(map(str, each))}" for name, each in host.interfaces.items())
            lines.append(f"{host}: {', '.join(links)}")
        return "\n".join(lines)

    def add_router(self, name, **interfaces):
        router = self.lab.router(name, **interfaces)
        router.ip(f"address add {INTERNET}/32 dev lo")
        return router

    def _host(self, name, number, first_network, other_names):
        names = ("ens3", "ibp1s0") if other_names else ("eth0", "ib0")
        addresses = [[f"{first_network}.{number}/24"], [f"10.2.0.{number}/24"]]
        if self.ipv6 == "global":
            addresses[0].append(f"fd01::{number}/64")
        interfaces = {names[network]: addresses[network] for network in self.networks}
        return self.lab.host(name, link_local=self.ipv6 != "none", shared_home=True, **interfaces)


def interface(host, network=0):
    return list(host.interfaces)[network]


def addresses(host, network=0):
    return [str(each.ip) for each in host.interfaces[interface(host, network)]]


def address(host, network=0):
    return addresses(host, network)[0]
