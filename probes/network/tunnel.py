"""Whether an ssh tunnel carries a connection to the collector: from the node, or else to it."""

import contextlib
import os
import random
import re
import time
from typing import List, NamedTuple, Optional, Sequence

from probes.context import WRAP_UP, Context, Endpoint
from probes.host.isolated_call import CannotFork, isolated
from probes.network import channel, reverse_tunnel, ssh
from probes.network.busy import Busy
from probes.network.ssh import LOCAL, REMOTE, Failure, Forward

LONGEST_TURN = 40.0  # nodes log in one after another, so as not to crowd out the site's other users
BUSY_PATIENCE = 40.0
REVERSE_WAIT = 30.0


class Settings(NamedTuple):
    host: str = ""  # the login node, as ssh on a node should name it
    agent: str = ""  # the path of probe-agent on the login node
    contact_ports: Sequence[int] = ()  # first and last; for a workload that connects to its workers


class Outcome(NamedTuple):
    kind: str = ""  # of failure; empty if the run's certificate came through
    words: str = ""


class Observation(NamedTuple):
    forward: Outcome = Outcome()  # ssh from the node to the login node
    contact: Optional[Outcome] = None  # the same, and from a port there back to the node
    reverse: Optional[Outcome] = None  # ssh from the login node to the node
    has_agent: bool = False


def observe(context: Context) -> Observation:
    settings = context.plan.settings_of(Settings)
    job_number = int("0" + re.split(r"\D", context.arguments.get("job", ""))[-1])
    time.sleep(context.timeout((job_number + ssh.rank()) / ssh.LOGINS_A_SECOND % LONGEST_TURN))
    forward, contact, reverse = _from_node(context, ()), None, None
    if not forward.kind and settings.contact_ports:
        contact = _from_node(context, settings.contact_ports)
    if forward.kind not in ("", ssh.FORWARDING_OFF):  # that one is the site's rule, and not to be got round
        reverse = _from_login(context)
    context.log(f"ssh to {settings.host}: {forward.kind or 'ok'}")
    return Observation(forward, contact, reverse, os.access(settings.agent, os.X_OK))


def _from_node(context: Context, contact_ports: Sequence[int]) -> Outcome:
    plan = context.plan

    def choose() -> List[Forward]:
        direct = Forward(LOCAL, ssh.free_port(), plan.ports[0])
        if not contact_ports:
            return [direct]
        # To a port on the login node, from there back to this node, and from here to the collector.
        contact = random.randint(*contact_ports)
        hosts = (ssh.LOOPBACK, ssh.OTHER_LOOPBACK)
        entries = [Forward(LOCAL, ssh.free_port(), contact, host) for host in hosts]
        return [*entries, Forward(REMOTE, contact, direct.port), direct]

    tunnel = ssh.Tunnel(
        plan.settings_of(Settings).host, plan.dial_timeout, lambda: context.remaining() > 2 * WRAP_UP
    )
    with contextlib.closing(tunnel):
        try:
            tunnel.open(choose, BUSY_PATIENCE)
            tunnel.check(tunnel.forwards[0].port)
            if contact_ports:
                ssh.refuse_if_exposed(tunnel, tunnel.forwards[1].port)
        except Failure as failure:
            return Outcome(failure.kind, failure.words)
        return _prove(context, tunnel.forwards[0].port)


def _from_login(context: Context) -> Outcome:
    plan = context.plan
    folder = reverse_tunnel.folder_of(plan.inbox, plan.run)
    request = reverse_tunnel.Request(context.node, os.getpid(), plan.ports[0])
    wait = context.timeout(2 * plan.dial_timeout + REVERSE_WAIT)
    reply = None
    with contextlib.suppress(CannotFork, RuntimeError):  # in a process of its own, as the mount may hang
        reply = isolated(lambda: reverse_tunnel.ask(folder, request, wait - 1), reverse_tunnel.Reply, wait)
    if reply is None:
        return Outcome(ssh.NO_HELPER, "the run folder does not answer")
    return _prove(context, reply.port) if reply.port else Outcome(reply.kind, reply.words)


def _prove(context: Context, port: int) -> Outcome:
    try:
        channel.connect(context, Endpoint(ssh.LOOPBACK, port)).close()
    except Busy:
        return Outcome(ssh.OTHER, "the collector was too busy to answer")
    except OSError as error:
        return Outcome(ssh.NOTHING_THERE, str(error))
    return Outcome()
