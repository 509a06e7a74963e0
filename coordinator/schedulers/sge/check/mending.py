"""Finds the directives for which a job is refused, and the nearest values that are accepted."""

import re
from collections.abc import Callable, Sequence

from agent.findings.causes import jobs as causes
from agent.findings.finding import WARNING, Evidence
from coordinator.check.request import Edits
from coordinator.errors import BadInput
from coordinator.schedulers.codes import PERMANENT, codes_of
from coordinator.schedulers.job_spec import QUEUE, WALLTIME, Directive, clock
from coordinator.schedulers.queues import mebibytes
from coordinator.schedulers.sge import dialect, replies
from coordinator.schedulers.sge.check.dry_run import DryRun
from probes.text import clip

MOST_SUSPECTS = 12
_SUSPECTS = ("-P", "-ar", "-N", "-t", "-pe", QUEUE, "-masterq")  # and every resource
_TIMES = (WALLTIME, "-l s_rt", "-l h_cpu", "-l s_cpu")
_SIZES = ("-l h_vmem", "-l h_data", "-l h_rss")
_LISTINGS = {QUEUE: "-sql", "-pe": "-spl", "-P": "-sprjl"}

Scale = tuple[int, Callable[[int], str]]  # how much is asked for, and how to write an amount


async def mend(dry: DryRun, refusal: str) -> bool:
    """Cuts the request down until it is accepted, and puts its parts back in turn. False if it never is."""
    asked = dry.request.current
    kinds = [*(kind for kind in _SUSPECTS if kind in asked), *(kind for kind in asked if _is_resource(kind))]
    least = {kind: _least(asked[kind]) for kind in kinds[:MOST_SUSPECTS]}
    least["-N"] = Directive("-N", "-N", "job")
    # The site may insist on a project, or on a resource that is forced.
    for cut in (least, *(_without(least, kind) for kind in least)):
        if not await dry.refusal(cut):
            break
    else:
        _add(dry, refusal, "the job", [])
        return False
    for _ in range(2):  # a part may need a later one, as a GPU queue needs its `-l gpu`
        for kind in list(cut):
            if not await dry.refusal(_without(cut, kind)):
                cut = _without(cut, kind)
    for kind, smallest in list(cut.items()):
        cut = _without(cut, kind)
        said = await dry.refusal(cut)
        nearest = await _nearest(dry, asked[kind], cut) if kind in asked and kind != "-N" else None
        what = f"`{clip(dialect.line([asked[kind]])[3:], 80)}`" if kind in asked else "the script's file name"
        if said:
            _add(dry, said, what, [kind], await _hint(dry, kind, cut))
            dry.request.advise({kind: nearest or smallest})
    return True


def _add(dry: DryRun, said: str, what: str, kinds: Sequence[str], hint: str = "") -> None:
    job, row = dry.job, codes_of(dry.job.scheduler).refusal(said)
    shown: list[Evidence | str] = [*dry.request.cite(*kinds)]
    shown.append(f"qsub -w v says: {replies.objections(said) or replies.NEVER}")
    summary = f"qsub refuses {what}" if row.vague else row.summary
    if replies.NEVER in said:
        summary = f"no queue that you may use can run {'the job with ' * bool(kinds)}{what}"
        forced = re.search(r"'forced' resource \"(\w+)\"", said)
        wanted = f"The site wants `#$ -l {forced[1]}=AMOUNT` in such a job." if forced else ""
        job.add(causes.SCHED_NEVER_MATCHES, summary, *shown, fix=hint or wanted, subject=what)
    elif row.kind == PERMANENT:
        job.add(row.cause, summary, *shown, fix=hint if kinds or row.vague else row.fix, subject=what)
    else:
        job.add(row.cause, summary, *shown, fix=row.fix, severity=WARNING, untested=True)


async def _hint(dry: DryRun, kind: str, rest: Edits) -> str:
    if kind in _LISTINGS:
        names = (await dry.job.ask("qconf", _LISTINGS[kind])).out.split()
        if names and (kind != "-pe" or dry.request.value(kind).partition(" ")[0] not in names):
            return f"The site has: {clip(', '.join(names), 200)}."
    if kind != QUEUE and QUEUE in dry.request.current and not await dry.refusal({**rest, QUEUE: None}):
        return "Another queue takes this: remove `-q`, and Grid Engine chooses it. To keep the queue:"
    return ""


async def _nearest(dry: DryRun, asked: Directive, rest: Edits) -> Directive | None:
    """The largest amount that is accepted, up to the one asked for."""
    for most, write in await _environments(dry, asked.value) if asked.kind == "-pe" else _scales(asked):
        low, high = 0, most + 1  # accepted, or nothing; refused
        while high - low > 1:
            middle = most if high > most else (low + high) // 2
            is_refused = await dry.refusal({**rest, asked.kind: asked._replace(value=write(middle))})
            low, high = (low, middle) if is_refused else (middle, high)
        if low and dry.is_judged_by_total(asked.kind):
            low = low * 3 // 4  # even an idle node has less free than it has in all
        if low:
            return asked._replace(value=write(low))
    return None


async def _environments(dry: DryRun, value: str) -> list[Scale]:
    """In place of one that the site lacks, those that stay on one node, where the job's threads are."""
    if not (found := re.fullmatch(r"(\S+) (\d{1,9})(-\d*)?", value)):
        return []
    known = (await dry.job.ask("qconf", "-spl")).out.split()
    names = [found[1]]
    if found[1] not in known and "*" not in found[1]:
        rule = "$fill_up" if re.search("mpi|orte", found[1]) else "$pe_slots"
        names = [name for name in known if rule in (await dry.site.settings("-sp", name)).values()]
    return [(int(found[2]), f"{name} {{}}".format) for name in names[:3]]


def _scales(asked: Directive) -> list[Scale]:
    if asked.kind in _TIMES:
        return [(-(-_seconds_meant(asked.value) // 60), lambda minutes: clock(60 * minutes))]
    if re.fullmatch(r"(?i)[\d.]{1,12}[kmgt]b?", asked.value):
        size = mebibytes(asked.value, "") or 0
        return [(size, lambda size: f"{size}M" if size % 1024 else f"{size // 1024}G")]
    is_count = _is_resource(asked.kind) and re.fullmatch(r"\d{1,12}", asked.value)
    return [(int(asked.value), str)] if is_count else []


def _least(asked: Directive) -> Directive | None:
    """Sites often insist on a time and a memory limit, so those are made small instead of being left out."""
    if asked.kind == "-t" and (found := re.fullmatch(r"0-(\d{1,9})", asked.value)):
        return asked._replace(value=f"1-{int(found[1]) + 1}")  # the same number of tasks
    if asked.kind == WALLTIME:
        return asked._replace(value="00:01:00")
    return asked._replace(value="1M") if asked.kind in _SIZES else None


def _seconds_meant(time: str) -> int:
    """Also of forms that other schedulers take, and Grid Engine does not."""
    if found := re.fullmatch(r"(\d{1,6})([smhd])", time):
        return int(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[found[2]]
    if found := re.fullmatch(r"(\d{1,4})[-:](\d\d:\d\d:\d\d)", time):
        return int(found[1]) * 86400 + dialect.seconds(found[2])
    try:
        return dialect.seconds(f"{time}:00" if time.count(":") == 1 else time)
    except BadInput:
        return 3600


def _is_resource(kind: str) -> bool:
    return kind == WALLTIME or kind.startswith("-l ")


def _without(edits: Edits, kind: str) -> Edits:
    return {each: edit for each, edit in edits.items() if each != kind}
