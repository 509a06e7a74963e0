"""Clues from different files, joined by job and time into findings with the first cause on top."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from agent.findings.causes.addresses import NET_REFUSED
from agent.findings.causes.jobs import JOB_EXITED_EARLY, SCHED_UNREACHABLE
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.explains import FAILED_CONNECTIONS, SYMPTOMS, explains, is_among
from agent.findings.finding import CERTAINTIES, ERROR, INFO, POSSIBLE, SEVERITIES
from coordinator.explain.clues import Clue
from coordinator.explain.context import same_job, seconds_between

_SAME_INCIDENT = 6 * 3600  # seconds; long enough for hosts that log in different time zones


@dataclass(eq=False)
class Group:
    """The clues to one fault. The most certain one is reported."""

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
    groups = _merge_ambiguous(_grouped(clues))
    for group in groups:
        parents = [other for other in groups if _explains(other, group) and not other.descends_from(group)]
        if parents:
            group.parent = min(parents, key=lambda other: CERTAINTIES.index(other.lead.certainty))
            group.parent.children.append(group)
    return [group for group in groups if group.parent is None]


def _weight(clue: Clue) -> tuple[int, ...]:
    """The most certain first, and among equals the one that says most."""
    figures = any(character.isdigit() for character in clue.summary)
    return (
        SEVERITIES.index(clue.severity),
        CERTAINTIES.index(clue.certainty),
        not clue.details,
        not clue.subject,
        not clue.fix,
        '"' not in clue.summary,
        not figures,
        clue.time is None,
    )


def _grouped(clues: Iterable[Clue]) -> list[Group]:
    groups: dict[str, list[Group]] = {}
    for clue in sorted(clues, key=_weight):
        same_cause = groups.setdefault(clue.cause.code, [])
        group = next((group for group in same_cause if _same_fault(group.lead, clue)), None)
        if group:
            group.clues.append(clue)
        else:
            same_cause.append(Group([clue]))
    return [group for same_cause in groups.values() for group in same_cause]


def _same_fault(lead: Clue, clue: Clue) -> bool:
    if clue.cause is LOG_HARMLESS:
        return lead.summary == clue.summary
    if lead.summary == clue.summary and lead.subject == clue.subject:
        return True
    names = {subject.rsplit("/", 1)[-1] for subject in (lead.subject, clue.subject) if subject}
    return len(names) < 2 and same_job(lead.job, clue.job)


def _merge_ambiguous(groups: list[Group]) -> list[Group]:
    """A clue that fits several causes becomes only evidence once another clue has shown one of them."""
    kept = sorted(groups, key=lambda group: len(group.lead.rivals))
    for group in kept[::-1]:
        shown = [other for other in kept if _narrows(other.lead, group.lead) and _same_incident(other, group)]
        if shown:
            shown[0].clues += group.clues
            kept.remove(group)
    return kept


def _narrows(clue: Clue, ambiguous: Clue) -> bool:
    if clue.cause not in ambiguous.rivals or clue.severity != ERROR or ambiguous.severity == INFO:
        return False
    if clue.cause is JOB_EXITED_EARLY or (
        clue.subject and ambiguous.subject and clue.subject != ambiguous.subject
    ):
        return False  # any of the rivals may end in a failed program; and another address is another matter
    fits_both = ambiguous.cause not in clue.rivals or len(clue.rivals) + 1 < len(ambiguous.rivals)
    return clue.certainty != POSSIBLE or fits_both


def _explains(cause: Group, effect: Group) -> bool:
    first, second = cause.lead, effect.lead
    if second.cause is SCHED_UNREACHABLE and _blocks_the_path(first):
        return _same_incident(cause, effect)
    if first.cause is SCHED_UNREACHABLE and _blocks_the_path(second):
        return False
    if not explains(first.cause, second.cause):
        return False
    if first.severity != ERROR and second.severity == ERROR:
        return False
    if first.certainty == POSSIBLE != second.certainty and not is_among(second.cause, SYMPTOMS):
        return False
    return _same_incident(cause, effect)


def _blocks_the_path(clue: Clue) -> bool:
    """A refusal is what a stopped server gives. Any other failed connection is a fault on the way to it."""
    return is_among(clue.cause, FAILED_CONNECTIONS) and NET_REFUSED not in (clue.cause, *clue.rivals)


def _same_incident(one: Group, other: Group) -> bool:
    """Whether some two of their clues can be about the same job, on the same node, at about the same time."""
    return any(
        same_job(a.job, b.job)
        and (not a.node or not b.node or a.node.split(".")[0] == b.node.split(".")[0])
        and (a.time is None or b.time is None or abs(seconds_between(a.time, b.time)) <= _SAME_INCIDENT)
        for a in one.clues[:10]
        for b in other.clues[:10]
    )
