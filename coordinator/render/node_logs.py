"""All that a run folder holds of what one node said: its job's state, its agent's log, its job's output."""

from collections import defaultdict
from collections.abc import Iterator

from coordinator.diagnosis.survey import Survey, SurveyedNode
from coordinator.runs.events import ENDED, OutputRead
from coordinator.runs.history import JobHistory
from coordinator.runs.hostnames import Directory
from coordinator.runs.result_files import BEFORE, MOST_OTHER_LINES, PRELUDE, PRELUDE_LINE
from probes.text import count


class NodeLogs:
    def __init__(self, survey: Survey) -> None:
        self._members = defaultdict(list)
        for surveyed in survey.nodes.values():
            self._members[surveyed.label].append(surveyed)
        # By job, and by the node that wrote the file alone, as in JOB.NODE.out; "" for one that all share.
        self._outputs = defaultdict(list)
        directory = Directory(survey.history.nodes.values())
        for job in survey.history.jobs.values():
            for file, output in job.outputs.items():
                host = file.partition(".")[2].rpartition(".")[0] if job.job.size > 1 else ""
                writer = next((node.name for node in directory.look_up(host)), host) if host else ""
                self._outputs[job.job.name, writer].append(output)

    def lines(self, label: str) -> Iterator[str]:
        members = self._members[label]
        for member in members:
            if len(members) > 1:
                yield f"== {member.name}"
            yield from self._log(member)

    def _log(self, member: SurveyedNode) -> Iterator[str]:
        if member.node and member.node.words:
            yield f"scheduler: {member.node.words}"
        if job := member.job:
            facts = "".join(f", {key}={value}" for key, value in job.facts.items())
            yield f"job {job.id or job.job.name}: {job.refusal or job.phase or 'not submitted'}{facts}"
        if member.arrival:
            yield from member.arrival.result.log
        if job:
            outputs = [
                each for who in (member.name, "") for each in self._outputs.get((job.job.name, who), ())
            ]
            if not member.arrival:
                yield from _why_silent(job, outputs)
            for output in outputs:
                yield from _printed(output)


def _why_silent(job: JobHistory, outputs: list[OutputRead]) -> Iterator[str]:
    if not outputs and job.id:
        yield "The job's output is missing: " + (
            "no file came back." if job.phase == ENDED else "it never ended."
        )
    yield from (f"output/{output.file} is empty." for output in outputs if not output.size)


def _printed(output: OutputRead) -> Iterator[str]:
    kinds = [note[0] for note in output.notes]
    if max(len(output.other), kinds.count(BEFORE), kinds.count(PRELUDE)) >= MOST_OTHER_LINES:
        yield f"(cut to the last {MOST_OTHER_LINES} lines; all are in output/{output.file})"
    yield from (": ".join(note) for note in output.notes if note[0] != PRELUDE_LINE)
    yield from (f"{output.file}: {line}" for line in output.other)
    if output.cut:
        yield f"(output/{output.file} is cut short, which spoils {count(output.cut, 'result')})"
