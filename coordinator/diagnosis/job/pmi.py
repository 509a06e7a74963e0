"""Whether a plain `srun` can start the job's MPI library."""

from collections.abc import Iterator

from agent.findings.causes.environment import ENV_BAD_SETTING
from agent.findings.finding import LIKELY, WARNING, Finding, evidence
from coordinator.diagnosis.survey import Survey
from probes.job.pmi import NONE, PMI2, PMIX, VARIABLE, Observation
from probes.text import listing


def rule(survey: Survey) -> Iterator[Finding]:
    for name, observed in survey.answered().items():
        seen = observed.get(Observation)
        if seen and not seen.skipped and (finding := misfit(seen)):
            yield finding._replace(nodes=(name,))


def misfit(seen: Observation) -> Finding | None:
    """Only a warning, as the job may use mpirun, or pass --mpi itself."""
    default = seen.default.partition("_v")[0]  # as in pmix_v4
    offered = {each.partition("_v")[0] for each in seen.offered}.difference(seen.broken)
    fits = default in offered and not {default, NONE}.isdisjoint(seen.suited)
    if fits or default not in (NONE, PMI2, PMIX):
        return None
    line = next((f"export {VARIABLE}={each}" for each in seen.suited if each in offered), "")
    fix = f"Put this in the job script, before srun:\n{line}\nA job that uses mpirun needs no change."
    unset = f" First unset {VARIABLE}." * (seen.default_from == VARIABLE)
    return Finding(
        ENV_BAD_SETTING,
        WARNING,
        f"a plain srun cannot start {seen.library}: its ranks fail, or each runs alone",
        VARIABLE,
        LIKELY,
        evidence(
            f"srun uses --mpi={seen.default} ({seen.default_from}), and offers {listing(sorted(offered))}",
            f"{seen.library} needs {' or '.join(seen.suited) or 'its own mpirun'}",
            *(f"srun lists {each}, but cannot load it" for each in seen.broken),
        ),
        fix if line else "Start the program with mpirun in place of srun." + unset,
        prelude=line,
    )
