"""Compares the files that were sent with those that arrived."""

import re
from collections.abc import Iterator

from agent.findings.causes import transfer as causes
from agent.findings.causes.node import FS_FULL
from agent.findings.finding import ERROR, POSSIBLE, WARNING, Finding, evidence
from coordinator.diagnosis.survey import Survey
from coordinator.runs.events import ENDED, HELD
from coordinator.runs.history import History, JobHistory
from probes.job.transfer import Measure, Observation, Settings, outbound_name


def rule(survey: Survey) -> Iterator[Finding]:
    if "transfer" not in survey.run.plan.probes:
        return
    settings = survey.run.plan.settings_of(Settings)
    for name, surveyed in survey.nodes.items():
        if surveyed.job and surveyed.observed and (observation := surveyed.observed.get(Observation)):
            findings = (
                *_on_the_node(settings, observation),
                *_on_return(survey.history, surveyed.job, observation),
            )
            yield from (finding._replace(nodes=(name,)) for finding in findings)


def _on_the_node(settings: Settings, observation: Observation) -> Iterator[Finding]:
    if observation.received is None:
        fix = "Ask the site why input files are not delivered to the job's working folder."
        yield Finding(
            causes.TRANSFER_TRUNCATED, ERROR, "the job started without its input file", "input", fix=fix
        )
    elif observation.received != settings.sent:
        yield _damaged("input", settings.sent, observation.received)
    if observation.problem:
        is_limit = re.search(r"too large", observation.problem)
        yield Finding(
            causes.TRANSFER_LIMIT if is_limit else FS_FULL,
            ERROR if is_limit else WARNING,
            "the node cannot hold the files, so their transfer is untested",
            "transfer",
            evidence=evidence(observation.problem),
            fix="Use a smaller --transfer-size, or a node with more scratch space and no limit on file size.",
            untested=not is_limit,
        )


def _on_return(history: History, job: JobHistory, observation: Observation) -> Iterator[Finding]:
    if job.phase == HELD or not history.began:
        return  # the hold has its own finding, and a cut file is only its symptom
    for number, written in enumerate(observation.written):
        returned = history.returned.get(outbound_name(job.job.name, number))
        if job.phase != ENDED:
            summary = "the job has not ended, so the transfer of its output is untested"
            fix = "Raise --timeout, so that the files have time to come back."
            yield Finding(
                causes.TRANSFER_STAGEOUT_FAILED, WARNING, summary, "output", POSSIBLE, fix=fix, untested=True
            )
            return
        if returned and (returned.size, returned.checksum) != written:
            yield _damaged("output", written, Measure(returned.size, returned.checksum))
        elif not returned and history.finished and job.outputs:
            detail = f"the node wrote {written.size:,} bytes"
            summary = "an output file never came back"
            yield Finding(
                causes.TRANSFER_STAGEOUT_FAILED, ERROR, summary, "output", evidence=evidence(detail)
            )


def _damaged(direction: str, sent: Measure, arrived: Measure) -> Finding:
    if sent.size == arrived.size:
        detail = f"all {sent.size:,} bytes arrived, but the checksum differs"
    else:
        detail = f"{sent.size:,} bytes were sent, and {arrived.size:,} arrived"
    summary = f"an {direction} file arrives damaged, and the scheduler reports no error"
    return Finding(causes.TRANSFER_TRUNCATED, ERROR, summary, direction, evidence=evidence(detail))
