"""The ways through for nodes that no address and port serves. Each is offered only if it was seen to work."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.diagnosis.observed import Observed
from coordinator import nodesets
from coordinator.diagnosis.remedy.groups import Assessment, assessment_of
from coordinator.diagnosis.remedy.setups import setup_of
from coordinator.diagnosis.survey import Survey
from coordinator.schedulers import adapter_or_plain
from coordinator.workloads import IN_JOB, PROXY, REVERSE_TUNNEL, TUNNEL
from coordinator.workloads.base import LoginEnd, NodeEnd, Peers, Setup, Tunnel
from probes.network import mtu, proxy, ssh, tunnel, via_proxy

AGENT_FILE = "$HOME/probe-agent.pyz"
REQUEST_FOLDER = "$HOME/.dialback-tunnels"
_PLAIN_PATH = re.compile(r"[\w./+@-]+", re.ASCII)


class Way(NamedTuple):
    name: str
    nodes: Sequence[str]
    setup: Setup


def ways_of(survey: Survey) -> list[Way]:
    """In order of preference."""
    if survey.workload.manager is None or survey.service_is_elsewhere:
        return []
    return [*_in_job(survey), *_by_proxy(survey), *_by_tunnel(survey)]


def chosen_way(survey: Survey) -> Way | None:
    """None where an address serves as many nodes. Leaving some out is simpler than moving the manager."""
    ways, groups = survey.derived(ways_of), survey.derived(assessment_of).groups
    if survey.way:
        return next((way for way in ways if way.name == survey.way), None)
    direct = len(groups[0].nodes) if groups else 0
    better = [way for way in ways if len(way.nodes) > direct and not (groups and way.name == IN_JOB)]
    return max(better, key=lambda way: len(way.nodes), default=None)


def untried_probes(survey: Survey) -> list[str]:
    """Those that might find a way."""
    if not survey.run.jobs or survey.service_is_elsewhere:
        return []
    seen = filter(None, (observed.get(proxy.Observation) for observed in survey.answered().values()))
    plan, workload = survey.run.plan, survey.workload
    usual = plan.addresses[0].host
    helps = {
        "via_proxy": workload.uses_proxy and any(each.proxies and usual not in each.exempt for each in seen),
        "tunnel": workload.by_tunnel and not all(map(_loses_large_packets, survey.answered().values())),
    }
    tried = set(plan.probes)
    if workload.inbound and not plan.settings_of(tunnel.Settings).contact_ports:
        tried.discard("tunnel")  # for another workload, and so in one direction only
    return [name for name in helps if helps[name] and name not in tried]


def _in_job(survey: Survey) -> Iterator[Way]:
    workload, run = survey.workload, survey.run
    is_narrowed = survey.service_decides or any(each.named for each in run.plan.addresses)
    if not workload.in_job or is_narrowed or not adapter_or_plain(run.scheduler).whole_job((), ()):
        return
    if survey.derived(assessment_of).groups and survey.way != IN_JOB:
        return
    # With its manager among the workers, it needs only what a parallel job does.
    among_nodes = workload._replace(
        manager=None, inbound=False, peers=Peers.EVERY, takes_node_ports=True, ipv6=False
    )
    assessment = Assessment(survey, among_nodes)
    for group in assessment.groups[:1]:
        tested = [node for node in group.nodes if (fit := assessment.fit(node)) and not fit.untested]
        setup = setup_of(assessment, group._replace(nodes=tested))
        if len(tested) > 1 and setup.nodes.subnets:
            yield Way(IN_JOB, tested, setup)


def _by_proxy(survey: Survey) -> Iterator[Way]:
    plan = survey.run.plan
    if "via_proxy" not in plan.probes or not survey.workload.uses_proxy or survey.service_decides:
        return
    reaching = defaultdict(list)
    for node, observed in survey.answered().items():
        for each in (observed.get(via_proxy.Observation) or via_proxy.Observation()).attempts:
            if each.works and any(each.host == address.host for address in plan.addresses):
                reaching[each.host, each.port].append(node)
    if reaching:
        host, port = max(reaching, key=lambda each: len(reaching[each]))
        yield Way(PROXY, reaching[host, port], Setup(_login_end(survey, host, port), NodeEnd()))


def _by_tunnel(survey: Survey) -> Iterator[Way]:
    plan, workload = survey.run.plan, survey.workload
    if "tunnel" not in plan.probes or not workload.by_tunnel or (workload.peers and not workload.inbound):
        return
    settings = plan.settings_of(tunnel.Settings)
    seen = {
        node: each
        for node, observed in survey.answered().items()
        if (each := observed.get(tunnel.Observation)) and not _loses_large_packets(observed)
    }
    works = tunnel.Outcome()
    options = f"--tunnel {shlex.quote(settings.host)}"
    if workload.inbound:
        forward, reverse = [node for node in seen if seen[node].contact == works], []
        options += " --contact-ports " + "-".join(map(str, settings.contact_ports))
    else:
        forward = [node for node in seen if seen[node].forward == works]
        reverse = [node for node in seen if seen[node].reverse == works]
    port = next((each.port for each in survey.services if survey.service_decides and each.on_login), 0)
    login = _login_end(survey, ssh.LOOPBACK, port or plan.ports[0])
    for name, nodes, how, first in (
        (TUNNEL, forward, options, []),
        (
            REVERSE_TUNNEL,
            reverse,
            f"--reverse-tunnel {REQUEST_FOLDER}",
            [f"coordinator tunnels {REQUEST_FOLDER}"],
        ),
    ):
        agent = settings.agent
        if not (_PLAIN_PATH.fullmatch(agent) and all(seen[node].has_agent for node in nodes)):
            agent, first = f"python3 {AGENT_FILE}", [f"coordinator agent -o {AGENT_FILE}", *first]
        if nodes:
            yield Way(name, nodes, Setup(login, NodeEnd(), tunnel=Tunnel(f"{agent} exec {how}", first)))


def _loses_large_packets(observed: Observed) -> bool:
    """A tunnel would pass the probe's small messages, and lose the workload's."""
    return any(path.vanishes for path in (observed.get(mtu.Observation) or mtu.Observation()).paths)


def _login_end(survey: Survey, address: str, port: int) -> LoginEnd:
    return LoginEnd(address, address, "", False, survey.run.login.hostname, port, None, [port], False)


def job_script(survey: Survey, setup: Setup, nodes: Sequence[str], exclude: Sequence[str]) -> str:
    """Starts the manager on the job's first node, and a worker on each."""
    job = adapter_or_plain(survey.run.scheduler).whole_job(_hosts(survey, nodes), _hosts(survey, exclude))
    in_job = survey.workload.in_job
    assert job
    assert in_job
    low, high = setup.nodes.port_range or (50000, 59999)
    lines = [
        "#!/bin/bash",
        *job.header,
        'DIALBACK_SET_UP=$(mktemp "$PWD/set-up.XXXXXX") || exit',
        """trap 'rm "$DIALBACK_SET_UP"; kill $(jobs -p) 2>/dev/null' EXIT""",
        """cat >"$DIALBACK_SET_UP" <<'RUNS_ON_EACH_NODE'""",
        "# Add the set-up lines of your own job here, such as `. /etc/profile; module load python`.",
        *setup.prelude.splitlines(),
        '[ "$0" != "${BASH_SOURCE[0]}" ] || exec "$@"',
        "RUNS_ON_EACH_NODE",
        "launch() {",
        *(f"    {line}" for line in job.on_each_node),
        "}",
        'on_each_node() { launch bash "$DIALBACK_SET_UP" "$@"; }',
        '. "$DIALBACK_SET_UP"',
        "PATH=$PATH:/usr/sbin:/sbin",
        f"DIALBACK_ADDRESS=$({setup.nodes.address_listing} | awk -F '[ /]+' '{{print $4; exit}}')",
        f"DIALBACK_PORT=$(({low} + RANDOM % {high - low + 1}))",
        "export DIALBACK_SET_UP DIALBACK_ADDRESS DIALBACK_PORT",
        *in_job.commands(setup),
    ]
    return "\n".join(lines) + "\n"


def _hosts(survey: Survey, names: Sequence[str]) -> list[str]:
    nodes = (survey.nodes[name] for name in names if name in survey.nodes)
    hosts = (each.node.host if each.node else each.name for each in nodes if each.node or each.observed)
    return sorted(filter(nodesets.is_node_name, hosts), key=nodesets.natural_order)
