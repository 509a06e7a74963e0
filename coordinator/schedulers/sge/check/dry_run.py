"""Asks `qsub -w v` whether a script, with some directives changed, could run on an empty cluster."""

import re
from collections.abc import Sequence
from pathlib import Path

from coordinator.check.request import Edits, Request
from coordinator.check.submission import Submission
from coordinator.runs.folder import RunFolder
from coordinator.schedulers.commands import SchedulerDown, unreadable
from coordinator.schedulers.job_spec import QUEUE, JobSpec
from coordinator.schedulers.sge import dialect, replies
from coordinator.schedulers.sge.adapter import GridEngine

# The most that a node can have of something that it measures.
_TOTALS = {"mem_free": "mem_total", "virtual_free": "virtual_total", "swap_free": "swap_total"}


async def verify(job: Submission, script: str, *options: str) -> str:
    """Why the job would not run; empty if it would."""
    safely = ("-w", "v", "-h", "-sync", "n", "-now", "n")
    reply = await job.ask("qsub", *safely, *options, stdin=script)
    if submitted := re.search(r"(?m)^(?:Your job\S* )?(\d+)(?:$|\.\d| \()", reply.out):
        await job.ask("qdel", submitted[1])
        raise SchedulerDown(f"the site turned the dry run into job {submitted[1]}, which was then removed")
    if not reply.status and "verification:" not in reply.out + reply.err:
        raise unreadable("qsub", reply)
    return reply.err or reply.out if reply.status else ""


class DryRun:
    def __init__(self, job: Submission, request: Request) -> None:
        self.job, self.request = job, request
        self.site = GridEngine(JobSpec(command_timeout=job.timeout), RunFolder(Path()), "")
        self._measured: set[str] = set()

    async def refusal(self, edits: Edits) -> str:
        asked = {**self.request.current, **edits}
        totals = {
            kind: each._replace(option=f"-l {_TOTALS[name]}") if each and name in _TOTALS else None
            for kind, each in asked.items()
            if (name := kind.removeprefix("-l ")) in self._measured
        }
        named = () if asked.get("-N") else ("-N", self.job.path.name)  # a name with a digit first is refused
        said = await verify(self.job, self.request.script({**edits, **totals}), *named)
        for name in replies.unknown(said) - self._measured:
            # With `-w e` the real qsub verifies too, and is as blind to what the nodes measure.
            if self.request.value("-w") != "e" and await self.site.is_measured(name):
                self._measured.add(name)
                return await self.refusal(edits)
        return said

    def is_judged_by_total(self, kind: str) -> bool:
        return kind.removeprefix("-l ") in self._measured & _TOTALS.keys()

    async def runs_in(self, queues: Sequence[str]) -> bool:
        return bool(queues) and not await self.refusal({QUEUE: dialect.standard(QUEUE, ",".join(queues))})
