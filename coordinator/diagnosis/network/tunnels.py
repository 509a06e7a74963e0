"""Findings about ssh tunnels and the job's proxy."""

from collections.abc import Iterator

from agent.diagnosis.network.ssh import SITE_RULES, tunnel_failed
from agent.findings.causes.paths import NET_PROXY, NET_PROXY_ONLY, NET_TUNNEL_WORKS
from agent.findings.finding import INFO, WARNING, Finding, evidence
from coordinator.diagnosis.survey import Survey
from probes.network import ssh, tunnel, via_proxy
from probes.network.targets import Target

OPTION = "--tunnel-host"


def tunnel_rule(survey: Survey) -> Iterator[Finding]:
    if "tunnel" not in survey.run.plan.probes:
        return
    for node, observed in survey.answered().items():
        if seen := observed.get(tunnel.Observation):
            yield from (each._replace(nodes=(node,)) for each in _of_node(survey, seen))


def _of_node(survey: Survey, seen: tunnel.Observation) -> Iterator[Finding]:
    host, workload = survey.run.plan.settings_of(tunnel.Settings).host, survey.workload
    forward, reverse = seen.forward, seen.reverse
    if forward.kind:
        is_spare = reverse and not reverse.kind and not workload.inbound
        failed = tunnel_failed(*forward, INFO if is_spare else WARNING, host, OPTION)
        other_way = ""
        if reverse and reverse.kind in (ssh.NO_HELPER, forward.kind):
            other_way = reverse.words or "the same"
        elif reverse and reverse.kind:
            yield tunnel_failed(*reverse, WARNING)
        elif is_spare:
            yield _works("from the login node to the node")
        elif reverse:
            other_way = f"works, but gives {workload.title} no way to connect to its workers"
        yield failed._replace(
            evidence=(*failed.evidence, *evidence(other_way and f"the other way: {other_way}"))
        )
    elif seen.contact and seen.contact.kind:
        failed = tunnel_failed(*seen.contact, WARNING if workload.inbound else INFO, host, OPTION)
        why = evidence("this is of a port that leads back to the node (ssh -R); one from the node works")
        yield failed._replace(evidence=(*why, *failed.evidence))
    else:
        yield _works(f"from the node to {host.rpartition('@')[2]}")


def _works(direction: str) -> Finding:
    summary = f"an ssh tunnel {direction} carries the connection"
    proof = evidence("the run's certificate came through it")
    return Finding(NET_TUNNEL_WORKS, INFO, summary, evidence=proof, fix=SITE_RULES)


def proxy_rule(survey: Survey) -> Iterator[Finding]:
    for node, observed in survey.answered().items() if "via_proxy" in survey.run.plan.probes else ():
        seen = observed.get(via_proxy.Observation)
        if not (seen and seen.attempts):
            continue
        best = max(seen.attempts, key=lambda each: each.works)
        where = Target(best.host, best.port).name
        reply = evidence(f"{where}, by CONNECT to the proxy in {best.variable}: {best.reply}")
        if best.works:
            summary = f"{best.host} is reached only through the job's proxy"
            finding = Finding(NET_PROXY_ONLY, WARNING, summary, best.host, evidence=reply)
        else:
            fix = "A proxy often allows only a few ports. Ask the site which, and test one with --port."
            if "407" in best.reply:
                fix = "It wants a password, which test jobs lack. Use `probe-agent check` in your job."
            finding = Finding(NET_PROXY, WARNING, "the job's proxy does not lead to the login node either")
            finding = finding._replace(evidence=reply, fix=fix)
        yield finding._replace(nodes=(node,))
