"""What the nodes' interfaces show when set side by side: a missing link, a bridge, an RDMA port."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from agent.findings.causes.between_nodes import NET_LINK_MISSING, NET_SHARED_BRIDGE, NET_SLOW_LINK
from agent.findings.finding import INFO, LIKELY, WARNING, Finding, evidence
from coordinator.diagnosis.network.links import Networks
from coordinator.diagnosis.network.subnets import local_addresses
from coordinator.diagnosis.survey import Survey
from probes.network import hello, peers
from probes.network.interfaces import DOWN, leads_to_peers
from probes.network.local import is_loopback, needs_scope
from probes.network.records import LocalAddress
from probes.text import clip, count

RDMA = "RDMA"  # the subject of findings about its ports

_Seen = dict[str, peers.Observation]


def _seen(survey: Survey) -> _Seen:
    """From the agents that looked at their interfaces."""
    observations = ((name, observed.get(peers.Observation)) for name, observed in survey.answered().items())
    return {name: seen for name, seen in observations if seen and seen.id}


def _alike(survey: Survey) -> list[_Seen]:
    """Of one group and kind. A glidein has no like that we know of."""
    found: dict[tuple[str, str], _Seen] = defaultdict(dict)
    for name, seen in survey.derived(_seen).items():
        node, job = survey.nodes[name].node, survey.nodes[name].job
        if not (node and node.pilot):
            found[job.job.group if job else "", node.kind if node else ""][name] = seen
    return list(found.values())


def ends_up(survey: Survey, ends: Mapping[str, LocalAddress]) -> dict[str, LocalAddress]:
    seen = survey.derived(_seen)
    return {
        name: end for name, end in ends.items() if name not in seen or end.interface not in seen[name].down
    }


def missing_links(survey: Survey) -> Iterator[Finding]:
    networks, asked = survey.derived(Networks), survey.run.plan.settings_of(peers.Settings).asked
    for network, ends in networks.ends.items():
        if len(ends) < 2 or len({end.address for end in ends.values()}) < 2:
            continue
        if len(ends_up(survey, ends)) == len(survey.answered()):
            continue
        up = {name for name, end in ends_up(survey, ends).items() if leads_to_peers(end, {})}
        for alike in survey.derived(_alike) if up else ():
            having = len(alike.keys() & up)
            # A node may be elsewhere by design, so only a clear majority makes an absence odd.
            odd = alike.keys() - up if 2 * having > len(alike) else (alike.keys() & ends.keys()) - up
            interface = networks.interface(network) if odd else ""
            for name in sorted(odd) if having else ():
                end = ends.get(name)
                state = alike[name].down.get(end.interface) if end else None
                if state or not (end or _has_interface(survey, name, interface, ":" in network)):
                    words = "is down" if state == DOWN else "has no carrier" if state else "is missing"
                    yield Finding(
                        NET_LINK_MISSING,
                        WARNING if state or asked else INFO,
                        f"{interface} {words}, though similar nodes are on that network",
                        network,
                        evidence=evidence(f"it is up on {count(having, 'similar node')}, in {network}"),
                        request=f"bring up {interface} ({network}) on these nodes",
                        nodes=(name,),
                    )


def _has_interface(survey: Survey, name: str, interface: str, ipv6: bool) -> bool:
    """In another subnet, as the nodes of another rack may."""
    return any(
        end.interface == interface.partition(" ")[0]
        and (":" in end.address) == ipv6
        and leads_to_peers(end, {})
        for end in local_addresses(survey.answered()[name])
    )


def shared_bridges(survey: Survey) -> Iterator[Finding]:
    """MPI takes such an address for a way to the other nodes, and connects to the node itself."""
    seen, answered = survey.derived(_seen), survey.answered()
    asked = survey.run.plan.settings_of(peers.Settings).asked
    for network, ends in survey.derived(Networks).ends.items():
        if len(ends) < 2 or len(held := {end.address for end in ends.values()}) > 1:
            continue
        (address,) = held
        if is_loopback(address) or needs_scope(address):
            continue
        holders = [
            name
            for name, end in ends.items()
            if name in seen and seen[name].down.get(end.interface) != DOWN
            # In a container, it is the job's own address.
            if not ((greeted := answered[name].get(hello.Observation)) and greeted.source == address)
        ]
        hosts = {answered[name].result.hostname for name in holders}
        if len(hosts) > 1:
            interface = survey.derived(Networks).interface(network)
            yield Finding(
                NET_SHARED_BRIDGE,
                WARNING if asked else INFO,
                f"each holds {clip(address, 45)} on {interface}, which MPI will try as a way to the others",
                network,
                nodes=tuple(holders),
            )


def rdma_ports(survey: Survey) -> Iterator[Finding]:
    """By count and by the best rate, since devices are numbered differently from node to node."""
    for alike in survey.derived(_alike):
        rates = {
            name: [_gigabits(port.rate) for port in seen.rdma if port.state.endswith(": ACTIVE")]
            for name, seen in alike.items()
        }
        ((usual, having),) = Counter((len(own), max(own, default=0.0)) for own in rates.values()).most_common(
            1
        )
        if not usual[0] or 2 * having <= len(alike):
            continue
        for name, own in rates.items():
            ports = [f"{port.name} is {port.state}, at {port.rate or 'no rate'}" for port in alike[name].rdma]
            norm = f"{count(having, 'similar node')}: {count(usual[0], 'active port')}, at {usual[1]:g} Gb/s"
            if len(own) < usual[0]:
                cause, summary = NET_LINK_MISSING, "fewer RDMA ports are active than on similar nodes"
            elif max(own) <= usual[1] / 2:
                cause, summary = NET_SLOW_LINK, "the RDMA link runs at a lower rate than on similar nodes"
            else:
                continue
            yield Finding(
                cause,
                WARNING if ports else INFO,
                summary,
                RDMA,
                LIKELY,
                evidence(*(clip(port, 120) for port in ports[:4]), norm),
                request="check the RDMA ports and cables of these nodes (`ibstat`)",
                nodes=(name,),
            )


def _gigabits(rate: str) -> float:
    number = rate.partition(" ")[0]
    return float(number) if number.replace(".", "", 1).isdecimal() else 0.0
