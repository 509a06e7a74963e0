"""A cluster of any size on which five different faults are mixed, and real agents with the default probes."""

import random

ETH, IB = "10.1.0.1", "10.2.0.1"

FAULTS = {
    "net.no-working-address": lambda login, node: login.block(source=node),
    "dns.loopback": lambda login, node: node.resolves(login, "127.0.1.1"),
    "net.proxy": lambda login, node: node.setenv(http_proxy="http://proxy:3128"),
    "fs.noexec": lambda login, node: node.tmpfs("/tmp", "noexec,mode=1777"),
    "node.no-python": lambda login, node: node.remove_python(),
}


def staged_and_found(lab, size, each):
    """By cause, the nodes that were given it and those that the report blames; and the report."""
    login = lab.host("login", eth0=f"{ETH}/16", ib0=f"{IB}/16")
    nodes = [
        lab.host(f"n{n}", eth0=f"10.1.1.{n}/16", ib0=f"10.2.1.{n}/16", dialback=False)
        for n in range(1, size + 1)
    ]
    unlucky = iter(random.Random(0).sample(nodes, each * len(FAULTS)))
    staged = {code: set() for code in FAULTS}
    for code, cause in FAULTS.items():
        for _ in range(each):
            cause(login, node := next(unlucky))
            staged[code].add(node.name)

    report = login.report("run", "--launcher", lab.launcher, "--nodes", f"n[1-{size}]", "--yes", timeout=900)

    found = {}
    for finding in report.findings:
        if finding["severity"] != "info" and not finding["parent"]:
            found.setdefault(finding["code"], set()).update(finding["nodes"])
    return staged, found, report
