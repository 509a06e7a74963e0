"""The mistakes that `explain` finds in a job script or submit file."""

import io

from agent.findings.finding import Finding
from coordinator.check.submission import Submission
from coordinator.errors import BadInput
from coordinator.explain.case import Case
from coordinator.explain.conclusions import conclude
from coordinator.explain.context import Context
from coordinator.explain.pages import paginate
from coordinator.explain.sources import Source, Unreadable, chunks


def mistakes(job: Submission) -> list[Finding]:
    """It is known to be no log, so an error message that it echoes or mentions is no finding."""
    case = Case(shell=job.shell)
    try:
        for page in paginate(str(job.path), chunks(Source(str(job.path), lambda: io.BytesIO(job.raw)))):
            case.read_with_readers(page, Context(page))
    except Unreadable as error:
        raise BadInput(f"job script {job.path} {error}") from None
    return list(conclude(case).findings)
