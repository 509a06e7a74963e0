"""What `explain` gathers from Slurm, and reads in its listings."""

import re
from collections.abc import Iterator
from functools import partial

from coordinator.explain.clues import Clue
from coordinator.explain.context import Context
from coordinator.explain.gather import Gathering, field_of
from coordinator.explain.pages import Page
from coordinator.explain.readers import endings, listings, nodes
from coordinator.explain.readers.directives import Syntax
from coordinator.explain.readers.job_records import rows_under, sections
from coordinator.explain.readers.nodes import NODES
from coordinator.explain.readers.scheduler import SchedulerReader
from coordinator.schedulers.codes import codes_of
from coordinator.schedulers.slurm import dialect

_ENDING = re.compile(
    r"(?:FAILED(?:,\sExitCode|\s\(exit\scode)\s(?=[1-9])|Exited with exit code "
    r"|FAILED +(?=\d{1,3}:0\b)|COMPLETED +(?=0:0\b)|ExitCode=(?=\d{1,3}:0))(?P<status>\d{1,3})\b"
)
_UNFINISHED = re.compile(
    r"JobState=(?!COMPLETED|FAILED)"
)  # Slurm shows 0:0 until the end, and after a cancel
_STEP = re.compile(r"\s{0,12}\d[\d_+]{0,24}\.(?:ext|\d)")
_OTHER_STATE = re.compile(
    r"\b(?:RUNNING|PENDING|REQUEUED|SUSPENDED|CANCELLED)\+?(?: by \d+)? {1,20}\d{1,3}:\d"
)
_SCONTROL = nodes.Stanza(
    re.compile(r"(?<!\w)State=(?!UNKNOWN(?![*+])|FUTURE)([A-Z_+*]{1,120})"),  # those two are slurm.conf's
    re.compile(r"\s{0,8}NodeName=([\w.-]{1,80}).*"),
    re.compile(r"\s{0,8}Reason=(.{1,200})"),
    unless="scontrol update",  # which sets a state, and shows none
)
_STATE = r"(?P<state>(?!unknown(?!\*))[a-z]{3,12}[*~#!%$@^-]?)"
_SINFO = rf"\S{{1,40}} +up +\S{{1,20}} +\d+ +{_STATE} +(?P<nodes>{NODES}) *$"
_SINFO_BY_NODE = rf"(?P<nodes>{NODES}) +\d+ +\S{{1,40}} +{_STATE}(?: |$)"
_SINFO_REASONS = (
    rf"(?P<why>\S[^\n]{{0,40}}?) {{1,30}}\w{{1,20}} +\d{{4}}-\d\d-\d\dT[\d:]{{8}} (?P<nodes>{NODES}) *$"
)
_TASK = re.compile(r"\bJobId=\d+ (?:ArrayJobId=(\d+) ArrayTaskId=(\d+) )?")
_OUTCOME = ("JobState", "NodeList")
# A job that was cancelled or preempted says nothing about its node. `sacct` cuts long states short.
_HAS_FAILED = {"COMPLETED": False} | dict.fromkeys(
    ("FAILED", "NODE_FAIL", "BOOT_FAIL", "TIMEOUT", "OUT_OF_MEMORY", "OUT_OF_ME+"), True
)
_COMMANDS = (listings.cut_at_comma("sbatch", "--export=(?:ALL,)?"),)


class Reader(SchedulerReader):
    title = "Slurm"
    record_marks = ("JobState=", "NodeName=", "JobID", "NODELIST")
    no_such_job = ("invalid job id", "storage is disabled")
    syntax = Syntax(
        "#SBATCH",
        dialect.directives_of,
        variables="--export",
        own_variables="SLURM_",
        cumulative=("--mail-type", "--gres"),
        paths=("--output", "--error", "--chdir"),
    )

    @staticmethod
    def gather(job: str, gathering: Gathering) -> bool:
        if not re.fullmatch(r"\d+(?:_\d+)?", job):
            return False
        record = gathering.ask("scontrol", "show", "job", job)
        columns = "JobID,JobName,State%20,ExitCode,Elapsed,Timelimit,MaxRSS,ReqMem,NodeList"
        history = gathering.ask("sacct", "--noheader", "-j", job, "-o", columns).strip()
        if (record or history) and re.search(r"ArrayJobId=|^\d+_", f"{history}\n{record}", re.MULTILINE):
            gathering.ask("sacct", "-DXP", "-j", job.partition("_")[0], "-o", "JobID,State,NodeList")
        if not record:
            folder = (
                gathering.ask("sacct", "-nXP", "-j", job, "-o", "WorkDir", keep=False).strip()
                if history
                else ""
            )
            gathering.add_files([f"slurm-{job}.out"] if history else [], folder.partition("\n")[0])
            return bool(history)
        gathering.ask("scontrol", "write", "batch_script", job, "-")
        if "JobState=PENDING" not in record:
            gathering.add_files(field_of(rf"^ *{name}=(.*)$", record) for name in ("StdErr", "StdOut"))
        elif nodes := field_of(r"\bReqNodeList=(\w[\w.,\[\]-]*)", record):
            gathering.ask("scontrol", "show", "node", nodes)
        return True

    def read(self, page: Page, context: Context) -> Iterator[Clue]:
        codes = codes_of("slurm")
        if page.mentions("state="):
            yield from nodes.in_stanzas(page, codes, _SCONTROL)
        if page.mentions("nodelist", "down", "drain", "drng", "inval ", "unk*", "idle*", "maint "):
            yield from nodes.in_table(page, codes, _SINFO)
            yield from nodes.in_table(page, codes, _SINFO_BY_NODE)
        if page.mentions("timestamp"):
            yield from nodes.in_table(page, codes, _SINFO_REASONS, heading="TIMESTAMP")
        elif "REASON" in page.text:
            yield from nodes.with_reasons(page, "REASON", "NODELIST", "HOSTNAMES")
        yield from listings.read(page, _COMMANDS)
        if page.mentions("nodelist"):
            self._count_outcomes(page)
        if page.mentions("exit", ":0 ", ":0\n") or page.text.endswith(":0"):
            unfinished = not self.case.job and _OTHER_STATE.search(page.text)
            for ending in endings.find(page, context, _ENDING):
                if ending.status == 0 and (unfinished or _STEP.match(page.lines[ending.line])):
                    continue  # a step's or another job's success is not this job's
                if not (
                    ending.match[0].startswith("ExitCode=")
                    and _UNFINISHED.search(page.around(ending.line, 3))
                ):
                    yield from self.case.ended(ending)

    def conclude(self, clues: list[Clue]) -> list[Clue]:
        return [*clues, *self.outcomes.black_holes("slurm", self.case.job)]

    def _count_outcomes(self, page: Page) -> None:
        tasks = (
            (index, [f"{id_[1]}_{id_[2]}", *(field_of(rf"\s{key}=(\S+)", text) for key in _OUTCOME)])
            for index, id_, text in sections(page, _TASK)
            if id_[1]
        )
        for index, (job, state, hosts) in (*tasks, *rows_under(page, "JobID", "State", "NodeList")):
            if state in _HAS_FAILED and re.fullmatch(r"\d+(?:_\d+)?", job):
                self.outcomes.add(job, hosts, _HAS_FAILED[state], partial(page.quote, index))
