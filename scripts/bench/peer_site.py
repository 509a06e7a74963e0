"""A lab of real hosts on two networks, for the benchmarks of tests between nodes."""

from tests.lab import Lab, Report
from tests.lab.host import Host

SUBNETS = {"eth0": "10.1.0.0/16", "ib0": "10.2.0.0/16"}


def build(lab: Lab, size: int) -> tuple[Host, list[Host]]:
    login = lab.host("login", eth0="10.1.0.1/16", ib0="10.2.0.1/16")
    ends = {f"n{n}": f"{1 + n // 250}.{1 + n % 250}/16" for n in range(1, size + 1)}
    nodes = [
        lab.host(name, eth0=f"10.1.{end}", ib0=f"10.2.{end}", dialback=False) for name, end in ends.items()
    ]
    # All namespaces share one table of 1,024 learned neighbours. Permanent ones do not count.
    entries = [
        f"neighbour replace {ends[0].ip} lladdr {_hardware(host, name)} dev {name}"
        for host in (login, *nodes)
        for name, ends in host.interfaces.items()
    ]
    for host in (login, *nodes):
        host.ip(*entries)
    return login, nodes


def run(lab: Lab, login: Host, size: int, probes: str) -> Report:
    options = ("--launcher", lab.launcher, "--nodes", f"n[1-{size}]", "--probes", probes, "--yes")
    return login.report("run", *options, timeout=900)


def _hardware(host: Host, interface: str) -> str:
    return str(host.read(f"/sys/class/net/{interface}/address")).strip()
