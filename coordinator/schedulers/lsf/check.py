"""Will LSF run this job? It has no dry run, so the request is held against its queues and hosts."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

from agent.findings.causes import jobs as causes
from agent.findings.finding import INFO, LIKELY, WARNING
from coordinator import nodesets
from coordinator.check.files import check_encoding, check_folders
from coordinator.check.limits import Judge
from coordinator.check.request import Directives, Knob, Request
from coordinator.check.submission import Submission
from coordinator.errors import BadInput
from coordinator.runs.folder import RunFolder
from coordinator.runs.hostnames import short_name
from coordinator.schedulers.commands import SchedulerDown, unreadable
from coordinator.schedulers.job_spec import NODES, QUEUE, WALLTIME, Directive, JobSpec
from coordinator.schedulers.lsf import dialect, site
from coordinator.schedulers.lsf.adapter import Lsf
from coordinator.schedulers.lsf.dialect import RESERVED_MEMORY, SPAN, TASKS
from coordinator.schedulers.queues import CPUS, MEMORY, PER_NODE, Limit, Queue, Usage, amount_of, mebibytes
from probes.text import count

UNSEEN = (
    "LSF has no dry run, so what the site's esub, application profiles and limits on resources refuse "
    "was not checked. Submit the script as `bsub < FILE`: without the `<`, LSF may ignore its #BSUB lines."
)
_SINGLE = (QUEUE, WALLTIME, TASKS, "-M")  # options that take one value
_RESERVED = r"(?<=\bmem=)[\d.]+[A-Za-z]*"
_FIXED = {"hname", "type", "model", "cpuf", "ncpus", "ncores", "nprocs", "nthreads"}  # a load does not last


async def check(job: Submission) -> None:
    check_encoding(job)
    try:
        lines = dialect.numbered(job.text)
    except BadInput as error:
        job.add(causes.SCHED_REJECTED, "bsub cannot read a directive", str(error), certainty=LIKELY)
        return
    request = Request(job, lines, _line)
    job.shell = "/bin/sh"
    check_folders(job, dialect.folders(job.text))
    _malformed(job, request, lines)
    try:
        await _check_request(job, request)
    finally:
        request.finish()
    request.note_hold("-H", "bresume")
    if cited := request.cite("-b", "-w"):
        summary = "the job will wait for its start time or for another job"
        job.add(causes.SCHED_WAITING, summary, *cited, severity=INFO)
    job.notes.append(UNSEEN)


def _line(directives: Sequence[Directive]) -> str:
    return " ".join(["#BSUB", *dialect.options(directives)])


def _malformed(job: Submission, request: Request, lines: Sequence[tuple[int, Directive]]) -> None:
    if (walltime := request.value(WALLTIME)) and not re.fullmatch(dialect.TIME, walltime):
        fix = "Write it as HH:MM, with no seconds."
        job.add(causes.SCHED_REJECTED, "bsub cannot read the time limit", *request.cite(WALLTIME), fix=fix)
        if clock := re.fullmatch(r"(\d{1,6}):(\d\d?):(\d\d?)", walltime):
            seconds = 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
            request.advise({WALLTIME: Directive(WALLTIME, "-W", dialect.minutes(seconds + 59))})
    for kind in _SINGLE:
        given = {directive: number for number, directive in lines if directive.kind == kind}
        if len(given) > 1:
            option = next(iter(given)).option
            job.add(
                causes.SCRIPT_LATE_DIRECTIVE,
                f"`{option}` is given twice, and LSF takes only one; the last was checked",
                *map(job.quote, given.values()),
                subject=option,
                severity=WARNING,
                fix="Delete the one that you do not mean.",
            )


def _unit() -> str | None:
    """Of a size that has none: empty if the site sets none, and None if that cannot be read."""
    try:
        text = Path(os.getenv("LSF_ENVDIR", "/etc"), "lsf.conf").read_text(errors="replace")
    except OSError:
        return None
    units: list[str] = re.findall(r"(?mi)^ *LSF_UNIT_FOR_LIMITS *= *\"?([KMGTP])", text)
    return "".join(units[-1:]).lower()


def _size(default: str, text: str) -> int | None:
    unit = _unit()
    return None if unit is None and text[-1:].isdecimal() else mebibytes(text, unit or default)


def _written(default: str, size: int) -> str:
    """In the site's unit where that is exact, as not every release takes another."""
    unit = _unit()
    number, rest = divmod(size << 20, 1024 ** " kmgtp".index(unit or default))
    return f"{size}MB" if unit is None or rest else str(number)


def _seconds(text: str) -> int | None:
    return dialect.seconds(text) if re.fullmatch(dialect.TIME, text) else None


_TILE = Knob(SPAN, r"(?<=ptile=)\d+")
_COUNT = Knob(TASKS, r"\d+")
KNOBS: Mapping[str, list[Knob]] = {
    WALLTIME: [Knob(WALLTIME, r"^[\d:]+", _seconds, dialect.minutes)],
    MEMORY: [Knob("-M", r"^[\w.]+", partial(_size, "k"), partial(_written, "k"))],
    CPUS: [_COUNT],
    NODES: [_COUNT],
    CPUS + PER_NODE: [_TILE, _COUNT],
}


def usage_of(directives: Directives) -> Usage:
    total, each = dialect.tasks(directives)
    values = {kind: directive.value for kind, directive in directives.items()}
    usage = {
        WALLTIME: _seconds(values.get(WALLTIME, "")),
        MEMORY: _size("k", values.get("-M", "").rstrip("!")),
        CPUS: total,
        CPUS + PER_NODE: each,
        NODES: each and -(-total // each),
    }
    return {what: amount for what, amount in usage.items() if amount}


async def _check_request(job: Submission, request: Request) -> None:
    lsf = Lsf(JobSpec([*request.current.values()], command_timeout=job.timeout), RunFolder(Path()), "")
    hosts = await lsf.hosts()
    if not hosts:
        raise SchedulerDown("bhosts lists no hosts")
    # `-n 2,8` meets any minimum up to 8.
    most = int("".join(re.findall(r", *(\d{1,9})", request.value(TASKS))[:1]) or 0)
    queues = [
        queue._replace(
            limits=[each for each in queue.limits if not (each.is_minimum and each.amount <= most)]
        )
        for queue in await lsf.queues()
    ]
    judge = Judge(job, request, queues, usage_of, KNOBS, partial(dialect.standard, QUEUE))
    if not (queue := judge.admit([queue for queue in queues if queue.is_chosen])):
        return
    scaled = [limit._replace(what=WALLTIME) for limit in queue.limits if limit.what == site.SCALED_TIME]
    judge.hold_against(scaled, LIKELY)
    texts, _, groups = await lsf.queue_listing()
    text = texts[queue.name]
    if "-x" in request.current and "EXCLUSIVE" not in site.setting(text, "SCHEDULING POLICIES"):
        job.add(causes.SCHED_REJECTED, f"{queue.title} gives no job a whole node", *request.cite("-x"))
        request.advise({"-x": None})
    names = {name for name in queue.hosts if name in hosts and hosts[name].slots != 0}
    if not names or {*queue.hosts} - {*hosts} or re.search("(?m)^(?:RC_HOSTS|SEND_JOBS_TO)", text):
        job.notes.append(f"Not all nodes of {queue.title} are listed here, so their sizes were not checked.")
        return
    names = _named(judge, queue, names, site.groups_of(groups), hosts)
    names = await _selected(judge, queue, names)
    _slots(judge, queue, [hosts[name].slots for name in names])
    hardware = site.hardware_of(await lsf.hardware())
    _reserved(judge, queue, [hardware.get(name, ("", None))[1] for name in names])


def _named(
    judge: Judge, queue: Queue, names: set[str], groups: Mapping[str, Sequence[str]], hosts: Collection[str]
) -> set[str]:
    """Those of the queue's nodes that -m leaves the job."""
    words = judge.request.value("-m").split()
    asked = {*map(short_name, site.members(words or ["all"], groups, hosts))}
    if left := {name for name in names if short_name(name) in asked}:
        return left
    judge.job.add(
        causes.SCHED_REJECTED,
        f"{queue.title} has no node that -m names",
        *judge.request.cite("-m"),
        f"its nodes are: {nodesets.fold(names)}",
        certainty=LIKELY,  # bmgroup does not list compute units
    )
    judge.request.advise({"-m": None})
    return names


async def _selected(judge: Judge, queue: Queue, names: set[str]) -> set[str]:
    """Those that meet each `select` whose answer does not change with the load."""
    for kind, directive in judge.request.current.items():
        compared = {*re.findall(r"([A-Za-z_]\w*) *[<>=!]", directive.value)}
        if directive.option != "-R select" or compared - _FIXED:
            continue
        reply = await judge.job.ask("lshosts", "-w", "-R", f"select[{directive.value}]")
        listed = {*map(short_name, site.hardware_of(reply.out))}
        meeting = {name for name in names if short_name(name) in listed}
        if not meeting:
            is_unread = bool(re.search("(?i)unknown resource|syntax|error near", reply.err))
            if not (is_unread or listed or "Not enough host" in reply.words):
                raise unreadable("lshosts", reply)
            judge.job.add(
                causes.SCHED_REJECTED if is_unread else causes.SCHED_NEVER_MATCHES,
                "LSF cannot read the job's `select`"
                if is_unread
                else f"no node that the job may use in {queue.title} meets its `select`",
                *judge.request.cite(kind),
                f"lshosts says: {reply.words}" * is_unread,
                subject="select",
                certainty=LIKELY,
                fix="`lshosts -w` shows what each node has. Ask for that, or for nothing.",
            )
            judge.request.advise({kind: None})
        names = meeting or names
    return names


def _slots(judge: Judge, queue: Queue, every: Sequence[int | None]) -> None:
    slots = [each for each in every if each]
    if len(slots) < len(every):
        return
    largest = f"no fitting node with more than {count(max(slots), 'job slot')}"
    judge.hold_against([Limit(CPUS + PER_NODE, max(slots), queue.title, largest)], LIKELY)
    each = judge.usage.get(CPUS + PER_NODE, 0)
    # Under `ptile` a node takes just so many tasks, and the last takes the rest.
    room = sum(each for n in slots if n >= each) + max([0, *(n for n in slots if n < each)])
    room = room if each else sum(slots)
    setting = f"room for {count(room, 'such task')} on {count(len(slots), 'fitting node')}"
    judge.hold_against([Limit(CPUS, room, queue.title, setting)], LIKELY)


def _reserved(judge: Judge, queue: Queue, every: Sequence[int | None]) -> None:
    request, sizes = judge.request, [each for each in every if each]
    found = re.search(_RESERVED, request.value(RESERVED_MEMORY))
    asked = _size("m", found[0]) if found else None
    if not asked or len(sizes) < len(every) or asked <= max(sizes):
        return
    judge.job.add(
        causes.SCHED_NEVER_MATCHES,
        f"the job reserves {amount_of(MEMORY, asked)}, which no fitting node of {queue.title} has",
        *request.cite(RESERVED_MEMORY),
        f"the largest has {amount_of(MEMORY, max(sizes))}",
        subject=MEMORY,
        certainty=LIKELY,
        fix=f"A bare number counts {(_unit() or 'm').upper()}B here. Reserve less than a node has free.",
    )
    knob = Knob(RESERVED_MEMORY, _RESERVED, partial(_size, "m"), partial(_written, "m"))
    half = max(sizes) // 2048 * 1024 or max(sizes) // 2
    request.advise({RESERVED_MEMORY: knob.clamped(request.current[RESERVED_MEMORY], half, False)})
