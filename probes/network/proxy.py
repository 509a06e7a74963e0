"""The proxy settings that a worker would inherit. Of a proxy's URL only the host and port leave the node."""

import os
import re
import socket
from typing import Mapping, NamedTuple, Sequence

from probes.context import Context
from probes.network import targets
from probes.network.local import as_address, family_of

VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


class Settings(NamedTuple):
    hosts: Sequence[str] = ()  # of the addresses that a pilot was given


class Observation(NamedTuple):
    proxies: Mapping[str, str] = {}  # by variable
    exempt: Sequence[str] = ()  # of the hosts that a worker may dial, those that no_proxy covers


def observe(context: Context) -> Observation:
    plan = context.plan
    hosts = (
        *(address.host for address in plan.addresses),
        *(target.host for target in plan.settings_of(targets.Settings).targets if not target.role),
        *plan.settings_of(Settings).hosts,
    )
    return read(os.environ, list(dict.fromkeys(hosts)))


def read(environment: Mapping[str, str], hosts: Sequence[str]) -> Observation:
    # The lower-case name wins, even when it is empty.
    names = [name if name in environment else name.upper() for name in VARIABLES]
    proxies = {name: host_and_port(environment[name]) for name in names if environment.get(name, "").strip()}
    if not proxies:
        return Observation()
    entries = environment.get("no_proxy", environment.get("NO_PROXY", "")).lower().replace(",", " ").split()
    return Observation(proxies, [host for host in hosts if any(_covers(e, host.lower()) for e in entries)])


def host_and_port(url: str) -> str:
    """Empty unless it is plainly no secret: a password may hold any character, unescaped."""
    rest = url.strip().split("://", 1)[-1]
    if re.search(r"[/?#].*@", rest):
        return ""
    plain = re.fullmatch(r"((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?)/?", rest.rpartition("@")[2])
    return plain.group(1) if plain else ""


def _covers(entry: str, host: str) -> bool:
    if entry == "*":
        return True
    address = as_address(host)
    if address is None:
        suffix = entry.lstrip("*.")
        return host == suffix or host.endswith("." + suffix)
    base, _, prefix = entry.partition("/")
    network = as_address(base.strip("[]"))
    if network is None or family_of(network) != family_of(address):
        return False
    ours, theirs = _bits(address), _bits(network)
    length = int(prefix) if prefix.isdecimal() else len(ours)
    return ours[:length] == theirs[:length]


def _bits(address: str) -> str:
    return "".join(f"{byte:08b}" for byte in socket.inet_pton(family_of(address), address))
