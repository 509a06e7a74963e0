"""What people run and paste about a fault: /etc/hosts, ping, arp, df, mount, ulimit, their own commands."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from agent.findings.causes.addresses import DNS_LOOPBACK, NET_DROPPED, NET_HOST_DOWN
from agent.findings.causes.environment import ENV_MANGLED
from agent.findings.causes.jobs import JOB_KILLED
from agent.findings.causes.node import FS_FULL, FS_NOEXEC, NODE_LIMIT
from agent.findings.causes.paths import DNS_SLOW, NET_MTU_BLACKHOLE
from agent.findings.finding import ERROR, LIKELY, POSSIBLE, WARNING, Cause
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page, safe

_LOOPBACK_NAME = re.compile(
    r"^ {0,8}127\.0\.[01]\.1(?:[ \t]{1,30}(?:localhost|ip6-)[\w.-]{0,40}){0,6}[ \t]{1,30}"
    r"(?!localhost|ip6-)([A-Za-z][\w.-]{0,80})(?:[ \t]{1,30}[\w.-]{1,80}){0,6}[ \t]{0,30}$"
    r"|^ {0,8}PING (?!localhost)([A-Za-z][\w.-]{0,80}) \(127\."
    r"|^ {0,8}(?!localhost)([A-Za-z][\w.-]{0,80}) has address 127\.",
    re.MULTILINE,
)
_OWN_LOOPBACK = re.compile(r"(?:hostname -i|gethostname\(\)\)) {0,8}\n {0,8}'?(127\.[\d.]{5,11})")
_NO_NEIGHBOUR = re.compile(
    r"\b(\d{1,3}(?:\.\d{1,3}){3})\)? {1,40}(?:dev \S{1,20} {1,4}(?:FAILED|INCOMPLETE)|(?:at )?[(<]incomplete)"
)
_SLOW_LOOKUP = re.compile(
    r"\btime (?:getent a?hosts|nslookup|host|dig|hostname -f)\b[^$]{1,400}?\breal\s{1,8}0m([3-9]|[1-5]\d)\."
)
_NO_ANSWER = re.compile(r"\bTrying ([\d.]{7,15})\.\.\. {0,8}\n? {0,8}\^C")
_KILLED = re.compile(r"^ {0,8}(Killed) {0,8}$", re.MULTILINE)
_LARGE_PING = re.compile(
    r"(?:PING (\S{1,80}) \(\S{1,40}\) \d{4,5}\("
    r"|ping [^\n]{0,30}-s ?\d{4,5} (?:-\w ?\w{1,4} ){0,3}(\w\S{0,80}))"
    r"[^%]{1,400}? 100% packet loss"
)
_FULL = re.compile(
    r"^ {0,8}(?!/dev/loop|/dev/sr|cvmfs|squash)\S{1,200}"
    r"(?: {1,30}[\d.,]{1,16}[KMGTP]?){3} {1,30}100% (/\S{0,200})",
    re.MULTILINE,
)
_NOEXEC = re.compile(
    r" (/(?:tmp|var/tmp|scratch|home|local|var/lib/condor|var/spool|var(?= ))\S{0,80}) "
    r"(?:type )?\w{1,12} [^\n ]{0,80}\bnoexec"
)
_STACK = re.compile(r"(?:stack size {1,30}\(kbytes, -s\) |ulimit -s(?:\n| (?:gives|is|shows) ))(\d{1,5})\b")
_LOCKED = re.compile(r"max locked memory {1,30}\(kbytes, -l\) (\d{1,3})\b")


@lru_cache(maxsize=1)
def loopback_names(page: Page) -> dict[str, int]:
    """The short host names that are shown to lead to 127.x, each with its line."""
    found = page.find(_LOOPBACK_NAME) if page.mentions("127.") else ()
    return {match[match.lastindex or 0].split(".")[0]: index for index, match in found}


class State(NamedTuple):
    hints: tuple[str, ...]  # a page without any of these is passed over
    pattern: re.Pattern[str]
    cause: Cause
    summary: str
    symptoms: tuple[str, ...] = ()  # with one of these on the page, it is the first suspect
    certainty: str = POSSIBLE  # with such a symptom


_STATES = (
    State(
        ("127.",),
        _LOOPBACK_NAME,
        DNS_LOOPBACK,
        "the name {} leads to a loopback address on this host",
        ("refused",),
    ),
    State(
        ("packet loss",),
        _LARGE_PING,
        NET_MTU_BLACKHOLE,
        "large pings to {} get no reply; see whether small ones pass",
        (" 0% packet loss",),
    ),
    State(("127.",), _OWN_LOOPBACK, DNS_LOOPBACK, "this host's own name leads to {}", ("refused",)),
    State(
        ("incomplete", " dev "), _NO_NEIGHBOUR, NET_HOST_DOWN, "no host on the local network answers for {}"
    ),
    State(("real",), _SLOW_LOOKUP, DNS_SLOW, "a name look-up took {} s"),
    State(("^c",), _NO_ANSWER, NET_DROPPED, "a connection to {} got no answer until it was interrupted"),
    State(
        ("killed",),
        _KILLED,
        JOB_KILLED,
        'the shell says "{}", which usually means a memory limit',
        ("killed",),
    ),
    State(("100% /",), _FULL, FS_FULL, "{} is full"),
    State(("noexec",), _NOEXEC, FS_NOEXEC, "{} is mounted noexec", ("denied",), LIKELY),
    State(
        ("locked memory",),
        _LOCKED,
        NODE_LIMIT,
        "locked memory is limited to {} KB, too little for InfiniBand",
        ("cannot allocate memory", "ibv_"),
    ),
    State(("sigsegv", "segmentation fault"), _STACK, NODE_LIMIT, "the stack is limited to {} KB", ("seg",)),
)


def cut_at_comma(command: str, option: str) -> State:
    """For a submit command whose `option` takes a list of variables."""
    listed = r"\"?(\w{1,60})=\"?[^\s,'\"]{1,100},[\d./a-z][^\s,=]{0,100}+(?!=)"
    pattern = re.compile(rf"\b{command} [^\n]{{0,100}}?{option}{listed}")
    return State(
        (f"{command} ",),
        pattern,
        ENV_MANGLED,
        "the list of variables is split at commas, so {} is cut at its first",
    )


def read(page: Page, states: Sequence[State] = _STATES) -> Iterator[Clue]:
    """Each is a state and not a failure, so by itself it is no more than a possible cause."""
    for state in (state for state in states if page.mentions(*state.hints)):
        certainty, severity = (
            (state.certainty, ERROR) if page.mentions(*state.symptoms) else (POSSIBLE, WARNING)
        )
        for index, match in page.find(state.pattern):
            summary = state.summary.format(safe(next(filter(None, match.groups()))))
            yield Clue(state.cause, certainty, summary, (page.quote(index),), severity=severity)
