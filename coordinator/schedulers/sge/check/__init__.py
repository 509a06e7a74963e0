"""Will Grid Engine run this job? A dry run says so, but for outages, the folders and the shell."""

import os
import re

from agent.findings.causes import jobs as causes
from agent.findings.finding import LIKELY, WARNING, Evidence
from coordinator.check.files import check_encoding, check_folders
from coordinator.check.request import Request
from coordinator.check.submission import Submission
from coordinator.errors import BadInput
from coordinator.schedulers.commands import SchedulerDown
from coordinator.schedulers.job_spec import QUEUE, Directive
from coordinator.schedulers.sge import dialect
from coordinator.schedulers.sge.check import shells
from coordinator.schedulers.sge.check.dry_run import DryRun, verify
from coordinator.schedulers.sge.check.mending import mend
from coordinator.schedulers.sge.replies import Instance


async def check(job: Submission) -> None:
    check_encoding(job)
    try:
        request = Request(job, dialect.numbered(job.text), dialect.line)
    except BadInput:
        await _unreadable_lines(job)
        return
    dry = DryRun(job, request)
    try:
        # This shows the job with the defaults of sge_request, and submits nothing.
        whole = (await job.ask("qsub", "-verify", "-w", "v", stdin=request.script({}))).out
        start = _field("cwd", whole)
        check_folders(job, dialect.folders(job.text, start or os.path.expanduser("~")))
        if whole and not start:
            _started_at_home(job, request)
        if not (refusal := await dry.refusal({})) or await mend(dry, refusal):
            await _queues(dry, _field("shell_list", whole).rpartition(":")[2])
    finally:
        request.finish()
    request.note_hold("-h", "qrls")
    request.note_wait("-a")


def _field(name: str, record: str) -> str:
    found = re.search(rf"(?m)^{name}: +(.*)", record.partition("\nscript_ptr:")[0])
    return found[1] if found else ""


async def _unreadable_lines(job: Submission) -> None:
    fix = (
        "qsub reads every line that starts with `#$`. Write a list with commas and no spaces, "
        "and start a comment with `# `."
    )
    for number, line in dialect.lines_of(job.text)[:100]:
        try:
            dialect.read(line)
        except BadInput as error:
            if not (said := (await verify(job, f"{line}\n")).strip()):
                raise SchedulerDown(str(error)) from None
            shown = job.quote(number), said.partition("\n")[0]
            job.add(causes.SCHED_REJECTED, "qsub cannot read a directive", *shown, fix=fix)


def _started_at_home(job: Submission, request: Request) -> None:
    found = None if re.search(r"\b(?:cd|pushd)\b", job.text) else re.search(r"(?m)^\./([\w./-]+)", job.text)
    if found and os.path.exists(found[1]) and not os.path.exists(os.path.expanduser(f"~/{found[1]}")):
        summary = f"the job starts in your home folder, which has no ./{found[1]}"
        line = job.quote(job.text.count("\n", 0, found.start()) + 1)
        job.add(causes.JOB_CANNOT_EXEC, summary, line, certainty=LIKELY)
        request.advise({"-cwd": Directive("-cwd", "-cwd", "")})


async def _queues(dry: DryRun, shell: str) -> None:
    """A dry run counts queues that are out of service, and does not say whose shell reads the script."""
    job, request = dry.job, dry.request
    named = [each.value for _, each in dialect.numbered(request.script({})) if each.kind == QUEUE]
    every = await dry.site.instances()
    selected = await dry.site.selected(*(["-q", ",".join(named)] if named else []))
    offered = [each for each in every if each.name in selected]
    if await _waits_for_service(dry, offered, every):
        offered = every
    for queue in sorted({each.queue for each in offered}):
        misfit = shells.misfit(job.text, shell, await dry.site.settings("-sq", queue))
        if misfit and await dry.runs_in(_names(offered, queue)):
            shown: list[Evidence | str] = [job.quote(misfit.line), *request.cite("-S")]
            shown += [] if shell or misfit.by_first_line else [f"queue {queue} has `shell {misfit.reader}`"]
            fix = f"Make this its first line:\n#!{misfit.wanted}" * misfit.by_first_line
            job.add(
                causes.JOB_CANNOT_EXEC, misfit.summary, *shown, certainty=LIKELY, subject="shell", fix=fix
            )
            request.advise({} if misfit.by_first_line else {"-S": Directive("-S", "-S", misfit.wanted)})
            return


async def _waits_for_service(dry: DryRun, offered: list[Instance], every: list[Instance]) -> bool:
    outages = [each.outage for each in offered if each.outage]
    if not outages or await dry.runs_in(_in_service(offered)):
        return False
    summary = "the queues that could run the job are out of service, so it would wait"
    shown: list[Evidence | str] = [*dry.request.cite(QUEUE), *outages[:3]]
    dry.job.add(causes.SCHED_QUEUE_CLOSED, summary, *shown, severity=WARNING, untested=True)
    if QUEUE in dry.request.current and await dry.runs_in(_in_service(every)):
        dry.request.advise({QUEUE: None})
    return True


def _in_service(instances: list[Instance]) -> list[str]:
    return [each.name for each in instances if not each.outage]


def _names(instances: list[Instance], queue: str) -> list[str]:
    return [each.name for each in instances if each.queue == queue]
