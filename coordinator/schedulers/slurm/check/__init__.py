"""Will Slurm run this job? Its dry run knows what sbatch refuses, and little of what would wait for ever."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agent.findings.causes import jobs as causes
from agent.findings.causes.transfer import TRANSFER_INPUT_MISSING
from agent.findings.finding import ERROR, LIKELY, WARNING
from coordinator import nodesets
from coordinator.check.files import check_encoding, check_folders
from coordinator.check.limits import Judge
from coordinator.check.request import Edits, Request
from coordinator.check.submission import Submission
from coordinator.errors import BadInput
from coordinator.runs.folder import RunFolder
from coordinator.schedulers.codes import PERMANENT
from coordinator.schedulers.commands import Reply, SchedulerDown
from coordinator.schedulers.job_spec import NODES, QUEUE, Directive, JobSpec
from coordinator.schedulers.queues import CPUS, GPUS, MEMORY, PER_NODE, Limit, Queue, amount_of
from coordinator.schedulers.slurm import dialect
from coordinator.schedulers.slurm.adapter import Slurm
from coordinator.schedulers.slurm.check.usage import KNOBS, gpus_in, usage_of
from coordinator.schedulers.slurm.replies import CODES
from probes.text import printable

MAKES_OUTPUT_FOLDERS = (23, 2)  # the first release that does
TAKES_TASKS_AS_NODES = (26, 5)  # the first release whose job may have as many nodes as tasks
MOST_TRIES = 12  # dry runs to find the option that is refused
_NO_SUCH_NODE = re.compile(r"configuration is not available|can not be satisfied|More processors requested")


class Size(NamedTuple):
    name: str
    has: dict[str, int]
    features: Sequence[str]
    state: str


async def check(job: Submission) -> None:
    check_encoding(job)
    lines, problem = dialect.first_component(job.text)
    request = Request(job, lines, _line, dialect.from_environment())
    if not job.text.startswith("#!"):
        fix = "Make this its first line:\n#!/bin/bash"
        job.add(
            causes.SCHED_REJECTED,
            "sbatch refuses a script that does not begin with #!",
            job.quote(1),
            fix=fix,
        )
        return
    if problem:
        job.notes.append(f"Limits were checked only up to this point: {problem}.")
    version = tuple(map(int, re.findall(r"\d+", (await job.ask("sbatch", "--version")).out)[:2]))
    makes = version >= MAKES_OUTPUT_FOLDERS
    check_folders(job, dialect.folders(job.text, job.path.name), makes)
    _input(job, request)
    if not makes:
        _folder_for_each_job(job, request)
    if "deadline" in request.current:
        job.notes.append("Whether the job can end before its --deadline was not checked.")
    try:
        if (queue := await _check_request(job, request)) and version >= TAKES_TASKS_AS_NODES:
            _tasks_as_nodes(job, request, queue)
    finally:
        request.finish()
    request.note_hold("hold", "scontrol release")
    request.note_wait("begin")
    request.note_wait("dependency", "the jobs that it depends on")


def _input(job: Submission, request: Request) -> None:
    named = request.value("input")
    path = os.path.join(request.value("chdir"), named)
    is_path = named.lower() not in ("", "all", "none") and not re.search(r"%|^\d+$", named)
    if is_path and not os.access(path, os.R_OK):
        summary = f"the input file {printable(path)} is missing or cannot be read"
        fix = "Make it, or correct the path."
        job.add(TRANSFER_INPUT_MISSING, summary, *request.cite("input"), certainty=LIKELY, fix=fix)


def _folder_for_each_job(job: Submission, request: Request) -> None:
    for kind in ("output", "error"):
        if found := re.search(r"%\d*[jJA].*/", path := request.value(kind)):
            summary = f"the {kind} goes to a folder named after the job's id, and this Slurm makes no folders"
            job.add(causes.SCRIPT_NO_FOLDER, summary, *request.cite(kind), subject=kind)
            flat = path[: found.start()] + path[found.start() :].replace("/", "-")
            request.advise({kind: request.current[kind]._replace(value=flat)})


def _line(directives: Sequence[Directive]) -> str:
    return " ".join(["#SBATCH", *map(dialect.line, directives)])


async def _dry_run(job: Submission, request: Request, edits: Edits) -> Reply:
    reply = await job.ask("sbatch", "--test-only", stdin=request.script(edits), without=request.unset(edits))
    if submitted := re.search(r"Submitted batch job (\d+)", reply.out):
        await job.ask("scancel", submitted[1])
        raise SchedulerDown(f"this site's sbatch ignores --test-only, so job {submitted[1]} was cancelled")
    return reply


async def _check_request(job: Submission, request: Request) -> Queue | None:
    """Returns the partition in which the job, once mended, would run."""
    reply = await _dry_run(job, request, {})
    is_accepted = not reply.status
    if is_accepted and not re.search(r"to start at", reply.err + reply.out):
        raise SchedulerDown(f"sbatch --test-only gave no start time: {reply.words}")
    if not is_accepted and not _is_about_limits(reply):
        await _refused(job, request, reply)
        if (reply := await _dry_run(job, request, {})).status and not _is_about_limits(reply):
            return None
    directives = dict(request.current)
    # A site's filter may choose the partition.
    if (placed := re.search(r" in partition (\S+)", reply.err)) and "," not in request.value(QUEUE):
        directives[QUEUE] = dialect.standard(QUEUE, placed[1])
    slurm = Slurm(JobSpec([*directives.values()], command_timeout=job.timeout), RunFolder(Path()), "")
    queues = await slurm.queues()
    chosen = [queue for queue in queues if queue.is_chosen]
    if not chosen and not reply.status:
        raise SchedulerDown("scontrol does not show the job's partition")
    judge = Judge(job, request, queues, usage_of, KNOBS, lambda name: dialect.standard(QUEUE, name))
    known = len(job.findings)
    queue = judge.admit(chosen)
    is_explained = len(job.findings) > known
    if reply.status and is_explained:
        reply = await _dry_run(job, request, {})
    if queue is None or (not reply.status and not is_explained and NODES in judge.usage):
        return queue
    sizes = [size for size in await _sizes(slurm) if size.name in queue.hosts]
    if reply.status:
        await _no_node(judge, queue, sizes, reply)
    else:
        judge.hold_against(_cpus_of_node_limits(judge, queue, sizes), LIKELY)
    return queue


def _tasks_as_nodes(job: Submission, request: Request, queue: Queue) -> None:
    """The dry run passes such a job, which then waits for ever."""
    limit = next((each for each in queue.limits if each.setting.startswith("MaxNodes=")), None)
    tasks = request.value("ntasks")
    if limit and NODES not in usage_of(request.current) and tasks.isdecimal() and int(tasks) > limit.amount:
        summary = f"with no --nodes, this Slurm holds the job's {tasks} tasks against a limit on nodes"
        job.add(causes.SCHED_NEVER_MATCHES, summary, *request.cite("ntasks"), limit.quoted, certainty=LIKELY)
        request.advise({NODES: Directive(NODES, "--nodes", f"1-{limit.amount}")})


def _is_about_limits(reply: Reply) -> bool:
    row = CODES.refusal(reply.words)
    by_partition = re.search(
        r"partition(?! combination)|time limit|count specification|QOS policy", reply.words, re.I
    )
    return bool(row.cause == causes.SCHED_NEVER_MATCHES or _NO_SUCH_NODE.search(reply.words) or by_partition)


async def _no_node(judge: Judge, queue: Queue, sizes: list[Size], reply: Reply) -> None:
    """The dry run says the same of a node that does not exist and of one that is out of service."""
    job, request = judge.job, judge.request
    known = len(job.findings)
    sizes = _with_features(sizes, request.value("constraint"))
    if named := request.value("nodelist"):
        sizes = [size for size in sizes if size.name in _hosts(named)] or sizes
    for what in (GPUS + PER_NODE, MEMORY + PER_NODE, CPUS + PER_NODE) if sizes else ():
        judge.hold_against([_largest(what, queue, sizes)])
        sizes = [size for size in sizes if size.has[what] >= judge.usage.get(what, 0)] or sizes
    if sizes:
        total = sum(size.has[CPUS + PER_NODE] for size in sizes)
        setting = f"{amount_of(NODES, len(sizes))} that fit, with {amount_of(CPUS, total)}"
        judge.hold_against([Limit(NODES, len(sizes), queue.title, setting)])
        judge.hold_against(
            [*_cpus_of_node_limits(judge, queue, sizes), Limit(CPUS, total, queue.title, setting)]
        )
    if len(job.findings) > known and not (reply := await _dry_run(job, request, {})).status:
        return
    if any(finding.cause == causes.SCHED_QUEUE_CLOSED for finding in job.findings):
        return
    out = [size for size in sizes if CODES.node_state(size.state) or size.state.startswith("res")]
    left = [size for size in sizes if size not in out]
    too_few = len(left) < judge.usage.get(NODES, 1) or any(size.name in _hosts(named) for size in out)
    too_small = sum(size.has[CPUS + PER_NODE] for size in left) < judge.usage.get(CPUS, 0)
    if out and (too_few or too_small) and _NO_SUCH_NODE.search(reply.words):
        states = ", ".join(dict.fromkeys(size.state for size in out))
        job.add(
            causes.SCHED_NODE_OFFLINE,
            "the job would wait, as nodes that it needs are out of service or reserved",
            f"sinfo shows {nodesets.fold([size.name for size in out])} as {states}",
            severity=WARNING,
            untested=True,
            fix="`sinfo -R` gives the site's reason. Use another partition, or ask when they return.",
        )
    else:
        await _refused(job, request, reply)


def _largest(what: str, queue: Queue, sizes: Sequence[Size]) -> Limit:
    most = max(size.has[what] for size in sizes)
    return Limit(
        what,
        most,
        queue.title,
        f"no fitting node with more than {amount_of(what.removesuffix(PER_NODE), most)}",
    )


def _cpus_of_node_limits(judge: Judge, queue: Queue, sizes: Sequence[Size]) -> Iterator[Limit]:
    """A job that counts only tasks can be over a limit on nodes."""
    most = max((size.has[CPUS + PER_NODE] for size in sizes), default=0)
    for limit in queue.limits:
        if most and limit.what == NODES and not limit.is_minimum:
            setting = f"{limit.setting}, and a node at most {amount_of(CPUS, most)}"
            yield limit._replace(what=CPUS, amount=limit.amount * most, setting=setting)


def _with_features(sizes: list[Size], constraint: str) -> list[Size]:
    """All of them, if the constraint is not of the plain form a&b or a|b, or none meets it."""
    if not re.fullmatch(r"[\w.-]+(?:(?:[&,][\w.-]+)*|(?:\|[\w.-]+)*)", constraint):
        return sizes
    test = any if "|" in constraint else all
    wanted = re.split("[&,|]", constraint)
    return [size for size in sizes if test(name in size.features for name in wanted)] or sizes


def _hosts(nodelist: str) -> list[str]:
    try:
        return nodesets.expand(nodelist)
    except BadInput:
        return []


async def _sizes(slurm: Slurm) -> list[Size]:
    sizes = {}
    for line in (await slurm.sizes()).splitlines():
        if found := re.fullmatch(r"([^|]+)\|(\d+)\|(\d+)\|([^|]*)\|([^|]*)\|(.*)", line):
            name, cpus, memory, state, gres, features = found.groups()
            has = {CPUS: int(cpus), MEMORY: int(memory), GPUS: gpus_in(gres)}
            sizes[name] = Size(name, {what + PER_NODE: has[what] for what in has}, features.split(","), state)
    return list(sizes.values())


async def _refused(job: Submission, request: Request, reply: Reply) -> None:
    """Finds the option to blame by leaving out each in turn, those that the message names first."""
    row, words = CODES.refusal(reply.words), reply.words.lower()
    unrelated = ("job-name", "output", "error", "mail-type", "mail-user")
    suspects = [each for each in request.current.values() if each.kind not in unrelated]
    suspects.sort(key=lambda each: (each.option.lstrip("-") not in words, each.kind == QUEUE))
    blamed = ""
    for suspect in suspects[:MOST_TRIES] if row.kind == PERMANENT and row.cause != causes.SCHED_AUTH else ():
        without = await _dry_run(job, request, {suspect.kind: None})
        if not without.status or (suspect.option.lstrip("-") in words and without.words != reply.words):
            blamed = suspect.kind
            break
    is_permanent = row.kind == PERMANENT
    job.add(
        row.cause,
        row.summary,
        *request.cite(blamed),
        f"sbatch --test-only says: {reply.words}",
        fix="" if blamed and row.vague else row.fix,
        severity=ERROR if is_permanent or row.cause == causes.SCHED_REJECTED else WARNING,
        untested=not is_permanent,
    )
    if blamed:
        request.advise({blamed: None})
