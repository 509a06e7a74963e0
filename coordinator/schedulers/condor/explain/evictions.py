"""An HTCondor job that is matched and evicted again and again, with no hold and no error."""

import re
from collections import defaultdict
from collections.abc import Iterator

from agent.findings.causes.jobs import SCHED_START_FAILED
from agent.findings.finding import LIKELY, POSSIBLE
from coordinator.explain.clues import Clue
from coordinator.explain.context import job_id
from coordinator.explain.pages import Page

_EVENT = re.compile(r"^ {0,8}(001|004|005|012) \((\d{1,9}\.\d{1,9})\.\d+\) ", re.MULTILINE)
_OFTEN = 3


def read(page: Page) -> Iterator[Clue]:
    if not page.mentions("job was evicted"):
        return
    evictions = defaultdict(list)
    ran = set()
    for index, event in page.find(_EVENT):
        job = job_id(event[2])
        if event[1] == "004":
            evictions[job].append(index)
        elif event[1] == "001":
            ran.add(job)
        else:  # the job ended or was held, which says more
            evictions.pop(job, None)
    for job, lines in evictions.items():
        if len(lines) >= _OFTEN:
            summary = f"the job was evicted {len(lines)} times" + ("" if job in ran else " and never started")
            fix = "Only the node's StartLog and StarterLog say why: give those to `coordinator explain`."
            evidence = tuple(map(page.quote, lines[:_OFTEN]))
            yield Clue(
                SCHED_START_FAILED, POSSIBLE if job in ran else LIKELY, summary, evidence, fix=fix, job=job
            )
