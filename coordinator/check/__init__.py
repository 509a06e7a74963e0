"""Will this job run here? Reads the user's script and asks the scheduler about it. Nothing is submitted."""

import contextlib
import shutil
from importlib.util import find_spec

from agent.findings.causes.jobs import SCHED_UNREACHABLE
from agent.findings.finding import WARNING
from coordinator import schedulers
from coordinator.check.script import mistakes
from coordinator.check.submission import Submission
from coordinator.diagnosis.script import stored
from coordinator.errors import BadInput
from coordinator.options import Options
from coordinator.planning import cluster
from coordinator.planning.job_spec import typed_directives
from coordinator.runs.records import ScriptCheck
from coordinator.schedulers import ADAPTERS, LOCAL, adapter
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.codes import codes_of
from coordinator.schedulers.commands import SchedulerDown
from coordinator.schedulers.job_spec import Borrowed
from coordinator.text_files import decoded, read_small_file


async def check_script(options: Options, say: cluster.Say, scheduler: str = "") -> ScriptCheck:
    """The script is `options.like`."""
    assert options.like
    raw = read_small_file(options.like, "job script")
    text = decoded(raw, options.like, "job script")
    if not text.strip():
        raise BadInput(f"job script {options.like} is empty")
    name, is_here = (scheduler, True) if scheduler else await _scheduler_for(text, options, say)
    kind = adapter(name)
    given = typed_directives(options, kind.dialect) if kind.dialect else []
    job = Submission(kind.name, options.like, text, given, options.command_timeout, raw)
    folder = ADAPTERS[kind.name][0]
    if missing := _missing_client(kind, is_here):
        _not_asked(job, missing, "Run this on the cluster's login node.", matters=not scheduler)
    elif find_spec(f"{schedulers.__name__}.{folder}.check"):
        try:
            await schedulers.part(folder, "check").check(job)
        except SchedulerDown as outage:
            row = codes_of(kind.name).unconfigured(str(outage))
            why, fix = (row.summary, row.fix) if row else (f"{kind.title} gave no usable answer", "")
            _not_asked(job, why, fix, str(outage), matters=True)
    else:
        _not_asked(job, f"{kind.title} cannot be asked about a job", "", matters=not scheduler)
    borrowed = _borrowed(kind.name, text) or Borrowed()
    findings = [*mistakes(job), *job.findings]
    return ScriptCheck(
        str(options.like),
        [*map(stored, findings)],
        job.notes,
        [*borrowed.left_out, *kind.surroundings().left_out],
    )


def _missing_client(kind: type[Scheduler], is_here: bool) -> str:
    if not shutil.which(kind.client):
        return f"{kind.client} is not on PATH" if kind.client else "no scheduler is in use"
    if not is_here:  # another's qsub may take a dry run for a real job
        return f"the script is for {kind.title}, and the {kind.client} here is another scheduler's"
    return ""


def _not_asked(job: Submission, why: str, fix: str, *words: str, matters: bool) -> None:
    summary = f"{why}, so the job's request was not fully checked"
    if matters:
        job.add(SCHED_UNREACHABLE, summary, *words, fix=fix, severity=WARNING, untested=True)
    else:
        job.notes.append(f"For {job.path}: {summary}.")


async def _scheduler_for(text: str, options: Options, say: cluster.Say) -> tuple[str, bool]:
    """The one that is named, or else the one that the script is written for; and whether it may be asked."""
    meant = [name for name in ADAPTERS if _borrowed(name, text)]
    if options.scheduler != "auto" or not meant:
        named = Options(scheduler=options.scheduler)
        name = LOCAL
        with contextlib.suppress(BadInput):  # under an unknown scheduler, the script can still be read
            name = await cluster.scheduler_name(named, say if options.scheduler != "auto" else lambda _: None)
        return name if adapter(name).client else LOCAL, True
    for name in meant:
        if await adapter(name).is_installed():
            return name, True
    return meant[0], False


def _borrowed(scheduler: str, text: str) -> Borrowed | None:
    """None if the text has no directives of this scheduler that can be read."""
    dialect = adapter(scheduler).dialect
    with contextlib.suppress(BadInput):
        return dialect.borrow(text) if dialect else None
    return None
