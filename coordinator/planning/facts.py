"""What is known before any probe is planned. It is gathered once, and never changed."""

from collections.abc import Sequence
from typing import NamedTuple

from coordinator.options import Options
from coordinator.runs.folder import RunFolder
from coordinator.schedulers.base import Scheduler
from coordinator.schedulers.job_spec import JobSpec
from probes.plan import Address


class Facts(NamedTuple):
    options: Options
    scheduler: type[Scheduler]
    user_job: JobSpec  # as --like, --queue and --directive give it, with nothing added for probes
    addresses: Sequence[Address]  # those that the login node advertises
    folder: RunFolder
    run: str
    token: str
    certificate: str  # its digest
