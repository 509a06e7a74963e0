"""What schedulers with the POSIX `qsub` have in common."""

from collections.abc import Sequence

from coordinator.schedulers.base import Pace, Scheduler
from coordinator.schedulers.job_spec import JobSpec


class Qsub(Scheduler):
    client = "qsub"
    pace = Pace(window=200, batch=1, first_pause=1.0, longest_pause=120.0)
    options = ("--one-job",)
    expects_shared_folders = owns_its_nodes = True
    passing_directives = ("-v",)

    @classmethod
    def routes(cls, spec: JobSpec) -> Sequence[str]:
        # Our -V would carry what the user's -v leaves behind, and hide that it does.
        return ("-v",) if spec.find("-v") and not spec.find("-V") else ("-v", "-V")

    @classmethod
    def route_of(cls, spec: JobSpec, name: str) -> str:
        return "-v" if spec.lists("-v", name) else "-V" if spec.find("-V") else ""
