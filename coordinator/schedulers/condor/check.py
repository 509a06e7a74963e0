"""Will this submit file run here? Asks condor_submit's dry run, the configuration and the slots."""

import io
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent.findings.causes.jobs import SCHED_BUSY, SCHED_HELD, SCHED_NODE_ABSENT, SCHED_REJECTED
from agent.findings.causes.node import FS_NOT_WRITABLE
from agent.findings.causes.transfer import TRANSFER_INPUT_MISSING
from agent.findings.finding import CONFIRMED, ERROR, INFO, POSSIBLE, WARNING, Evidence
from coordinator.check.submission import Submission
from coordinator.explain import explain_sources
from coordinator.explain.clues import Clue
from coordinator.explain.pages import safe
from coordinator.explain.sources import Source
from coordinator.schedulers.commands import SchedulerDown
from coordinator.schedulers.condor import ads
from coordinator.schedulers.condor.ads import Ad
from coordinator.schedulers.condor.explain import matchmaking, waiting
from coordinator.schedulers.condor.explain.jobs import ASKED, HELD
from coordinator.schedulers.condor.expressions import references
from coordinator.schedulers.condor.matching import compare, evaluation
from probes.text import count, printable

MOST_KINDS = 5  # of job, by what they ask for, that are matched
MOST_JOBS = 2000  # whose files are looked for
_SETTINGS = "^(MAX_JOBS_|SUBMIT_REQUIREMENT_|JOB_TRANSFORM_NAMES|SCHEDD_HOST)"
_STOCK_TRANSFORM = "PelicanRetry"  # on by default in HTCondor 25; it only delays retries of a transfer


async def check(job: Submission) -> None:
    given = (f"{directive.option}={directive.value}" for directive in job.given)  # the file overrides these
    reply = await job.ask("condor_submit", "-dry-run", "-", *given, os.path.join(".", job.path))
    if reply.status:
        _refused(job, reply.err)
        return
    jobs = ads.dry_run(reply, MOST_JOBS)
    if not jobs:
        job.add(SCHED_REJECTED, "the file queues no job", fix="End it with:\nqueue")
        return
    dump = await job.ask("condor_config_val", "-subsystem", "schedd", "-dump", "-expand", _SETTINGS)
    settings = Ad({k: v for ad in ads.parse(dump.out) for k, v in ad.attributes.items()})
    totals = (await job.ask("condor_q", "-totals")).out
    _limits(job, settings, sum(map(int, re.findall(r"^(\d+) job\(s\) dry-run", reply.out, re.M))), totals)
    kinds = list(
        {tuple(v for k, v in ad.attributes.items() if k.startswith(ASKED)): ad for ad in jobs}.values()
    )
    if len(kinds) > MOST_KINDS or len(jobs) == MOST_JOBS:
        job.notes.append(f"Only the first {MOST_JOBS:,} jobs and {MOST_KINDS} kinds of request were checked.")
    slots = await ads.slots_where(job.ask)
    _files(job, jobs, slots)
    limits = {}
    if any("concurrencylimits" in ad.attributes for ad in kinds):
        limits = waiting.limits_in((await job.ask(*waiting.LIMITS_QUERY)).out)
    if jobs[0].number("jobstatus") == HELD:
        fix = "Run `condor_release` on it, or remove that line."
        summary = "the job will be submitted on hold"
        job.add(SCHED_HELD, summary, *_lines(job, "hold"), fix=fix, severity=WARNING)
    for ad in kinds[:MOST_KINDS]:
        for clue in (
            *_site_requirements(ad, settings),
            waiting.deferred(ad, ""),
            waiting.over_limit(ad, limits, ""),
            _matched(job, ad, slots),
        ):
            _add(job, clue, settings)


def _lines(job: Submission, *commands: str) -> Iterator[Evidence]:
    for number, line in enumerate(job.text.split("\n"), 1):
        if "=" in line and line.partition("=")[0].strip().lower() in commands:
            yield job.quote(number)


def _refused(job: Submission, complaint: str) -> None:
    said = re.sub(r"(?ms)^Warning: Use of multiple queue.*?^\S*https\S+", "", complaint).strip()
    source = Source("condor_submit -dry-run", lambda: io.BytesIO(said.encode()))
    known = [f for f in explain_sources([source]).findings if f.severity == ERROR and f.certainty != POSSIBLE]
    job.findings += known
    if not known:
        job.add(SCHED_REJECTED, "condor_submit refuses the file", said, fix="Correct what its message names.")


def _limits(job: Submission, settings: Ad, jobs: int, totals: str) -> None:
    if settings.text("schedd_host"):
        job.notes.append("The schedd is on another host, so its limits and requirements were not checked.")
    mine, everyone = (re.search(rf"Total for {who}: (\d+)", totals) for who in ("query", "all users"))
    for name, queued in (("PER_SUBMISSION", None), ("PER_OWNER", mine), ("SUBMITTED", everyone)):
        limit, before = settings.number(f"max_jobs_{name.lower()}"), int(queued[1]) if queued else 0
        if (
            limit is not None
            and before + jobs > limit
            and not re.search(r"(?im)^\s*max_(idle|mat)", job.text)
        ):
            summary = f"the file queues {count(jobs, 'job')}" + f" beside {before:,} in the queue" * bool(
                before
            )
            fix = "Wait for queued jobs to end."
            if limit > before:
                fix = f"Let the schedd make them a few at a time:\nmax_materialize = {limit - before}"
            job.add(
                SCHED_REJECTED, f"{summary}, more than the site allows", f"MAX_JOBS_{name} = {limit}", fix=fix
            )
            return


def _site_requirements(job: Ad, settings: Ad) -> Iterator[Clue]:
    for name in settings.text("submit_requirement_names").lower().replace(",", " ").split():
        key = f"submit_requirement_{name}"
        rule, nobody = settings.attributes.get(key, "true"), Ad({})
        # MY is the schedd's own ad, which is not at hand.
        if not evaluation.IS_COMPLETE or any(scope == "my" for scope, _ in references(rule)):
            continue
        if not (met := evaluation.value(rule, nobody, job)):
            reason = evaluation.value(settings.attributes.get(f"{key}_reason", '""'), nobody, job)
            summary = f"the job breaks a rule of the site: {safe(str(reason or name))}"
            severity = WARNING if settings.flag(f"{key}_is_warning") else ERROR
            evidence = (Evidence(safe(f"{key.upper()} = {rule}", 400)),)
            certainty = POSSIBLE if met is None else CONFIRMED  # the schedd adds some attributes
            yield Clue(SCHED_REJECTED, certainty, summary, evidence, name, severity, "Make the job meet it.")


def _matched(job: Submission, ad: Ad, slots: Sequence[Ad]) -> Clue | None:
    if ad.number("jobuniverse") in (7, 9, 12):  # scheduler, grid and local jobs use no slot
        return None
    if not slots or not evaluation.IS_COMPLETE:
        why = evaluation.NEEDS_EXTRA if slots else "condor_status lists no slot"
        summary = f"matching was not checked in full: {why}"
        job.add(SCHED_NODE_ABSENT, summary, fix="Try `coordinator run --like`.", severity=INFO, untested=True)
    if not slots:
        return None
    try:
        comparisons = compare(ad, slots)
    except evaluation.Unparsable as error:
        raise SchedulerDown(f"cannot read the expression {safe(str(error))}") from None
    fitting = {each.slot.text("machine") for each in comparisons if not each.lasting}
    machines = {slot.text("machine") for slot in slots}
    if 0 < len(fitting) < len(machines):
        job.notes.append(f"The job fits {len(fitting):,} of {count(len(machines), 'machine')}.")
    clue = matchmaking.judge(ad, comparisons, "")
    if clue and clue.cause is SCHED_BUSY:
        job.notes.append(f"It will have to wait: {clue.summary}.")
        return None
    if clue and any("glidein_site" in slot.attributes for slot in slots):
        return clue._replace(certainty=POSSIBLE, summary=f"{clue.summary}; a pilot that fits may yet come")
    return clue


def _add(job: Submission, clue: Clue | None, settings: Ad) -> None:
    if clue is None or any(found.summary == clue.summary for found in job.findings):
        return
    evidence = [*_lines(job, *re.findall(r"\w+_\w+|requirements", clue.summary)), *clue.evidence]
    named = settings.text("job_transform_names").replace(",", " ").split()
    transforms = ", ".join(name for name in named if name != _STOCK_TRANSFORM)
    if clue.severity == ERROR and transforms:
        evidence.append(Evidence(safe(f"the site's job transforms ({transforms}) may change this")))
        clue = clue._replace(certainty=POSSIBLE)
    in_doubt = clue.certainty == POSSIBLE
    job.add(
        clue.cause,
        clue.summary,
        *evidence,
        fix=clue.fix,
        severity=WARNING if in_doubt or clue.severity == INFO else clue.severity,
        certainty=clue.certainty,
        subject=clue.subject,
        untested=in_doubt,
    )


def _files(job: Submission, jobs: Sequence[Ad], slots: Sequence[Ad]) -> None:
    """condor_submit looks for none of these, and the job is held when it needs them."""
    domains = {slot.text("filesystemdomain") for slot in slots}
    reported = set()
    for ad in jobs:
        for command, path in _paths(ad):
            if command not in reported and _is_faulty(job, ad, command, path, domains):
                reported.add(command)


def _paths(ad: Ad) -> Iterator[tuple[str, Path]]:
    named = {"input": "in", "output": "out", "error": "err", "log": "userlog"}
    paths = [(command, ad.text(name)) for command, name in named.items()]
    paths += [("transfer_input_files", name.strip()) for name in ad.text("transferinput").split(",")]
    for command, path in paths:
        is_remote = ad.text(f"transfer{named.get(command, 'files')}") == "false"
        if path and path != os.devnull and not is_remote and not re.search(r"://|\$\$\(", path):
            yield command, Path(ad.text("iwd"), path)


def _is_faulty(job: Submission, ad: Ad, command: str, path: Path, domains: set[str]) -> bool:
    if "input" in command:
        if os.access(path, os.R_OK):
            return False
        summary = f"{command} names {safe(str(path))}, which is missing or cannot be read"
        job.add(TRANSFER_INPUT_MISSING, summary, *_lines(job, command), fix="Make it, or correct the path.")
        return True
    existing = next(folder for folder in path.parents if os.path.exists(folder))
    mode = ad.text("shouldtransferfiles")
    # HTCondor makes the folders of files that it copies back, but not of those that the job writes in place.
    in_place = mode == "NO" or (mode == "IF_NEEDED" and ad.text("filesystemdomain") in domains)
    is_made = command != "log" and not in_place and not ad.flag(f"stream{command[:3]}")
    if not os.access(path if os.path.exists(path) else existing, os.W_OK):
        problem, fix = "cannot be written", "Name a file in a folder of your own."
    elif existing != path.parent and not is_made:
        problem, fix = (
            "is in a folder that does not exist",
            f"Make it:\nmkdir -p {printable(shlex.quote(str(path.parent)))}",
        )
    else:
        return False
    summary = f"the {command} file {safe(str(path))} {problem}"
    severity = WARNING if command == "log" else ERROR  # the job runs without its log
    job.add(FS_NOT_WRITABLE, summary, *_lines(job, command), fix=fix, severity=severity)
    return True
