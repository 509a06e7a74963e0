"""Findings about a path that connects: delays, large packets, idle connections and source addresses."""

import re
from typing import Iterator

from agent.diagnosis.network.outcome import COLLECTOR_BUSY
from agent.diagnosis.network.reach import best_reach, black_holes, chosen_reach, reaches_of
from agent.diagnosis.network.services import targets_of
from agent.diagnosis.observed import Observed
from agent.findings.causes import paths as causes
from agent.findings.causes.own import PROBE_FAILED, RUN_COLLECTOR_DOWN
from agent.findings.finding import ERROR, INFO, LIKELY, WARNING, Finding, evidence
from probes.network import hello, idle, proxy
from probes.network.records import TIMEOUT
from probes.pilot import service
from probes.text import duration, listing

CLOCK_TOLERANCE = 10.0  # far more than a node that keeps time is ever off
_HOST = re.compile(r"[\w.:%-]+")  # a pilot reports its own, and they go into a shell line


def slow_connections(observed: Observed) -> Iterator[Finding]:
    """Information, unless the workload is known to give up so soon."""
    reaches = [*observed.derived(reaches_of), *(reach for _, reach in observed.derived(targets_of))]
    slow = {r.address.host: r for r in reversed(reaches) if r.is_slow and r.is_usable}
    for host, reach in slow.items():
        if not (reach.lookup and reach.path and reach.path.ip in slow):
            said = f"each one took about {duration(round(reach.outcome.seconds))}"
            summary = f"connections to {reach.label} are slow to open"
            yield Finding(causes.NET_SLOW_CONNECT, INFO, summary, host, LIKELY, evidence(said))


def large_packets(observed: Observed) -> Iterator[Finding]:
    best = observed.derived(best_reach)
    for sizes in observed.derived(black_holes):
        through = [r for r in observed.derived(reaches_of) if r.path and r.path.ip == sizes.host]
        if best is None or not through:
            continue
        label = through[0].label
        passes, vanishes = f"{sizes.passes} bytes", sizes.vanishes
        request = f"set the MTU to {sizes.passes} at both ends, or let ICMP 'too big' through"
        yield Finding(
            causes.NET_MTU_BLACKHOLE,
            ERROR if best.stalls or any(reach.address.named for reach in through) else WARNING,
            f"connections to {label} open, and then packets over {passes} vanish",
            sizes.host,
            evidence=evidence(
                f"{passes} pass both ways and {vanishes} do not; the node's MTU is {sizes.mtu}"
            ),
            fix="" if best.stalls else f"Give workers {best.label} instead, or ask the site to {request}.",
            request=request,
        )


def idle_connection(observed: Observed) -> Iterator[Finding]:
    observation = observed.get(idle.Observation)
    if observation is None or observed.derived(best_reach) is None:
        return
    hold = duration(observed.plan.settings_of(idle.Settings).seconds)
    if observation.skipped or (observation.error and observed.overloaded):
        yield Finding(
            PROBE_FAILED if observation.skipped else RUN_COLLECTOR_DOWN,
            WARNING,
            "whether a quiet connection survives is untested",
            "idle",
            evidence=evidence(observation.skipped or COLLECTOR_BUSY),
            fix="Run it again on fewer nodes, and keep the collector up until the jobs end.",
            untested=True,
        )
    elif observation.error:
        how = f"it was cut after {duration(round(observation.after))} ({observation.error})"
        if observation.error == TIMEOUT:
            how = "it carried nothing more, and neither end was told"
        yield Finding(
            causes.NET_IDLE_DROPPED,
            ERROR,
            f"a connection to the login node does not survive {hold} of quiet",
            observation.host,
            evidence=evidence(how, "a new connection worked straight afterwards"),
            fix=f"Turn on heartbeats or TCP keep-alive, well under {hold} apart. A shorter --idle-hold "
            "shows what survives.",
        )


def translation(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(hello.Observation)
    if seen and seen.seen_as != seen.source:
        summary = f"connections to {seen.host} pass through NAT"
        yield Finding(
            causes.NET_NAT, INFO, summary, seen.host, evidence=evidence(f"they arrive from {seen.seen_as}")
        )


def clock(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(hello.Observation)
    if seen and abs(seen.clock_offset) - seen.round_trip / 2 > CLOCK_TOLERANCE:
        side = "ahead of" if seen.clock_offset > 0 else "behind"
        detail = f"by {duration(round(abs(seen.clock_offset)))}"
        yield Finding(
            causes.CLOCK_SKEW, WARNING, f"the clock is {side} the login node's", evidence=evidence(detail)
        )


def interface_names(observed: Observed) -> Iterator[Finding]:
    best = chosen_reach(observed)
    if best is None or best.path is None or best.path.dial.own:
        return
    there, here = best.address.interface, best.path.dial.interface
    if there and here and there.partition(":")[0] != here:  # eth0:1 is a label on eth0
        yield Finding(
            causes.NET_INTERFACE_DIFFERS,
            INFO,
            f"the path to {best.address.host} is {there} on the login node and {here} on the node",
            best.address.host,
            fix=f"Where a tool takes an interface, give {there} to the login side and {here} to the workers.",
        )


def proxies(observed: Observed) -> Iterator[Finding]:
    observation = observed.get(proxy.Observation)
    if not (observation and observation.proxies):
        return
    best, typed = chosen_reach(observed), observed.get(service.Observation)
    hosts = [best.address.host] if best else []
    hosts += [
        target.host for target, reach in observed.derived(targets_of) if reach.works and not target.role
    ]
    hosts += [answer.typed.host for answer in service.best_answers(typed)] if typed else []
    settings = sorted(observation.proxies.items())
    for host in sorted(set(filter(_HOST.fullmatch, hosts)).difference(observation.exempt)):
        line = f'export no_proxy="${{no_proxy:-${{NO_PROXY:-localhost}}}},{host}"'
        yield Finding(
            causes.NET_PROXY,
            WARNING,
            f"a worker that speaks HTTP or gRPC would send its connection to {host} to a proxy",
            host,
            evidence=evidence(
                *(f"{name} names {where}" if where else f"{name} is set" for name, where in settings),
                f"no_proxy covers {listing(observation.exempt)}, and not {host}"
                if observation.exempt
                else f"no_proxy does not cover {host}",
            ),
            fix=f"Add this to the job, before the worker starts:\n{line}",
            prelude=line,
        )
