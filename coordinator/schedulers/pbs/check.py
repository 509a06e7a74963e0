"""Will PBS run this job? It has no dry run, so the request is held against its queues and nodes."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from agent.findings.causes import jobs as causes
from agent.findings.finding import LIKELY
from coordinator import nodesets
from coordinator.check.files import check_encoding, check_folders
from coordinator.check.limits import Judge
from coordinator.check.request import Directives, Knob, Request
from coordinator.check.submission import Submission
from coordinator.errors import BadInput
from coordinator.runs.folder import RunFolder
from coordinator.schedulers import adapter
from coordinator.schedulers.commands import SchedulerDown
from coordinator.schedulers.job_spec import NODES, QUEUE, WALLTIME, Directive, JobSpec, clock
from coordinator.schedulers.pbs import dialect, replies
from coordinator.schedulers.pbs.adapter import Pbs, login_shell
from coordinator.schedulers.pbs.queues import NAMES, amount
from coordinator.schedulers.queues import CPUS, GPUS, MEMORY, PER_NODE, Limit, Queue, Usage, amount_of

UNSEEN = (
    "PBS has no dry run, so what the site's hooks, or the scheduler's own settings, refuse was not checked."
)
_IN_CHUNKS = NAMES | {"ppn": CPUS, "gpus": GPUS}  # with Torque's names
_SIZES = (GPUS, MEMORY, CPUS)

_COUNT = Knob(NODES, r"(?:^|(?<=\+))\d+(?=:|\+|$)")
_OWN = {
    CPUS: Knob(NODES, r"(?:(?<=\bncpus=)|(?<=\bppn=))\d+"),
    GPUS: Knob(NODES, r"(?<=gpus=)\d+"),
    MEMORY: Knob(NODES, r"(?<=\bmem=)\w+", lambda text: amount("mem", text), "{}mb".format),
}
KNOBS: Mapping[str, list[Knob]] = {
    WALLTIME: [Knob(WALLTIME, read=lambda text: amount("walltime", text), write=clock)],
    NODES: [_COUNT],
    **{what + PER_NODE: [knob] for what, knob in _OWN.items()},
    **{
        what: [_OWN[what]._replace(kind=f"-l {name}", pattern="^.+$"), _COUNT, _OWN[what]]
        for name, what in (("ncpus", CPUS), ("ngpus", GPUS), ("mem", MEMORY))
    },
}


async def check(job: Submission) -> None:
    check_encoding(job)
    try:
        lines = dialect.numbered(job.text)
    except BadInput as error:
        job.add(causes.SCHED_REJECTED, "qsub cannot read a directive", str(error), certainty=LIKELY)
        return
    request = Request(job, lines, _line)
    # A csh gives a script to sh, unless it begins with a comment.
    shell = request.value("-S").partition(",")[0].partition("@")[0] or login_shell()
    job.shell = "/bin/sh" if shell.endswith("csh") and not job.text.startswith("#") else shell
    check_folders(job, dialect.folders(job.text))
    _malformed(job, request)
    try:
        await _check_request(job, request)
    finally:
        request.finish()
    request.note_hold("-h", "qrls")
    request.note_wait("-a")
    job.notes.append(UNSEEN)


def _line(directives: Sequence[Directive]) -> str:
    return " ".join(["#PBS", *(shlex.join(dialect.words(directive)) for directive in directives)])


def _malformed(job: Submission, request: Request) -> None:
    if (walltime := request.value(WALLTIME)) and not re.fullmatch(r"\d+(:\d+){0,3}(\.\d+)?", walltime):
        fix = "Write it as HH:MM:SS."
        job.add(causes.SCHED_REJECTED, "qsub cannot read the walltime", *request.cite(WALLTIME), fix=fix)
    nodes = request.current.get(NODES)
    for kind in (
        sorted(dialect.JOB_WIDE & request.current.keys()) if nodes and nodes.option == "-l select" else ()
    ):
        summary = f"qsub refuses `{kind}` beside `-l select`"
        job.add(causes.SCHED_REJECTED, summary, *request.cite(NODES, kind), fix="Ask for it in `select`.")
        request.advise({kind: None})


def _chunks(request: str) -> Iterator[tuple[int, dict[str, str]]]:
    for count, resources in map(dialect.split, request.split("+") if request else ()):
        named = {name: value for name, _, value in (each.partition("=") for each in resources)}
        yield (int(count), named) if re.fullmatch(r"\d{1,9}", count) else (1, named | {"host": count})


def usage_of(directives: Directives) -> Usage:
    total: Counter[str] = Counter()
    for count, resources in _chunks(directives[NODES].value if NODES in directives else ""):
        total[NODES] += count
        cpus = {} if resources.keys() & {"ncpus", "ppn"} else {"ncpus": "1"}
        for name, value in (resources | cpus).items():
            if (number := amount(name, value)) is not None:
                what = _IN_CHUNKS.get(name, name)
                total[what] += count * number
                total[what + PER_NODE] = max(total[what + PER_NODE], number)
    for directive in directives.values():
        name = directive.option.removeprefix("-l ")
        is_resource = directive.kind != NODES and name != directive.option
        if is_resource and (number := amount(name, directive.value)) is not None:
            total[NAMES.get(name, name)] = number
    # A site's hook may turn job-wide amounts into any number of nodes.
    return dict(total) if dialect.JOB_WIDE & directives.keys() else {NODES: 1, **total}


async def _check_request(job: Submission, request: Request) -> None:
    pbs = adapter(job.scheduler)(
        JobSpec([*request.current.values()], command_timeout=job.timeout), RunFolder(Path()), ""
    )
    assert isinstance(pbs, Pbs)
    queues = await pbs.queues()
    name, at, server = request.value(QUEUE).partition("@")
    if re.fullmatch(r"[RSM]\d+", name) and not any(queue.is_chosen for queue in queues):
        raise SchedulerDown(f"qstat does not show the reservation {name}")
    judge = Judge(
        job, request, queues, usage_of, KNOBS, lambda name: dialect.standard(QUEUE, name + at + server)
    )
    queue = judge.admit([queue for queue in queues if queue.is_chosen])
    if queue and "@" not in queue.name:
        listing = await pbs.node_listing()
        attributes, _ = await pbs.queue_listing()
        offered = {
            n.host
            for n in replies.nodes_of(listing, queue.name, attributes.get(queue.name, {}), False)
            if n.offered
        }
        every = replies.hosts_of(listing)
        if not every:
            raise SchedulerDown("pbsnodes lists no nodes")
        _sizes(judge, queue, {host: [*vnodes.values()] for host, vnodes in every.items() if host in offered})


def _has(vnodes: Sequence[replies.Attributes]) -> dict[str, int]:
    """What a host has, over all its vnodes. Torque gives np and gpus, and no memory."""
    has: dict[str, int] = defaultdict(int)
    for vnode in vnodes:
        for key, value in vnode.items():
            name = {"np": "ncpus", "gpus": "ngpus"}.get(key, key.removeprefix("resources_available."))
            if name != key and (number := amount(name, value)) is not None:
                has[NAMES.get(name, name)] += number
    return {GPUS: 0, **has}


def _sizes(judge: Judge, queue: Queue, hosts: Mapping[str, Sequence[replies.Attributes]]) -> None:
    job, request = judge.job, judge.request
    if not hosts:
        job.add(causes.SCHED_NEVER_MATCHES, f"{queue.title} has no nodes", judge.listing(), certainty=LIKELY)
        return
    every = [_has(vnodes) for vnodes in hosts.values()]
    fitting = every
    for what in _SIZES:
        if all(what in has for has in fitting):
            most = max(has[what] for has in fitting)
            setting = f"no fitting node with more than {amount_of(what, most)}"
            judge.hold_against([Limit(what + PER_NODE, most, queue.title, setting)])
            if "+" not in request.value(NODES):  # unlike chunks may need unlike nodes
                fitting = [
                    has for has in fitting if has[what] >= judge.usage.get(what + PER_NODE, 0)
                ] or fitting
    nodes = request.current.get(NODES)
    for what in _SIZES:
        if all(what in has for has in fitting) and not judge.usage.get(what + PER_NODE, 0) > max(
            has[what] for has in fitting
        ):
            total = sum(has[what] for has in fitting)
            setting = f"{amount_of(NODES, len(fitting))} that fit, with {amount_of(what, total)}"
            judge.hold_against([Limit(what, total, queue.title, setting)])
    if nodes and nodes.option == "-l select" and "+" not in nodes.value:
        room = sum(
            _room(has, judge.usage, "scatter" in request.value("-l place").split(":")) for has in fitting
        )
        if room:
            judge.hold_against([Limit(NODES, room, queue.title, f"room for {room:,} such chunks")])
    _labels(judge, queue, hosts)


def _room(has: Mapping[str, int], usage: Usage, scatters: bool) -> int:
    """How many of the job's chunks fit on a host."""
    fits = [
        has[what] // usage[what + PER_NODE] for what in _SIZES if what in has and usage.get(what + PER_NODE)
    ]
    return min([*fits, 1] if scatters else fits, default=10**9)


def _labels(judge: Judge, queue: Queue, hosts: Mapping[str, Sequence[replies.Attributes]]) -> None:
    """Hosts, models and the like, which a chunk names and nodes list."""
    vnodes = [vnode for each in hosts.values() for vnode in each]
    for _, resources in _chunks(judge.request.value(NODES)):
        for name, value in resources.items():
            listed = [vnode.get(f"resources_available.{name.lower()}", "") for vnode in vnodes]
            known = {each for text in listed for each in text.lower().split(",") if each}
            short = {each.partition(".")[0] for each in known} if name == "host" else known
            asked = value.lower().partition(".")[0] if name == "host" else value.lower()
            if known and value[:1].isalpha() and asked not in short and not known & {"true", "false"}:
                judge.job.add(
                    causes.SCHED_NEVER_MATCHES,
                    f"no node of {queue.title} has {name}={value}",
                    *judge.request.cite(NODES),
                    f"its nodes have: {nodesets.fold(known) if name == 'host' else ', '.join(sorted(known))}",
                    subject=name,
                    certainty=LIKELY,
                )
                nodes = judge.request.current[NODES]
                if (other := nodes.value.replace(f"{name}={value}", f"{name}={min(known)}")) != nodes.value:
                    judge.request.advise({NODES: nodes._replace(value=other)})
