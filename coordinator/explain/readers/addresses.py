"""Addresses in lines that are no errors. They matter only beside a connection that failed."""

import re
from collections.abc import Iterator

from agent.findings.causes.addresses import NET_OWN_ADDRESS
from agent.findings.causes.environment import ENV_BAD_SETTING
from agent.findings.causes.logs import NET_BAD_ADDRESS
from agent.findings.causes.paths import NET_INBOUND_BLOCKED, NET_PEER_BLOCKED
from agent.findings.explains import FAILED_CONNECTIONS, is_among
from agent.findings.finding import ERROR, LIKELY, POSSIBLE
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page, safe

_MAX_FOUND = 20  # of each kind, on a page and in all
_LOOPBACK = re.compile(
    r"(?i:using|start worker at|scheduler at|registering with \w{1,20} at|advertis\w{1,3}|announc\w{1,3})"
    r":? {1,30}(?:lo:|\w{3}://)?(127\.0\.[01]\.1)\b"
)
_WORKER = re.compile(r"Start worker at: {1,30}\w{3}://(?!127\.)([\w.-]{1,80}:\d{1,5})")
_OWN_NAME = re.compile(r"\s{0,8}\[?([a-z][\w.-]{0,80}):\d")  # as NCCL and Open MPI begin their lines
_MALFORMED = re.compile(
    r"(?:tcp|tls|ucx|https?)://(?:[a-z]{1,20}: [a-z]{2}[^\n]{0,60}"
    r"|[\w.-]{1,80}:(?:None|NA|null)\b|(?:None)?:\d{1,5}\b)"
    r"|address[= ]:\d{2,5}\b"
    r"|(?:connect\w{0,3} to|dial tcp) (?:\w{3,5}://)?[\w.-]{1,80}:0\b(?![.:]\d)",
    re.IGNORECASE,
)
_ERROR_AFTER_URL = re.compile(r"(?i:error|fail|refused|timed|not |no |denied|unable|unreach)")
_FIREWALL = re.compile(r"(?:BLOCK|DROP|REJECT|DENY)[^\n]{0,200} SRC=(\S{1,40}) [^\n]{0,200} DPT=(\d{1,5})")
_SCHEDULER_PORTS = {"6817", "6818", "6819", "9618", "15001", "15002", "15003"}
_NAMED_INTERFACE = re.compile(r"\b(\w{1,10}_SOCKET_IFNAME) set by environment to (\S{1,40})")
_NO_CONNECTION = (
    f"{FAILED_CONNECTIONS} net.peer-blocked net.no-working-address dns.unresolved net.ipv6-broken"
)


def read(page: Page) -> Iterator[Clue]:
    for index, match in _found(page, _LOOPBACK, "127.0."):
        named = _OWN_NAME.match(page.lines[index])
        yield Clue(
            NET_OWN_ADDRESS,
            POSSIBLE,
            f"the address given out is {match[1]}, which leads every host to itself",
            (page.quote(index),),
            fix="Give out an address on a network that the hosts share: `ip -br address` lists them.",
            node=page.host(index) or (named[1] if named else ""),
        )
    for index, match in _found(page, _MALFORMED, "://", ":0", "address"):
        if "Listening" not in page.lines[index] and not _ERROR_AFTER_URL.search(match[0].partition(": ")[2]):
            summary = f'the address is malformed: "{safe(match[0])}"'
            yield Clue(NET_BAD_ADDRESS, LIKELY, summary, (page.quote(index),))
    for index, match in _found(page, _FIREWALL, "dpt="):
        source, port = safe(match[1]), match[2]
        summary = f"the host's firewall drops connections from {source} to port {port}"
        fix = f"Ask the site to allow TCP from {source} to port {port} in that firewall."
        yield Clue(
            NET_INBOUND_BLOCKED, LIKELY, summary, (page.quote(index),), port, fix=fix, node=page.host(index)
        )
    for index, match in _found(page, _WORKER, "worker at"):
        summary = f"the worker at {match[1]} started, and others cannot connect to it"
        fix = "Give workers ports that are open between the nodes (for Dask, `--worker-port LO:HI`)."
        yield Clue(NET_PEER_BLOCKED, POSSIBLE, summary, (page.quote(index),), match[1], fix=fix)
    for index, match in _found(page, _NAMED_INTERFACE, "_ifname"):
        summary = f"{match[1]} names {safe(match[2])}, which the node may lack"
        fix = f"Set {match[1]} to an interface that `ip -br address` shows on every node."
        yield Clue(ENV_BAD_SETTING, POSSIBLE, summary, (page.quote(index),), fix=fix)


def _found(page: Page, pattern: re.Pattern[str], *hints: str) -> list[tuple[int, re.Match[str]]]:
    return list(page.find(pattern))[:_MAX_FOUND] if page.mentions(*hints) else []


def borne_out(seen: list[Clue], clues: list[Clue]) -> Iterator[Clue]:
    """Those of the things seen that a failure among the clues fits."""
    errors = [clue for clue in clues if clue.severity == ERROR]
    failed = [clue for clue in errors if is_among(clue.cause, _NO_CONNECTION)]
    hosts = {clue.node for clue in seen if clue.cause is NET_OWN_ADDRESS}
    for clue in seen:
        if clue.cause is NET_INBOUND_BLOCKED:
            down = any(
                each.cause.code == "sched.node-offline" and clue.node in ("", each.node or each.subject)
                for each in errors
            )
            dialled = any(each.subject.endswith(f":{clue.subject}") for each in failed)
            if dialled or (down and clue.subject in _SCHEDULER_PORTS):
                yield clue
        elif clue.cause is NET_OWN_ADDRESS:
            if any(not each.subject or each.subject.startswith("127.") for each in failed):
                yield clue._replace(certainty=LIKELY if len(hosts) > 1 else POSSIBLE)
        elif clue.cause is NET_PEER_BLOCKED:
            if any(each.subject == clue.subject for each in failed):
                yield clue
        elif clue.cause is NET_BAD_ADDRESS:
            if failed or any(each.guess for each in errors):
                yield clue
        elif errors and all(each.guess for each in errors):
            yield clue
