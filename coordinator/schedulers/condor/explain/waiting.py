"""An HTCondor job that no slot could help: it is held, or waits for a time or a concurrency limit."""

import re
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent.findings.causes.jobs import SCHED_HELD, SCHED_NEVER_MATCHES, SCHED_WAITING
from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.explains import explains
from agent.findings.finding import CONFIRMED, ERROR, INFO, POSSIBLE, Evidence, Finding
from coordinator.explain.clues import Clue
from coordinator.explain.context import same_job
from coordinator.explain.pages import safe
from coordinator.explain.tables import NOT_RUNNING, with_row
from coordinator.schedulers.codes import PERMANENT
from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.explain.matchmaking import qedit
from coordinator.schedulers.condor.slots import CODES
from probes.text import duration

LIMITS_QUERY = ("condor_config_val", "-negotiator", "-dump", "_LIMIT$|CONCURRENCY_LIMIT_DEFAULT")
_LIMIT = re.compile(
    r"^ {0,8}([\w.]{1,80}_LIMIT|CONCURRENCY_LIMIT_DEFAULT\w{0,80}) = (\d{1,12}(?:\.\d{1,6})?) *$",
    re.MULTILINE | re.IGNORECASE,
)
_YEAR = 365 * 86400
_SPOOLING = 16
_POLICIES = (0, 3, 5, 21, 26, 27)  # hold codes that say no more than their reason does
_TIME_LIMITS = {46: "AllowedJobDuration", 47: "AllowedExecuteDuration"}  # by hold code


class Hold(NamedTuple):
    code: int
    reason: str
    said: Evidence  # the reason
    noted: Evidence  # another line that shows the hold


def _waits(summary: str, evidence: tuple[Evidence, ...], fix: str) -> Clue:
    return Clue(SCHED_WAITING, CONFIRMED, summary, evidence, "", INFO, fix, details=(NOT_RUNNING,))


def deferred(job: Ad, ids: str) -> Clue | None:
    now = job.number("servertime") or int(time.time())
    early, window = job.number("deferralpreptime") or 0, job.number("deferralwindow") or 0
    start, evidence = job.number("deferraltime"), job.quoted("deferraltime")
    edit = qedit(ids, ("DeferralTime", str(now)), ("DeferralWindow", str(_YEAR)))
    fix = f"To start it now:\n{edit}" if ids else "To start it at once, remove deferral_time."
    moving = re.fullmatch(r"\(?(?:time\(\)|CurrentTime) \+ (\d{1,12})\)?", job.text("deferraltime"))
    if moving and int(moving[1]) > early + (job.number("scheddinterval") or 0):
        summary = f"deferral_time moves with the clock, so it is always {duration(int(moving[1]))} away"
        fix = f"Give a fixed time, such as `QDate + {moving[1]}`. {fix}"
        return Clue(SCHED_NEVER_MATCHES, CONFIRMED, summary, evidence, fix=fix)
    is_cron = any(name.startswith("cron") for name in job.attributes)
    if start and start - early > now:
        command, fix = ("cron_ commands", "Wait.") if is_cron else ("deferral_time", f"Wait. {fix}")
        return _waits(f"by its {command}, the job starts in {duration(start - now)}", evidence, fix)
    if start and start + window < now and not is_cron:
        summary = f"its deferral_time passed {duration(now - start)} ago, longer than deferral_window allows"
        return Clue(SCHED_NEVER_MATCHES, CONFIRMED, summary, evidence, fix=fix)
    return None


def limits_in(text: str) -> dict[str, float]:
    return {name.upper(): float(limit) for name, limit in _LIMIT.findall(text)}


def over_limit(job: Ad, limits: Mapping[str, float], ids: str) -> Clue | None:
    """`limits` is the negotiator's configuration, by upper-case name."""
    items = re.findall(r"([\w.]+)(?::(\d{1,12}(?:\.\d{1,6})?))?", job.text("concurrencylimits"))
    asked = {name: float(units or 1) for name, units in items}
    most = {name: _limit(name.upper(), limits) for name in asked}
    name = next((name for name in asked if asked[name] > most[name]), None)
    if name is None:
        return None
    summary = f"concurrency_limits asks for {asked[name]:g} of {safe(name)}, and the pool has {most[name]:g}"
    fix = "Ask the site to raise that limit."
    if all(most.values()):
        lowered = ",".join(f"{each}:{min(asked[each], most[each]):g}" for each in asked)
        line = qedit(ids, ("ConcurrencyLimits", f'"{lowered}"')) if ids else f"concurrency_limits = {lowered}"
        fix = f"Ask the site to raise that limit, or if the job can do with fewer:\n{line}"
    return Clue(SCHED_NEVER_MATCHES, CONFIRMED, summary, job.quoted("concurrencylimits"), safe(name), fix=fix)


def _limit(name: str, limits: Mapping[str, float]) -> float:
    group = [f"CONCURRENCY_LIMIT_DEFAULT_{name.partition('.')[0]}"] * ("." in name)
    keys = (f"{name}_LIMIT", *group, "CONCURRENCY_LIMIT_DEFAULT")
    return next((limits[key] for key in keys if key in limits), float("inf"))


def at_limit(job: Ad) -> Clue | None:
    reached = re.match(r"concurrency limit (.+) reached", job.text("lastrejmatchreason"))
    if not reached:
        return None
    summary = f"other jobs use what the job asks of the concurrency limit {safe(reached[1])}"
    return _waits(
        summary, job.quoted("lastrejmatchreason"), "Wait: it starts when enough of them have ended."
    )


def with_hold(clues: Sequence[Clue], holds: Sequence[Hold], job: Ad | None, ids: str) -> list[Clue]:
    """Logs and ads repeat a hold's reason. The first cause quotes it, once, and says how to go on."""
    hold = holds[0]
    marks = [safe(re.sub(r"^Error from \S+: ", "", each.reason))[:60] for each in holds if each.reason]
    marks += [f"Code {hold.code} Subcode", f"HoldReasonCode = {hold.code}"]

    def repeats(item: Evidence) -> bool:
        return any(mark in item.text for mark in marks)

    name = ids.split()[0]
    about = [
        c for c in clues if c.cause != LOG_HARMLESS and any(same_job(c.job, each) for each in ids.split())
    ]
    about = [clue for clue in about if any(map(repeats, clue.evidence))]
    rest = [clue for clue in clues if clue not in about]
    known = [clue for clue in about if not clue.guess]
    row = CODES.get("hold", hold.code)
    blank = Clue(SCHED_HELD, CONFIRMED, "a policy or a failure put the job on hold", (), job=name)
    if row and (row.kind != PERMANENT or not (known or (hold.reason and hold.code in _POLICIES))):
        known = [with_row(blank, row)]
    elif not known:
        guess = Finding(row.cause, ERROR, row.summary, certainty=POSSIBLE) if row else NOT_RUNNING
        known = [blank._replace(details=(guess,), fix="Correct what the reason names, or ask the site.")]
    first = next((c for c in known if not any(explains(other.cause, c.cause) for other in known)), known[0])
    for clue in known:
        is_first = clue.cause == first.cause
        evidence = (hold.said if is_first else hold.noted, *(e for e in clue.evidence if not repeats(e)))
        fix = _with_release(clue, hold, job, ids) if is_first and hold.code != _SPOOLING else clue.fix
        rest.append(clue._replace(evidence=evidence, fix=fix, guess=False, job=clue.job or name))
    return rest


def _with_release(clue: Clue, hold: Hold, job: Ad | None, ids: str) -> str:
    advice = re.sub(r"[^.]*`condor_release JOB`[^.]*\.", "", clue.fix or clue.cause.advice).strip()
    edit = ""
    if "memory" in clue.about and "disk" not in hold.reason.lower():
        sizes = [job.number("requestmemory"), (job.number("residentsetsize") or 0) // 1024] if job else []
        sizes += [int(size) for size in re.findall(r"(\d{1,9}) megabytes", hold.reason)]
        if size := max(filter(None, sizes), default=0):
            edit = qedit(ids, ("RequestMemory", str(2 * size)))
    elif job and (name := _TIME_LIMITS.get(hold.code)) and (seconds := job.number(name.lower())):
        edit = qedit(ids, (name, str(2 * seconds)))
    lead = "To try with twice as much" if edit else "Then release it" if advice else "To let it run"
    return "\n".join(filter(None, [f"{advice} {lead}:".strip(), edit, f"condor_release {ids}"]))
