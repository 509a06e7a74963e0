"""The PMI probe runs only where the scheduler starts MPI ranks itself, and the job may load an MPI."""

import re

from coordinator.planning.facts import Facts
from coordinator.planning.needs.base import Needs, Planner, Why
from coordinator.planning.prelude import read_prelude
from probes.job.pmi import VARIABLE, Settings

_NAMES_AN_MPI = re.compile(r"^[^#\n]*(?<!co)mpi", re.IGNORECASE | re.MULTILINE)  # not "compiler"


async def _pmi(facts: Facts, why: Why) -> Needs | None:
    if not (facts.scheduler.starts_mpi_ranks or why is Why.ASKED):
        return None
    asked = why is Why.ASKED or bool(_NAMES_AN_MPI.search(read_prelude(facts.options.prelude).text))
    inherits = facts.scheduler.route_of(facts.user_job, VARIABLE)
    return Needs(Settings(asked), passed=[VARIABLE] if inherits else [])


PLANNERS = {"pmi": Planner(_pmi, options=["prelude"])}
