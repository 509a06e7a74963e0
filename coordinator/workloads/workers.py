"""Tools whose workers connect to the login node."""

import shlex

from coordinator.render import wording
from coordinator.workloads.between import Knock, dials_from, listening_range, only_within, peer_dials
from coordinator.workloads.route import Lines, Route, Setting, usable
from probes.network import inbound
from probes.text import count

CONDOR_PORT = 9618


def parsl(route: Route) -> Lines:
    if not route.ip:
        yield f"Parsl takes no host name, and the nodes resolve {route.address} differently."
        return
    yield from _about_listening(route)
    yield from _about_ports(route)
    yield "Use as HighThroughputExecutor(provider=..., **settings)."
    address = f'"{route.ip}"'
    if route.login_interface:
        address = f'address_by_interface("{route.login_interface}")'
        yield Setting("from parsl.addresses import address_by_interface")
    ports = f"worker_port_range={route.port_range}" if route.port_range else f"worker_port={route.port}"
    yield from map(Setting, ("settings = dict(", f"    address={address},", f"    {ports},", ")"))


def dask(route: Route) -> Lines:
    yield from _about_listening(route)
    yield from _about_ports(route)
    yield from _about_inbound(route)
    by_node = dials_from(route.node_ends, peer_dials(route))
    yield from _about_peers(route, by_node)
    span = listening_range(route, [*_inbound_dials(route), *(dial for own in by_node for dial in own)])
    if span:
        yield f"{only_within(span)} Each worker on a node needs two of them, one being its nanny's."
    if not route.node_interface:
        yield "No one interface name fits every worker, so each uses the one that leads to the scheduler."
    yield "Use as SLURMCluster(..., **settings), or with any other cluster of dask-jobqueue."
    where = (
        f'"interface": "{route.login_interface}"' if route.login_interface else f'"host": "{_host(route)}"'
    )
    yield Setting("settings = dict(")
    if route.node_interface:
        yield Setting(f'    interface="{route.node_interface}",')
    if span and span[0] < span[1]:
        ports = '"{}:{}"'.format(*span)
        yield Setting(f'    worker_extra_args=["--worker-port", {ports}, "--nanny-port", {ports}],')
    yield from map(Setting, (f'    scheduler_options={{{where}, "port": {route.port}}},', ")"))


def swift(route: Route) -> Lines:
    yield from _about_ports(route)
    yield "For swift.conf, with your site's name for mysite. In the older sites.xml it is internalhostname."
    yield Setting(f'site.mysite.execution.options.internalHostName: "{_host(route)}"')
    if route.port_range:
        low, high = route.port_range
        yield Setting(f'TCPPortRange: "{low}, {high}"')
        yield f"Swift's launcher reads it from a variable: `export GLOBUS_TCP_PORT_RANGE={low},{high}`"
    else:
        yield "Swift takes only a range, so it will listen on a port that was not tested."


def condor(route: Route) -> Lines:
    if not route.is_own:
        yield f"{route.address} is on no interface of the login node, so NETWORK_INTERFACE cannot name it."
        return
    if CONDOR_PORT not in route.group.ports_tested:
        yield (
            f"This passed on {wording.ports(route.group.ports_tested)}. For HTCondor's own port, test with "
            f"`--target {_host(route)}:{CONDOR_PORT}`."
        )
    yield from _about_inbound(route)
    if span := listening_range(route, _inbound_dials(route)):
        yield f"{only_within(span)} HTCondor's own port on the nodes may be another."
    login = route.login_interface or route.ip
    places = "the submit host and of these nodes" if login == route.node_interface else "the submit host"
    yield f"For the configuration of {places}; it takes a restart:"
    yield Setting(f"NETWORK_INTERFACE = {login}")
    if route.node_interface and route.node_interface != login:
        yield f"On these nodes it is `NETWORK_INTERFACE = {route.node_interface}`"


def env(route: Route) -> Lines:
    yield from _about_ports(route)
    values = {
        "ADDRESS": route.address,
        "PORT": str(route.port),
        "PORT_RANGE": "{}-{}".format(*route.port_range) if route.port_range else "",
        "LOGIN_INTERFACE": usable(route.group.login_interface),
        "NODE_INTERFACE": usable(route.group.node_interface),
        "EXCLUDE": ",".join(route.to_avoid),
    }
    yield from (Setting(f"export DIALBACK_{name}={shlex.quote(value)}") for name, value in values.items())


def _host(route: Route) -> str:
    return f"[{route.address}]" if ":" in route.address else route.address


def _about_listening(route: Route) -> Lines:
    if not route.is_own:
        yield (
            f"{route.address} is on no interface that the run recorded. This tool listens on the address "
            "that it is given, which fails if that is a NAT gateway's."
        )
    elif not route.login_interface:
        yield (
            "The address is literal, as its interface may stand for another. It holds for this login node "
            f"({route.survey.run.login.hostname}) only."
        )


def _about_ports(route: Route) -> Lines:
    passed = route.group.ports_tested
    if route.port_range is None:
        yield (
            f"Seen to pass: {wording.ports(passed)}, and no range. "
            "To test one: `coordinator run --port-range LO-HI`"
        )
        return
    low, high = route.port_range
    tested = sum(low <= port <= high for port in passed)
    if tested > high - low:
        yield f"Every port of {low}-{high} passed."
    else:
        yield f"Of the {high - low + 1:,} ports {low}-{high}, a sample of {tested} was tested, and passed."


def _about_peers(route: Route, by_node: list[list[Knock]]) -> Lines:
    dials = [dial for own in by_node for dial in own]
    need = "Dask's workers also connect to one another."
    if failed := sum(not dial.worked for dial in dials):
        yield (
            f"{need} THAT FAILED in {failed} of {count(len(dials), 'connection')}, so tasks that need "
            "another node's results will fail. `coordinator report --full` says more."
        )
    elif len(by_node) < len(route.members):
        yield (
            f"{need} On this network that was NOT TESTED{' from every node' if dials else ''}. To test it: "
            f"`coordinator run --address {route.address} --probes peers`"
        )


def _inbound_dials(route: Route) -> list[Knock]:
    return [
        Knock(seen.dial.port, seen.dial.worked)
        for member, end in route.node_ends
        if (seen := member.get(inbound.Observation)) and seen.dial and seen.dial.host == end.address
    ]


def _about_inbound(route: Route) -> Lines:
    """These tools also connect from the login node to the workers."""
    dials = _inbound_dials(route)
    need = "This tool also connects from the login node to the nodes."
    if failed := sum(not dial.worked for dial in dials):
        yield f"{need} THAT FAILED on {count(failed, 'node')}: ask the site to allow it."
    elif len(dials) < len(route.members):
        yield f"{need} On this network that was not tested{' on every node' if dials else ''}."
