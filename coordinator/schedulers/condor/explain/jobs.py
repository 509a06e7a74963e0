"""What HTCondor's job ads say once all the input is in: matching, and jobs that never got going."""

from collections.abc import Iterator
from typing import NamedTuple

from agent.findings.causes.addresses import NET_DROPPED
from agent.findings.causes.jobs import SCHED_START_FAILED
from agent.findings.finding import CONFIRMED, POSSIBLE
from coordinator.explain.case import Case
from coordinator.explain.clues import Clue
from coordinator.explain.context import slot_host
from coordinator.explain.pages import safe
from coordinator.schedulers.condor.explain.ads import Ad
from probes.text import duration

MOST_SLOTS = 4000
MOST_JOBS = 50
IDLE, RUNNING = 1, 2
_UNDER_WAY = {"transferinstarted", "jobcurrentstarttransferinputdate", "jobcurrentstartexecutingdate"}
_SLOW_START = 20  # seconds; a start with no input to fetch takes one or two


class Pool(NamedTuple):
    """What the input has shown of it."""

    jobs: dict[str, Ad]
    slots: dict[str, Ad]
    started: set[str]  # jobs


def judge_matches(case: Case, pool: Pool) -> tuple[list[Clue], set[str]]:
    """Clues from matching, and the jobs for which it was done."""
    jobs = [
        ad
        for ad in pool.jobs.values()
        if "requirements" in ad.attributes and ad.number("jobstatus") in (IDLE, None)
    ]
    if any(not ad.from_submit_file for ad in pool.jobs.values()) or pool.started:
        jobs = [ad for ad in jobs if not ad.from_submit_file]  # what was really submitted counts
    if jobs and not pool.slots and not case.own_jobs:
        case.note("Matching was not checked: add the output of `condor_status -long`.")
    if not jobs or not pool.slots:
        return [], set()
    try:
        from coordinator.schedulers.condor.explain import matchmaking
    except ImportError:
        case.note(
            "Matching was not checked: it needs the htcondor extra (`pip install 'dialback[htcondor]'`)."
        )
        return [], set()
    clues, judged = [], set()
    verdicts: dict[tuple[str, ...], Clue | None] = {}  # the jobs of one cluster mostly ask for the same
    for job in jobs:
        asked = (job.text("clusterid"), *(v for k, v in job.attributes.items() if k.startswith("req")))
        try:
            if asked not in verdicts or not job.job:
                verdicts[asked] = matchmaking.judge(job, list(pool.slots.values()))
        except matchmaking.Unparsable as error:
            case.note(
                f"Matching was not checked: `{safe(str(error), 80)}` is not a whole ClassAd expression."
            )
            continue
        judged.add(job.job)
        if clue := verdicts[asked]:
            certainty = POSSIBLE if len(pool.slots) == MOST_SLOTS else clue.certainty
            clues.append(clue._replace(job=job.job, certainty=certainty))
        else:
            case.note(f"A free slot matches {f'job {job.job}' if job.job else 'the job'}.")
    return clues, judged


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
