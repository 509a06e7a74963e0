"""What people run and paste about a fault: /etc/hosts, ping, df, mount, ulimit, their own commands."""

import re
from collections.abc import Iterator

from agent.diagnosis.causes.addresses import DNS_LOOPBACK
from agent.diagnosis.causes.environment import ENV_MANGLED
from agent.diagnosis.causes.node import FS_FULL, FS_NOEXEC, NODE_LIMIT
from agent.diagnosis.causes.paths import NET_MTU_BLACKHOLE
from agent.diagnosis.finding import POSSIBLE, WARNING
from coordinator.explain.clues import Clue
from coordinator.explain.pages import Page, safe

_LOOPBACK_NAME = re.compile(
    r"^ {0,8}127\.0\.[01]\.1(?:[ \t]{1,30}(?:localhost|ip6-)[\w.-]{0,40}){0,6}[ \t]{1,30}"
    r"(?!localhost|ip6-)([A-Za-z][\w.-]{0,80})(?:[ \t]{1,30}[\w.-]{1,80}){0,6}[ \t]{0,30}$"
    r"|^ {0,8}PING (?!localhost)([A-Za-z][\w.-]{0,80}) \(127\.",
    re.MULTILINE,
)
_LARGE_PING = re.compile(
    r"PING (\S{1,80}) \(\S{1,40}\) \d{4,5}\((\d{4,5})\) bytes(?s:.{1,300}?) 100% packet loss"
)
_FULL = re.compile(
    (
        r"^ {0,8}(?!/dev/loop|/dev/sr|cvmfs|squash)\S{1,200}(?: {1,30}[\d.,]{1,16}[KMGTP]?)"
        r"{3} {1,30}100% (/\S{0,200})"
    ),
    re.MULTILINE,
)
_NOEXEC = re.compile(
    r" (/(?:tmp|var/tmp|scratch|home|local|var/lib/condor|var/spool)\S{0,80}) (?:type )"
    r"?\w{1,12} [^\n ]{0,80}\bnoexec"
)


_LOCKED = re.compile(r"max locked memory {1,30}\(kbytes, -l\) (\d{1,3})\b")
_COMMA = re.compile(
    r"\b(?:qsub [^\n]{0,100}?-v |sbatch [^\n]{0,100}?--export=(?:ALL,)"
    r"?)\"?(\w{1,60})=[^\s,'\"]{1,100},[\d./a-z][^\s,=]{0,100}+(?!=)"
)


def read(page: Page) -> Iterator[Clue]:
    """Each is a state and not a failure, so it is no more than a possible cause."""
    for hint, pattern, cause, summary in (
        ("127.", _LOOPBACK_NAME, DNS_LOOPBACK, "the name {} leads to a loopback address on this host"),
        (
            "packet loss",
            _LARGE_PING,
            NET_MTU_BLACKHOLE,
            "large pings to {} vanish; see whether small ones pass",
        ),
        ("100% /", _FULL, FS_FULL, "{} is full"),
        ("noexec", _NOEXEC, FS_NOEXEC, "{} is mounted noexec"),
        (
            "locked memory",
            _LOCKED,
            NODE_LIMIT,
            "locked memory is limited to {} KB, too little for InfiniBand",
        ),
        ("qsub ", _COMMA, ENV_MANGLED, "the list of variables is split at commas, so {} is cut at its first"),
        (
            "sbatch ",
            _COMMA,
            ENV_MANGLED,
            "the list of variables is split at commas, so {} is cut at its first",
        ),
    ):
        for index, match in page.find(pattern) if page.mentions(hint) else ():
            subject = safe(next(filter(None, match.groups())))
            yield Clue(cause, POSSIBLE, summary.format(subject), (page.quote(index),), severity=WARNING)
