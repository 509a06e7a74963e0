"""What `explain` gathers from Grid Engine, and reads in its listings."""

import os
import re
import shutil
from collections.abc import Iterator
from functools import partial

from agent.findings.causes.jobs import SCHED_NODE_OFFLINE
from agent.findings.finding import CONFIRMED
from coordinator.explain.clues import Clue
from coordinator.explain.context import Context, host_name
from coordinator.explain.gather import Gathering, field_of, is_script
from coordinator.explain.pages import Page
from coordinator.explain.readers import endings
from coordinator.explain.readers.directives import Syntax
from coordinator.explain.readers.job_records import sections
from coordinator.explain.readers.scheduler import SchedulerReader
from coordinator.schedulers.codes import codes_of
from coordinator.schedulers.sge import dialect, replies
from coordinator.schedulers.sge.explain import waiting

_ENDING = re.compile(r"^exit_status {2,4}(?P<status>\d{1,3})\b", re.MULTILINE)
_RECORD = re.compile(r"^qname {2,12}\S", re.MULTILINE)  # of qacct
# A line of `qstat -f`.
_INSTANCE = re.compile(
    r"^([\w.-]{1,60}@[\w.-]{1,80}) +[BIPCN]{1,4} +\d+/\d+/\d+ +\S{1,9} +\S{1,20} +([acdosuACDES]{1,6}) *$",
    re.MULTILINE,
)


class Reader(SchedulerReader):
    title = "Grid Engine"
    asked_first = True
    no_such_job = (
        "jobs do not exist",
        r"job id \d+ not found",
        "no jobs running since",
        "invalid option argument",
    )
    syntax = Syntax(
        "#$",
        dialect.directives_of,
        variables="-v",
        own_variables="SGE_",
        cumulative=("-v", "-q", "-m", "-M", "-ac", "-hold_jid", "-masterq", "-soft"),
        anywhere=True,
        obeys_first_line=False,
    )

    @staticmethod
    def gather(job: str, gathering: Gathering) -> bool:
        number = job.partition(".")[0]  # an array's task is 12.3
        if not re.fullmatch(r"\d+(?:\.\d+)?", job) or not shutil.which("qconf"):
            return False
        record = gathering.ask("qstat", "-j", number)
        if record and "\nusage " not in record and "\nerror reason" not in record:
            verdict = gathering.ask("qalter", "-w", "v", number, any_status=True)
            for name in replies.unknown(verdict):
                if f"l:{name}=" in gathering.ask("qhost", "-F", name, keep=False):
                    gathering.sources.pop()  # the verdict is blind to what the nodes measure
                    break
        history = "" if record else gathering.ask("qacct", "-j", number)
        if not (record or history):
            return False
        name = field_of(r"^job_?name:? +(\S+)", record or history)
        task = job.removeprefix(number)
        # Accounting does not say where the output went, so the two usual places are tried.
        start = field_of(r"^cwd:? +(/.*)", record or history)
        for folder in [start] if start else dict.fromkeys([os.getcwd(), os.path.expanduser("~")]):
            usual = [os.path.join(folder, f"{name}.{stream}{number}{task}") for stream in "eo"]
            named = re.findall(r"(?m)^std(?:err|out)_path_list: +(?:\w+:){0,2}(.*)", record)
            named = [path.replace("$JOB_ID", number).replace("$JOB_NAME", name) for path in named]
            gathering.add_files(
                filter(os.path.isfile, (os.path.join(folder, each) for each in named + usual))
            )
        script = os.path.join(
            field_of(r"^sge_o_workdir: +(.*)", record), field_of(r"^script_file: +(.*)", record)
        )
        gathering.add_files([script] if is_script(script) else [])
        return True

    def read(self, page: Page, context: Context) -> Iterator[Clue]:
        codes = codes_of("sge")
        for index, match in page.find(_INSTANCE) if page.mentions("qtype") else ():
            instance = replies.Instance(match[1], match[2])
            if row := codes.node_state(instance.outage):
                summary, host = row.summary.format(match[1]), host_name(instance.host)
                yield Clue(
                    SCHED_NODE_OFFLINE, CONFIRMED, summary, (page.quote(index),), host, fix=row.fix, node=host
                )
        if page.mentions("scheduling info", "verification: ", "qw "):
            yield from waiting.read(page, context)
        if not page.mentions("exit_status  "):
            return
        for ending in endings.find(page, context, _ENDING):
            # Where Grid Engine itself failed the job, its messages say more, and the status may well be 0.
            failed = field_of(r"^failed +(\d+)", "\n".join(page.lines[max(ending.line - 2, 0) : ending.line]))
            if not codes.get("ending", failed):
                yield from self.case.ended(ending)
        for index, _, text in sections(page, _RECORD):
            record = replies.settings(text)
            if {"jobnumber", "hostname", "failed", "exit_status"} <= record.keys():
                job = f"{record['jobnumber']}.{record.get('taskid')}".removesuffix(".undefined")
                has_failed = (record["failed"], record["exit_status"]) != ("0", "0")
                self.outcomes.add(job, record["hostname"], has_failed, partial(page.quote, index + 1))

    def conclude(self, clues: list[Clue]) -> list[Clue]:
        return [*waiting.settled(clues), *self.outcomes.black_holes("sge", self.case.job)]
