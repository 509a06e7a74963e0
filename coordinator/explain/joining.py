"""Clues from different files, joined by job and time into findings with the first cause on top."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from agent.findings.causes.addresses import NET_REFUSED
from agent.findings.causes.jobs import JOB_EXITED_EARLY, SCHED_UNREACHABLE
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.finding import CERTAINTIES, ERROR, INFO, POSSIBLE, SEVERITIES
from coordinator.explain.clues import Clue
from coordinator.explain.context import same_job, seconds_between

_SAME_INCIDENT = 6 * 3600  # seconds; long enough for hosts that log in different time zones

_BEFORE_START = ("procd.", "cgroup.", "node.", "fs.", "dns.", "clock.", "sched.auth", "net.inbound")
_IN_THE_JOB = ("env.", "script.crlf", "job.cannot-exec", "job.killed", "port.", "net.", "transfer.limit")
_DIAL = ("net.refused", "net.dropped", "net.prohibited", "net.no-route", "net.host-down")
_ABOUT_A_PATH = (
    "net.no-working",
    "net.inbound",
    "net.peer",
    "net.proxy",
    "net.interface",
    "net.mtu",
    "dns.loop",
)
# These hang even under a cause that is only possible.
_MERE_SYMPTOMS = (*_DIAL, "job.exited-early", "sched.start-failed", "transfer.stageout-failed")

# For each code, those that it is a symptom or a detail of. A prefix stands for a family.
_FOLLOWS_FROM: dict[str, tuple[str, ...]] = {
    "job.exited-early": (*_BEFORE_START, *_IN_THE_JOB),
    "job.cannot-exec": (
        "script.crlf",
        "env.prelude",
        "env.missing",
        "env.mangled",
        "env.not-exported",
        "node.no-python",
        "fs.noexec",
        "fs.not-shared",
        "node.user-unknown",
    ),
    "job.killed": ("transfer.out-of-memory", "script.late-directive"),
    "env.missing": ("env.not-exported", "env.mangled"),
    "env.version-mismatch": ("env.prelude", "env.leaked", "env.not-exported", "env.mangled"),
    "env.prelude-failed": ("script.crlf", "env.mangled"),
    "net.no-working-address": ("net.proxy", "net.interface", "env.", "job.cannot-exec"),
    "node.no-python": ("script.crlf", "env.prelude"),
    "fs.not-shared": ("script.crlf", "node.user-unknown"),
    "fs.not-writable": ("fs.full", "procd.", "cgroup.", "env.leaked"),
    "sched.start-failed": (*_BEFORE_START, "job.cannot-exec", "transfer.input", "net.", "vm.", "env."),
    "sched.rejected": (
        "script.",
        "job.cannot-exec",
        "sched.",
        "env.missing",
        "fs.",
        "node.user",
        "clock.",
        "transfer.input",
    ),
    "sched.node-absent": ("procd.", "sched.auth", "dns."),
    "sched.node-offline": ("procd.", "sched.auth", "clock.", "cgroup.", "node.differs", "fs."),
    "sched.busy": ("sched.node-offline",),
    "sched.auth": ("clock.skew",),
    "sched.unreachable": ("sched.auth", "net.own-address", "dns.unresolved", "dns.loopback", "clock."),
    "sched.never-matches": ("vm.",),
    "vm.prerequisite": ("vm.not-advertised",),
    "procd.address": ("procd.binary", "procd.process-info", "procd.fork-limit", "fs.full"),
    "transfer.output-missing": ("job.", "script.crlf", "node.no-python"),
    "transfer.stageout-failed": ("node.user-unknown", "sched.start-failed", "fs.full", "transfer.limit"),
    "net.peer-blocked": (
        "net.own-address",
        "net.interface",
        "dns.",
        "job.killed",
        "job.cannot-exec",
        "env.",
        "port.",
        "node.",
        "fs.",
        "sched.auth",
    ),
    "net.idle-dropped": ("job.killed", *_DIAL),
    "net.own-address": ("net.no-working", "dns.loopback"),
    "net.inbound-blocked": ("net.own-address", "dns."),
    "net.port-range": ("port.cannot-bind",),
    **dict.fromkeys(
        _DIAL,
        (*_ABOUT_A_PATH, "sched.unreachable", "sched.auth", "vm.", "transfer.stageout", "port.", "net.own"),
    ),
}
# A failed copy says why in the words of ssh or the filesystem; what matters is the stranded output.
_DETAIL_OF_STAGEOUT = ("sched.auth", "dns.unresolved", "fs.not-writable", "env.startup-noise")
_FOLLOWS_FROM |= {code: (*_FOLLOWS_FROM.get(code, ()), "transfer.stageout") for code in _DETAIL_OF_STAGEOUT}


@dataclass(eq=False)
class Group:
    """The clues to one fault. The surest speaks for all."""

    clues: list[Clue]
    children: list["Group"] = field(default_factory=list)
    parent: "Group | None" = None

    @property
    def lead(self) -> Clue:
        return self.clues[0]

    def descends_from(self, other: "Group") -> bool:
        return self is other or (self.parent is not None and self.parent.descends_from(other))


def join(clues: Iterable[Clue]) -> list[Group]:
    """The groups that follow from no other."""
    groups = _without_settled_doubts(_grouped(clues))
    for group in groups:
        parents = [other for other in groups if _explains(other, group) and not other.descends_from(group)]
        if parents:
            group.parent = min(parents, key=lambda other: CERTAINTIES.index(other.lead.certainty))
            group.parent.children.append(group)
    return [group for group in groups if group.parent is None]


def _weight(clue: Clue) -> tuple[int, ...]:
    """The surest first, and among equals the one that says most."""
    figures = any(character.isdigit() for character in clue.summary)
    return (
        SEVERITIES.index(clue.severity),
        CERTAINTIES.index(clue.certainty),
        not clue.details,
        not clue.subject,
        not clue.fix,
        not figures,
        clue.time is None,
    )


def _grouped(clues: Iterable[Clue]) -> list[Group]:
    groups: dict[str, list[Group]] = {}
    for clue in sorted(clues, key=_weight):
        alike = groups.setdefault(clue.cause.code, [])
        group = next((group for group in alike if _same_fault(group.lead, clue)), None)
        if group:
            group.clues.append(clue)
        else:
            alike.append(Group([clue]))
    return [group for alike in groups.values() for group in alike]


def _same_fault(lead: Clue, clue: Clue) -> bool:
    if clue.cause is LOG_HARMLESS:
        return lead.summary == clue.summary
    if lead.summary == clue.summary and lead.subject == clue.subject:
        return True
    names = {subject.rsplit("/", 1)[-1] for subject in (lead.subject, clue.subject) if subject}
    return len(names) < 2 and same_job(lead.job, clue.job)


def _without_settled_doubts(groups: list[Group]) -> list[Group]:
    """A clue that fits several causes becomes mere evidence once another clue has shown one of them."""
    kept: list[Group] = []
    for group in sorted(groups, key=lambda group: len(group.lead.rivals)):
        shown = [other for other in kept if _narrows(other.lead, group.lead) and _together(other, group)]
        if shown:
            shown[0].clues += group.clues
        else:
            kept.append(group)
    return kept


def _narrows(clue: Clue, doubt: Clue) -> bool:
    if clue.cause not in doubt.rivals or clue.severity != ERROR or doubt.severity == INFO:
        return False
    if clue.cause is JOB_EXITED_EARLY or (clue.subject and doubt.subject and clue.subject != doubt.subject):
        return False  # any of the rivals may end in a failed program; and another address is another matter
    return clue.certainty != POSSIBLE or len(clue.rivals) + 1 < len(doubt.rivals)


def _explains(cause: Group, effect: Group) -> bool:
    first, second = cause.lead, effect.lead
    if second.cause is SCHED_UNREACHABLE and _blocks_the_path(first):
        return _together(cause, effect)
    if first.cause is SCHED_UNREACHABLE and _blocks_the_path(second):
        return False
    origins = _FOLLOWS_FROM.get(second.cause.code, ())
    if first.cause is second.cause or not first.cause.code.startswith(origins):
        return False
    if first.severity != ERROR and second.severity == ERROR:
        return False
    if first.certainty == POSSIBLE != second.certainty and second.cause.code not in _MERE_SYMPTOMS:
        return False
    return _together(cause, effect)


def _blocks_the_path(clue: Clue) -> bool:
    """A refusal is what a stopped server gives. Any other failed dial is a fault on the way to it."""
    return clue.cause.code in _DIAL and NET_REFUSED not in (clue.cause, *clue.rivals)


def _together(one: Group, other: Group) -> bool:
    """Whether some two of their clues can be about the same job, on the same node, at about the same time."""
    return any(
        same_job(a.job, b.job)
        and (not a.node or not b.node or a.node.split(".")[0] == b.node.split(".")[0])
        and (a.time is None or b.time is None or abs(seconds_between(a.time, b.time)) <= _SAME_INCIDENT)
        for a in one.clues[:10]
        for b in other.clues[:10]
    )
