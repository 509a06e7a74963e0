"""Jobs that were refused, never sent, still waiting, or that ended with nothing to say why."""

from agent.findings.causes import jobs as causes
from agent.findings.causes.own import RUN_NO_RESULT
from agent.findings.finding import ERROR, INFO, LIKELY, POSSIBLE, WARNING, Finding
from coordinator.diagnosis.no_result.case import Case, fault, fix_of, untested, with_symptom
from coordinator.runs.events import ENDED, HELD, QUEUED
from coordinator.runs.records import BUSY
from coordinator.schedulers.codes import DOWN, TEMPORARY, Row
from probes.text import duration

_WAIT_LONGER = "Wait longer: raise --timeout, and add --detach for a long queue."


def refused(case: Case) -> Finding | None:
    if not case.job.refusal:
        return None
    finding = _complaint(case.codes.refusal(case.job.refusal), case.job.refusal)
    if finding.cause == causes.SCHED_AUTH:
        return finding
    return with_symptom(finding, causes.SCHED_REJECTED, "the scheduler refuses the job")


def _complaint(row: Row, words: str) -> Finding:
    finding = untested(row.cause, ERROR, row.summary, f"the scheduler says: {words}", fix=fix_of(row))
    return finding._replace(certainty=POSSIBLE) if row.rivals else finding


def explain(case: Case) -> Finding:
    job, history = case.job, case.history
    if job.phase == ENDED or case.note("exit") is not None:
        return _ended(case)
    if history.outage:
        summary = "the scheduler's server does not answer"
        row = case.codes.refusal(history.outage)
        row = row if row.retry == DOWN else Row(TEMPORARY, causes.SCHED_UNREACHABLE, summary)
        return with_symptom(_complaint(row, history.outage), causes.SCHED_UNREACHABLE, summary)
    if job.job.name in history.in_doubt and history.finished:
        summary = "the scheduler never said whether it took the job"
        return untested(
            causes.SCHED_UNREACHABLE, ERROR, summary, fix="When it answers again, run `coordinator cancel`."
        )
    if not job.id:
        return _unsent(case)
    reasons = case.said_of("waiting")
    if job.phase == HELD:
        return fault(
            causes.SCHED_START_FAILED,
            "the job is held",
            *reasons,
            certainty=POSSIBLE,
            fix="Ask the site why.",
        )
    if job.phase == QUEUED:
        state = f"the node: {case.node.words}" if case.node and case.node.words else ""
        summary = (
            "busy with other jobs, so the probe has not run"
            if case.node and case.node.state == BUSY
            else "the job is still queued"
        )
        return untested(causes.SCHED_BUSY, INFO, summary, *reasons, state)
    waited = f"it had been running for {duration(round(case.age))}"
    if case.age > 2 * case.run.plan.time_limit:
        return untested(
            RUN_NO_RESULT,
            WARNING,
            "the job runs and does not report",
            waited,
            *case.last_lines(),
            fix="Look for a start-up file that waits, a slow prologue, or a hung mount on the node.",
        )
    return untested(RUN_NO_RESULT, INFO, "the job has started and not yet reported", fix=_WAIT_LONGER)


def _unsent(case: Case) -> Finding:
    limited = case.history.limited
    if not case.history.began:
        fix = "Submit the run with `coordinator submit`, or run its job script by hand."
        return untested(RUN_NO_RESULT, INFO, "no result has come, and dialback has submitted no job", fix=fix)
    words = f"the scheduler says: {limited.words}" if limited else ""
    return untested(
        causes.SCHED_BUSY, INFO, "dialback has not yet submitted its job", words, fix=_WAIT_LONGER
    )


def _ended(case: Case) -> Finding:
    ending = case.said_of("ending")
    status = case.note("exit")
    if case.rules.was_removed(case):
        return untested(RUN_NO_RESULT, WARNING, "someone else ended the job", *ending, fix="Run it again.")
    if any(output.cut for output in case.outputs):
        summary = "the job's output is cut short, and its result came no other way"
        return untested(
            RUN_NO_RESULT, WARNING, summary, *ending, fix="Check the space in the run folder, and run again."
        )
    if status not in (None, "0"):
        number = int(status) if status and status.isdecimal() else 0
        signal = f" (signal {number - 128})" if number > 128 else ""
        summary = "the agent died before it could report"
        return fault(
            causes.JOB_EXITED_EARLY,
            summary,
            f"exit status {status}{signal}",
            *case.last_lines(),
            fix="Read the job's files in the run folder's output/. Signal 9 is usually a memory limit.",
        )
    if case.printed and not case.started:
        summary = "the job ended before its script began"
        return fault(
            causes.SCHED_START_FAILED,
            summary,
            *case.last_lines(),
            *ending,
            certainty=LIKELY,
            fix=(
                "Check your shell's start-up files for a command that exits, or ask the site about "
                "the node's prologue."
            ),
        )
    return untested(RUN_NO_RESULT, WARNING, "the job ended with no result", *ending, *case.last_lines())
