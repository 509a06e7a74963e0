"""What the probes of a way through need."""

import random
import socket
import sysconfig
from pathlib import Path

from coordinator.errors import BadInput
from coordinator.planning.facts import Facts
from coordinator.planning.needs.base import Needs, Planner, Why
from coordinator.workloads import workload
from probes.network import ssh, tunnel

CONTACT_PORTS = 256
# Below the ports that the kernel hands out. The place is random, so that users of one node seldom meet.
FIRST_CONTACT_PORTS = range(10100, 19700)


async def _tunnel(facts: Facts, why: Why) -> Needs:
    try:
        host = ssh.checked_host(facts.options.tunnel_host or socket.gethostname())
    except ValueError as error:
        raise BadInput(f"--tunnel-host {error}") from error
    low, needs = random.choice(FIRST_CONTACT_PORTS), workload(facts.options.workload)
    contact_ports = (low, low + CONTACT_PORTS - 1) if needs.inbound and needs.by_tunnel else ()
    agent = Path(sysconfig.get_path("scripts"), "probe-agent")
    waits = tunnel.LONGEST_TURN + tunnel.BUSY_PATIENCE + tunnel.REVERSE_WAIT + 2 * facts.options.dial_timeout
    return Needs(tunnel.Settings(host, str(agent), contact_ports), seconds=waits)


async def _via_proxy(facts: Facts, why: Why) -> Needs:
    return Needs(seconds=facts.options.dial_timeout)


PLANNERS = {"tunnel": Planner(_tunnel, options=["tunnel_host"]), "via_proxy": Planner(_via_proxy)}
