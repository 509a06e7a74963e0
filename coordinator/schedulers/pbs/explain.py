"""What `explain` gathers from PBS and Torque, and reads in their listings."""

import io
import os
import re
from collections.abc import Iterator
from functools import partial

from agent.findings.causes.environment import ENV_MANGLED
from agent.findings.finding import POSSIBLE
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context, job_id
from coordinator.explain.gather import Gathering, field_of, is_script
from coordinator.explain.pages import Page
from coordinator.explain.readers import endings, listings, nodes
from coordinator.explain.readers.directives import Syntax
from coordinator.explain.readers.job_records import sections
from coordinator.explain.readers.nodes import NODES
from coordinator.explain.readers.scheduler import SchedulerReader
from coordinator.explain.sources import Source
from coordinator.runs.events import ENDED, EXITING, QUEUED
from coordinator.schedulers.codes import Row, codes_of
from coordinator.schedulers.pbs import dialect

_ENDING = re.compile(r"[Ee]xit_status\"? ?[=:][ \t]?(?P<status>-?\d{1,3})\b")
_OPENPBS = re.compile(r"run_count|substate|Stageout_status|resources_used\.(?:ncpus|cpupercent)|pbs_version")
_TORQUE = re.compile(r"torque|start_count|fault_tolerant|total_execution_slots|energy_used", re.IGNORECASE)
_PBSNODES = nodes.Stanza(
    re.compile(r"^[ \t]{0,12}\"?state(?: = |\":\s?\")([\w,-]{1,140})", re.MULTILINE),
    re.compile(r"\s{0,8}\"?([A-Za-z][\w.-]{0,80})(?:\":\s?\{)?\s*"),
    re.compile(r"\s{0,12}\"?(?:comment|note)(?: = |\":\s?)(.{1,200}?),?"),
)
# `pbsnodes -l` lists only these states, and its lines look too much like other text to allow more.
_LISTED = r"(?:[\w-]{1,20},){0,3}(?:offline|down|state-unknown)(?:,[\w-]{1,20}){0,3}"
_PBSNODES_L = rf"(?P<nodes>{NODES}) {{3,40}}(?P<state>{_LISTED})(?: +(?P<why>[^\n]{{0,200}}))?$"
_TWO_LISTS = re.compile(r"\bqsub [^\n]{0,100}?-v (\w{1,60})[^\n]{0,100}? -v \w")
# A job in `qstat -f`, as text or JSON, or its end in an accounting log.
_RECORD = re.compile(r'(?:Job Id: |;E;|^ {0,8}"(?=[^\n]{1,90}\{$))(\d{1,12}(?:\[\d+\])?)\.', re.MULTILINE)
_EXEC_HOST = re.compile(r'exec_host"? ?[=:] ?"?([^\s"]{1,2000})')
_DELETED = (143, 265, 271)  # by qdel
_COMMANDS = (
    listings.State(("qsub ",), _TWO_LISTS, ENV_MANGLED, "a second -v replaces the first, so {} is lost"),
    listings.cut_at_comma("qsub", "-v "),
)


class Reader(SchedulerReader):
    title = "PBS"
    record_marks = ("job_state", "Exit_status", "Mom = ", '"Mom":', "ntype")
    no_such_job = ("unknown job", "job has finished", "job history")
    syntax = Syntax(
        "#PBS", dialect.directives_of, "-v", own_variables="PBS_", cumulative=("-W", "-M"), shell="-S"
    )
    _flavour = "pbs"

    @staticmethod
    def gather(job: str, gathering: Gathering) -> bool:
        # With history on, OpenPBS needs -x for a finished job; to Torque that means XML, but it needs none.
        record = gathering.ask("qstat", "-f", job) or gathering.ask("qstat", "-xf", job)
        trace = gathering.ask("tracejob", "-n", "7", job, keep=False)
        if re.search(r"^\d\d/\d\d/\d{4} ", trace, re.MULTILINE):
            gathering.sources.append(Source(f"tracejob {job}", lambda: io.BytesIO(os.fsencode(trace))))
        elif not record:
            return False
        if "[" in job:
            array = re.sub(r"\[\d*\]", "[]", job)
            _ = gathering.ask("qstat", "-tf", array) or gathering.ask("qstat", "-xtf", array)
        record = record.replace("\n\t", "")
        state = field_of(r"^ *job_state = (\w)", record)
        if codes_of("pbs").phase(state, "") == QUEUED:
            for host in re.findall(
                r"\b(?:host|vnode)=(\w[\w.-]*)", field_of(r"^ *Resource_List.select = (.*)", record)
            )[:10]:
                gathering.ask("pbsnodes", host)
        elif codes_of("pbs").phase(state, "") in (EXITING, ENDED):
            joined = field_of(r"^ *Join_Path = (\w+)", record)
            streams = {"oe": ["Output"], "eo": ["Error"]}.get(joined, ["Error", "Output"])
            gathering.add_files(field_of(rf"^ *{stream}_Path = [^:\n]*:(.*)$", record) for stream in streams)
        script = field_of(r"^ *(?:Submit_arguments|submit_args) = (?:.* )?([^-\s]\S*) *$", record)
        path = os.path.join(field_of(r"PBS_O_WORKDIR=([^,\n]*)", record), script)
        gathering.add_files([path] if script and is_script(path) else [])
        return True

    def read(self, page: Page, context: Context) -> Iterator[Clue]:
        if page.mentions("state = ", 'state":'):
            yield from nodes.in_stanzas(page, codes_of("pbs"), _PBSNODES)
        if page.mentions("offline", "down", "state-unknown"):
            yield from nodes.in_table(page, codes_of("pbs"), _PBSNODES_L)
        yield from listings.read(page, _COMMANDS)
        if page.mentions("exit_status"):
            is_torque, is_openpbs = bool(_TORQUE.search(page.text)), bool(_OPENPBS.search(page.text))
            for ending in endings.find(page, context, _ENDING):
                # Only Torque writes the attribute in lower case.
                row = _meaning(ending.status, is_torque or ending.match[0].startswith("e"), is_openpbs)
                yield from self.case.ended(ending, row)
            self._count_outcomes(page, "torque" if is_torque else "pbs")

    def conclude(self, clues: list[Clue]) -> list[Clue]:
        return [*clues, *self.outcomes.black_holes(self._flavour, self.case.job)]

    def _count_outcomes(self, page: Page, flavour: str) -> None:
        for index, head, text in sections(page, _RECORD):
            record = text.replace("\n\t", "")
            placed, ending = _EXEC_HOST.search(record), _ENDING.search(record)
            if placed and ending and int(ending["status"]) not in _DELETED:
                self._flavour = flavour
                hosts = ",".join({chunk.partition("/")[0] for chunk in placed[1].split("+")})
                self.outcomes.add(
                    job_id(head[1]), hosts, int(ending["status"]) != 0, partial(page.quote, index)
                )


def _meaning(status: int | None, is_torque: bool, is_openpbs: bool) -> Row | None:
    openpbs, torque = (codes_of(name).get("exit", status) for name in ("pbs", "torque"))
    if is_torque:
        return torque
    if is_openpbs or torque is None or torque == openpbs:
        return openpbs
    rivals = (openpbs.cause,) if openpbs and openpbs.cause != torque.cause else ()
    return torque._replace(certainty=POSSIBLE, summary=f"if this is Torque, {torque.summary}", rivals=rivals)
