"""The address that a failed connection was meant for, and what that address shows."""

import ipaddress
import re
from functools import lru_cache
from typing import NamedTuple

from agent.findings.causes import addresses, jobs, paths
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.finding import INFO, LIKELY, POSSIBLE
from coordinator.explain.clues import Clue
from coordinator.explain.facts import from_outside
from coordinator.explain.pages import NEARBY, Page
from coordinator.explain.readers.listings import loopback_names
from coordinator.explain.records import PROMPT, is_prose

FAILED_DIALS = (
    addresses.NET_REFUSED,
    addresses.NET_DROPPED,
    addresses.NET_PROHIBITED,
    addresses.NET_NO_ROUTE,
)
_ABOUT_A_DIAL = (jobs.SCHED_UNREACHABLE, paths.NET_PEER_BLOCKED, paths.NET_INBOUND_BLOCKED)
_LINK_LOCAL = "a link-local address"
_BRIDGE = "the default address of a container or VM bridge"

_IPV4 = r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}"
_HOST = r"[\w.-]{1,80}+"
_FORMS = tuple(
    re.compile(form)
    for form in (
        rf"\b(?:tcp|tls|ucx|https?)://({_HOST}):(\d{{1,5}})\b",
        rf"(?:host=|\()'?({_HOST}|[\da-f:]{{3,39}})'?, (?:port=)?(\d{{2,5}})[,)]",
        rf"({_IPV4})(?:\]?:|<|,? (?:on )?port[ =]| )(\d{{2,5}})\b(?![.:]\d)",
        rf"\[([\da-fA-F]{{0,4}}:[\da-fA-F:]{{1,39}}(?:%\w{{1,16}})?|{_HOST})\]:(\d{{2,5}})\b",
        r"(?<![\w:])(fe80:[\da-f:]{1,39})(?:%\w{1,16})?<(\d{2,5})>",
        rf"\b(?:host|to) \"?({_HOST}|[\da-f:]{{3,39}})\"?,? (?:on |at )?port (\d{{1,5}})\b",
        rf"\b(?:to|at|Trying) ({_HOST}):(\d{{2,5}})\b",
        rf"(?i:\bto|\bat|host|address|trying|remote)(?::? |=)[<(\['\"]?({_IPV4}|localhost)()",
    )
)
_CONNECTED = re.compile(
    rf"(?:has connected|Registered) to:? {{1,30}}(?:\w{{3}}://|\[)({_HOST})\]?:(\d{{1,5}})"
)
_OPEN_PORT = re.compile(rf"Connection to ({_HOST}) (?:\(\S{{1,40}} )?(\d{{5}}) port \S{{1,20}} succeeded")
_AT_A_PROMPT = re.compile(PROMPT)
_ABOUT_DIALLING = re.compile(r"connect|trying|dial|remote|peer|address|url", re.IGNORECASE)
_WORKER = re.compile(r"worker|nanny|c10d|gloo|nccl|\brank|executor|interchange|engine|slot\d", re.IGNORECASE)


class Endpoint(NamedTuple):
    host: str
    port: str

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            return ipaddress.ip_address("127.0.0.1" if self.host.startswith("localhost") else self.host)
        except ValueError:
            return None

    @property
    def local_kind(self) -> str:
        """Why the address means something else on every host, if it does."""
        address = self.address
        if address is None:
            return ""
        if address.is_loopback or address.is_unspecified:
            return "a loopback address" if address.is_loopback else "the wildcard address"
        if address.is_link_local:
            return _LINK_LOCAL
        return _BRIDGE if self.host in ("172.17.0.1", "192.168.122.1") else ""

    @property
    def as_options(self) -> tuple[str, ...]:
        return ("--target", str(self)) if self.port and not self.local_kind else ()


def endpoint_in(text: str) -> Endpoint | None:
    for form in _FORMS:
        found = [match for match in form.finditer(text) if int(match[2] or 0) < 65536]
        if found and not found[-1][1].isdigit():
            return Endpoint(found[-1][1], found[-1][2])
    return None


def with_endpoint(clue: Clue, message: str, page: Page) -> list[Clue]:
    """A failed connection with its address filled in, and whatever the address itself is a clue to."""
    if clue.cause not in (*FAILED_DIALS, *_ABOUT_A_DIAL):
        return [clue]
    index = (clue.evidence[0].line or page.first) - page.first
    endpoint = endpoint_in(clue.evidence[0].text) or endpoint_in(message) or _nearby(page, index)
    if endpoint is None:
        return [clue]
    if _connects_later(page, index, endpoint):
        summary = f"the failed connection to {endpoint} was tried again, and then worked"
        return [Clue(LOG_HARMLESS, LIKELY, summary, clue.evidence, severity=INFO)]
    if (listed := loopback_names(page).get(endpoint.host.split(".")[0])) is not None:
        summary = f"{endpoint} cannot be reached, and that name leads to a loopback address"
        evidence = (page.quote(listed), *clue.evidence)
        return [Clue(addresses.DNS_LOOPBACK, LIKELY, summary, evidence, job=clue.job, time=clue.time)]
    if clue.cause is paths.NET_INBOUND_BLOCKED and endpoint.host == "127.0.0.1":
        summary = f"the node announced {endpoint}, a loopback address, which only suits a pool of one host"
        return [
            clue._replace(
                cause=addresses.NET_OWN_ADDRESS,
                certainty=POSSIBLE,
                summary=summary,
                rivals=(addresses.DNS_LOOPBACK,),
            )
        ]
    if clue.cause in _ABOUT_A_DIAL:
        extra = _from_local_address(
            clue._replace(subject=str(endpoint), summary=f"a connection to {endpoint} was tried"), endpoint
        )
        return [clue, extra] if extra else [clue]
    clue = clue._replace(subject=str(endpoint), summary=f"{endpoint}: {clue.summary}")
    if endpoint.local_kind:
        return [
            _from_local_address(clue, endpoint)
            or _loopback(clue, from_worker=bool(_WORKER.search(page.around(index))))
        ]
    if endpoint.port in ("80", "443") and endpoint.address and endpoint.address.is_global:
        return [from_outside(clue)._replace(options=endpoint.as_options)]
    if ":" in endpoint.host and clue.cause is not addresses.NET_REFUSED:
        summary = f"{clue.summary}; it is an IPv6 address, and IPv4 may work"
        clue = clue._replace(
            cause=paths.NET_IPV6_BROKEN, certainty=POSSIBLE, summary=summary, rivals=(clue.cause,), fix=""
        )
    elif clue.cause is addresses.NET_DROPPED and (passing := _other_high_port(page, index, endpoint)):
        summary = f"{clue.summary}, though port {passing} passes"
        clue = clue._replace(
            cause=paths.NET_PORT_RANGE, certainty=POSSIBLE, summary=summary, rivals=(clue.cause,), fix=""
        )
    return [clue._replace(options=endpoint.as_options)]


def _other_high_port(page: Page, index: int, endpoint: Endpoint) -> str:
    """One that netcat reached on the same host. A low port says nothing about a worker's range."""
    reached = _OPEN_PORT.findall(page.around(index)) if len(endpoint.port) == 5 else ()
    return next((port for host, port in reached if host == endpoint.host and port != endpoint.port), "")


def _connects_later(page: Page, index: int, endpoint: Endpoint) -> bool:
    """Workers often start before their server. In a person's own test, the success may be another host's."""
    last = _connections(page).get(endpoint, 0)
    between = (line[:500] for line in page.lines[index + 1 : min(last, index + 3 * NEARBY)])
    return last > index and not any(is_prose(line) or _AT_A_PROMPT.match(line) for line in between)


@lru_cache(maxsize=1)
def _connections(page: Page) -> dict[Endpoint, int]:
    """The line of the last success at each address."""
    found = page.find(_CONNECTED) if page.mentions("connected to", "registered to") else ()
    return {Endpoint(*match.groups()): index for index, match in found}


def _nearby(page: Page, index: int) -> Endpoint | None:
    for distance in range(1, NEARBY + 1):
        for other in (index - distance, index + distance):
            line = page.lines[other][:500] if 0 <= other < len(page.lines) else ""
            if _ABOUT_DIALLING.search(line) and (endpoint := endpoint_in(line)):
                return endpoint
    return None


def _from_local_address(clue: Clue, endpoint: Endpoint) -> Clue | None:
    """For an address that nobody dials on purpose."""
    if endpoint.host == "127.0.1.1":  # what Debian and Ubuntu give the host's own name in /etc/hosts
        cause = addresses.DNS_LOOPBACK
    elif endpoint.local_kind in (_LINK_LOCAL, _BRIDGE) or (
        endpoint.local_kind and clue.cause is paths.NET_PEER_BLOCKED
    ):
        cause = addresses.NET_OWN_ADDRESS
    else:
        return None
    summary = f"{clue.summary}; this is {endpoint.local_kind}, which does not lead to another host"
    certainty = POSSIBLE if clue.guess else LIKELY
    return clue._replace(cause=cause, certainty=certainty, summary=summary, rivals=(), fix="")


def _loopback(clue: Clue, from_worker: bool) -> Clue:
    """Loopback is right when both ends share a host, and the text seldom says whether they do."""
    first, second = (
        (addresses.NET_OWN_ADDRESS, clue.cause)
        if from_worker or clue.guess
        else (clue.cause, addresses.NET_OWN_ADDRESS)
    )
    summary = f"{clue.summary}; this address leads to the connecting host itself"
    return clue._replace(cause=first, certainty=POSSIBLE, summary=summary, rivals=(second,), fix="")
