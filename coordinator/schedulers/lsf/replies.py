"""Parses bjobs and bhist, and picks the pending reason that counts."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from agent.findings.causes import jobs as causes
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.finding import POSSIBLE
from coordinator.runs.events import QUEUED
from coordinator.runs.hostnames import same_host
from coordinator.schedulers.base import JobState
from coordinator.schedulers.codes import TEMPORARY, Row, codes_of

CODES = codes_of("lsf")
JOB_FORMAT = "jobid stat job_name exec_host"
NO_JOB = re.compile(r"Job <([^>]*)> is not found|No (?:\w+ )?job found")
# A line of pending reasons: the reason, and the hosts that have it, by number or by name.
_REASON = re.compile(
    r" {0,8}(?P<why>[A-Z][^\n]{8,300}?)(?:: (?P<hosts>\d{1,9} hosts?|[\w.-]+(?:, [\w.-]+)*))?; *"
)
_BUSY = Row(TEMPORARY, causes.SCHED_BUSY, "the job waits")
# A job that has one of these on a node could still start on another. The earlier counts.
_OF_ONE_NODE = (causes.SCHED_BUSY, causes.SCHED_NEVER_MATCHES, causes.SCHED_NODE_OFFLINE)


def unwrapped(text: str) -> str:
    """Long listings are cut at any character, and go on after 21 spaces or more."""
    return re.sub(r"\n {21}(?: {5})?(?! {2})", "", text)


def jobs_of(listing: str) -> dict[str, tuple[str, JobState]]:
    """Their names and states, by id."""
    rows = re.findall(r"(?m)^([1-9]\d*) +([A-Z]+) +(\S+) *(?:\d+\*)?(\w[\w.-]*)?", listing)
    return {
        job: (name, JobState(CODES.phase(state, QUEUED), host, {"state": state}))
        for job, state, name, host in rows
    }


def records(listing: str, with_command: bool = False) -> dict[str, str]:
    """The text of each job in a long listing. Its first line holds the user's script, and so any words."""
    found = re.split(r"(?m)^Job <(\d+(?:\[\d+\])?)>," + ".*" * (not with_command), unwrapped(listing))
    return dict(zip(found[1::2], found[2::2], strict=True))


def ending(record: str) -> dict[str, str]:
    patterns = {"exit": r"Exited with exit code (\d+)", "signal": r"Exited by (?:LSF )?signal (\w+)"}
    patterns["term"] = r"\b(TERM_[A-Z_]+[^\n]{0,200})"
    return {fact: found[1] for fact, pattern in patterns.items() if (found := re.search(pattern, record))}


def meaning(facts: Mapping[str, str]) -> Row | None:
    """Of how a job ended."""
    return CODES.find("ending", facts["term"]) if facts.get("term") else CODES.get("exit", facts.get("exit"))


def asked_hosts(record: str) -> list[str]:
    asked = re.search(r"Specified Hosts ((?:<[^>\n]*>(?:, )?)+)", record)
    return re.findall(r"<(\w[\w.-]*)", asked[1]) if asked else []


def reasons(record: str) -> list[str]:
    """Why it waits, with the reason of the most hosts first. LSF also lists hosts that do not matter."""
    record = unwrapped(record)
    block = re.split("PENDING REASONS:|SUSPENDING REASONS:", record)[1:2] or [record]
    lines = re.split(r"(?i)\n\s*(?:\n|non-candidate host)", block[0].strip("\n"))[0].splitlines()
    hosts = {found[0].strip(): found["hosts"] or "" for found in map(_REASON.fullmatch, lines) if found}
    named = {line: said.split(", ") for line, said in hosts.items() if said and " host" not in said}

    def about(names: Sequence[str]) -> set[str]:
        return {line for line, each in named.items() if any(same_host(a, b) for a in each for b in names)}

    # If none that it asked for is named, they are groups. A login node is usually closed to jobs.
    ours, login = about(asked_hosts(record)), about(re.findall(r"Submitted from host <([^>]*)>", record))
    others = named.keys() - ours if ours else {line for line in login if len(named[line]) == 1}
    kept = [line for line in hosts if line not in others] or list(hosts)
    return sorted(kept, key=lambda line: -len(named.get(line, ())) or -int("0" + hosts[line].split(" ")[0]))


def deciding(reasons: Iterable[str]) -> Row | None:
    """A reason that is not in the table may pass, and so keeps the others from being final."""
    rows = [CODES.find("reason", reason) or _BUSY for reason in reasons if reason.strip()]
    order = {cause: rank for rank, cause in enumerate(_OF_ONE_NODE, 1)}
    rows = [row for row in rows if row.cause != LOG_HARMLESS]
    row = min(rows, key=lambda row: (order.get(row.cause, 0), row is _BUSY), default=None)
    if (
        row
        and row.cause == causes.SCHED_NEVER_MATCHES
        and causes.SCHED_NODE_OFFLINE in {r.cause for r in rows}
    ):
        return row._replace(certainty=POSSIBLE, rivals=(causes.SCHED_NODE_OFFLINE,))  # those might suit it
    return row


def failed_starts(history: str) -> Iterator[tuple[str, Row]]:
    """Each time that a node sent the job back. bjobs shows that only until the next try."""
    rows = [row for row in CODES.rows("reason") if row.kind != TEMPORARY and row.cause not in _OF_ONE_NODE]
    for said in re.findall(r"\d: Pending: ([^:;\n]*)", history):
        letters = re.sub(r"\W", "", said).lower()  # a space at which the line was cut is lost
        for row in rows:
            if any(name.replace(" ", "").lower() in letters for name in row.names):
                yield said, row
                break
