"""What HTCondor's job ads say once all the input is in: matching, and jobs that never got going."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from agent.findings.causes.addresses import NET_DROPPED
from agent.findings.causes.jobs import SCHED_START_FAILED
from agent.findings.finding import CONFIRMED, ERROR, POSSIBLE
from coordinator.explain.case import Case
from coordinator.explain.clues import Clue
from coordinator.explain.context import same_job, slot_host
from coordinator.explain.pages import safe
from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.explain import matchmaking, waiting
from coordinator.schedulers.condor.explain.waiting import Hold
from coordinator.schedulers.condor.matching import compare, evaluation
from probes.text import duration

MOST_SLOTS = 4000
MOST_JOBS = 50
ASKED = ("req", "gpus", "concurrency", "deferral")  # how the attributes begin that decide on a start
IDLE, RUNNING, HELD = 1, 2, 5
_UNDER_WAY = {"transferinstarted", "jobcurrentstarttransferinputdate", "jobcurrentstartexecutingdate"}
_SLOW_START = 20  # seconds; a start with no input to fetch takes one or two


class Pool(NamedTuple):
    """What the input has shown of it."""

    jobs: dict[str, Ad]
    slots: dict[str, Ad]
    started: set[str]  # jobs
    limits: dict[str, float]  # of concurrency


def judge_idle(case: Case, pool: Pool) -> tuple[list[Clue], set[str]]:
    """Why jobs wait, and the jobs for which that is settled."""
    jobs = [ad for ad in pool.jobs.values() if ad.number("jobstatus") in (IDLE, None)]
    if any(not ad.from_submit_file for ad in pool.jobs.values()) or pool.started:
        jobs = [ad for ad in jobs if not ad.from_submit_file]  # what was really submitted counts
    alike = defaultdict(list)  # the jobs of one cluster mostly ask for the same
    for number, job in enumerate(jobs):
        asked = (value for name, value in sorted(job.attributes.items()) if name.startswith(ASKED))
        alike[job.text("clusterid") or number, *asked].append(job)
    clues: list[Clue] = []
    judged: set[str] = set()
    for group in alike.values():
        job, names = group[0], [ad.job for ad in group]
        ids = _ids(names, pool.jobs)
        found = [*filter(None, (waiting.deferred(job, ids), waiting.over_limit(job, pool.limits, ids)))]
        compared, mismatch = _matched(case, pool, job, ids)
        if mismatch and (mismatch.severity == ERROR or not found):
            found.append(mismatch)
        found = found or [*filter(None, [waiting.at_limit(job)])]
        if compared and not found:
            case.note(f"A free slot matches {f'job {job.job}' if job.job else 'the job'}.")
        judged.update(names if compared or found else ())
        clues += [clue._replace(job=name) for clue in found for name in names]
    return clues, judged


def _matched(case: Case, pool: Pool, job: Ad, ids: str) -> tuple[bool, Clue | None]:
    """Whether it could be compared with slots, and what that showed."""
    if "requirements" not in job.attributes or (not pool.slots and case.own_jobs):
        return False, None
    why_not = evaluation.NEEDS_EXTRA if pool.slots else "add the output of `condor_status -long`"
    if pool.slots and evaluation.IS_COMPLETE:
        try:
            clue = matchmaking.judge(job, compare(job, list(pool.slots.values())), ids)
            return True, clue._replace(certainty=POSSIBLE) if clue and len(pool.slots) == MOST_SLOTS else clue
        except evaluation.Unparsable as error:
            why_not = f"`{safe(str(error), 80)}` is not a whole ClassAd expression"
    case.note(f"Matching was not checked: {why_not}.")
    return False, None


def _ids(names: Sequence[str], every: Collection[str]) -> str:
    """For condor_qedit and condor_release: the whole cluster, if all that is known of it is meant."""
    cluster = names[0].partition(".")[0]
    is_whole = len(names) > 1 and all(job in names for job in every if job.partition(".")[0] == cluster)
    return cluster if is_whole and cluster else " ".join(filter(None, names))


def with_holds(case: Case, pool: Pool, logged: Mapping[str, Hold], clues: list[Clue]) -> list[Clue]:
    holds = {name: hold for name, hold in logged.items() if same_job(case.job, name)}
    for job in (job for job in pool.jobs.values() if job.job and job.number("jobstatus")):
        if job.number("jobstatus") != HELD:
            holds.pop(job.job, None)
        elif job.job not in holds and (lines := job.quoted("holdreason", "holdreasoncode")):
            holds[job.job] = Hold(
                job.number("holdreasoncode") or 0, job.text("holdreason"), lines[0], lines[-1]
            )
    alike = defaultdict(list)
    for name, hold in list(holds.items())[:MOST_JOBS]:
        alike[name.partition(".")[0], hold.code, re.sub(r"\S*\d\S*", "", hold.reason)].append(name)
    for names in alike.values():
        ids = _ids(names, {*pool.jobs, *pool.started, *case.own_jobs} - {*list(holds)[MOST_JOBS:]})
        clues = waiting.with_hold(clues, [holds[name] for name in names], pool.jobs.get(names[0]), ids)
    return clues


def judge_starts(case: Case, pool: Pool) -> Iterator[Clue]:
    for job in pool.jobs.values():
        if job.number("numjobstarts") == 0 and job.job not in pool.started and (clue := _not_started(job)):
            yield clue._replace(job=job.job)
        used, asked = job.number("residentsetsize"), job.number("requestmemory")
        if job.number("jobstatus") == RUNNING and used and asked and used > 2 * 1024 * asked:
            case.note(
                f"Job {job.job} uses {used // 1024} MB and asked for {asked}; a stricter node would kill it."
            )


def _not_started(job: Ad) -> Clue | None:
    evidence = (job.places["numjobstarts"],)
    matches = job.number("numshadowstarts") or 0
    if matches >= 3:
        summary = f"the job was matched {matches} times and never started"
        return Clue(SCHED_START_FAILED, CONFIRMED, summary, evidence)
    now, since = job.number("servertime"), job.number("jobcurrentstartdate")
    fetching = job.flag("transferringinput") or bool(_UNDER_WAY & job.attributes.keys())
    if job.number("jobstatus") != RUNNING or not now or not since or now - since < _SLOW_START or fetching:
        return None
    summary = (
        f"the job has shown as running for {duration(now - since)} and has not begun to fetch its input, "
        "as when the node cannot connect back to the submit host"
    )
    node = slot_host(job.text("remotehost"))
    return Clue(SCHED_START_FAILED, POSSIBLE, summary, evidence, rivals=(NET_DROPPED,), node=node)
