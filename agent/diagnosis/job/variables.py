"""Findings about the variables that a worker needs."""

import shlex
from typing import Iterator, Optional

from agent.diagnosis.observed import Observed
from agent.findings.causes import environment as causes
from agent.findings.finding import ERROR, INFO, WARNING, Finding, evidence
from probes.job.environment import CHANGED, DROPPED, MISSING, UNEXPORTED, Observation, Settings, Wanted

# A missing folder in one of the others, such as PATH, is simply passed over.
_BREAKS_PROGRAMS = ("LD_LIBRARY_PATH", "TMPDIR")
_METHODS = {
    "export": "`export` in the job script",
    "-v": "`qsub -v`",
    "-V": "`qsub -V`",
    "environment": "`environment` in the submit file",
    "getenv": "`getenv` in the submit file",
    "--export": "`sbatch --export`",
    "inherited": "inheritance from the submitting shell",
}


def method_name(route: str) -> str:
    """A way of passing variables to a job, as its user knows it."""
    return _METHODS.get(route, f"`{route}`" if " -" in route else route)


def rule(observed: Observed) -> Iterator[Finding]:
    observation = observed.get(Observation)
    if observation is None or not (observation.states or observation.absent_paths):
        return
    wanted = {variable.name: variable for variable in observed.plan.settings_of(Settings).wanted}
    for name, state in observation.states.items():
        variable = wanted.get(name)
        if variable is None or observation.fallback:  # without the prelude, its variables prove nothing
            continue
        fix = _setting_fix(variable, observed.on_windows)
        if state == UNEXPORTED:
            yield _unexported(variable)
        elif state == MISSING and variable.named:
            yield _missing(variable)._replace(fix=fix)
        elif state == DROPPED and variable.named:
            yield _missing(variable)._replace(
                evidence=evidence("the job exports it, and the --wrap command does not pass it on"),
                fix="Use the command's own option for passing variables, such as `-x` of mpirun, or `--env`.",
            )
        elif state == CHANGED:
            yield _changed(variable, observation.shown.get(name))._replace(fix=fix)
    for name, paths in observation.absent_paths.items():
        yield Finding(
            causes.ENV_LEAKED,
            ERROR if name in wanted else WARNING if name in _BREAKS_PROGRAMS else INFO,
            f"the inherited {name} names a path that is not on the node",
            name,
            evidence=evidence(*(f"{path} exists on the login node only" for path in paths if path)),
            fix=f"Set {name} again in the job script, or move that path to a shared filesystem.",
        )


def _setting_fix(variable: Wanted, on_windows: bool) -> str:
    if on_windows:
        line = f'set "{variable.name}={(variable.typed or "...").replace("%", "%%")}"'
        return f"Write this in the job's batch file, just before the worker starts:\n{line}"
    value = "..." if variable.typed is None else shlex.quote(variable.typed)
    return f"Write this in the job script, just before the worker starts:\nexport {variable.name}={value}"


def _sent_by(variable: Wanted) -> str:
    return f"it was sent by {method_name(variable.route)}" if variable.route else ""


def _unexported(variable: Wanted) -> Finding:
    if variable.line:
        fix = f"Write this instead:\nexport {variable.line}"
    else:
        fix = f"Add this after the line that sets it:\nexport {variable.name}"
    return Finding(
        causes.ENV_NOT_EXPORTED,
        ERROR if variable.named else WARNING,
        f"{variable.name} is set but not exported, so a worker does not see it",
        variable.name,
        evidence=evidence("the job's shell has it, and a child of that shell does not"),
        fix=fix,
    )


def _missing(variable: Wanted) -> Finding:
    return Finding(
        causes.ENV_MISSING,
        ERROR,
        f"{variable.name} does not reach the worker",
        variable.name,
        evidence=evidence(_sent_by(variable) or "nothing in the job sends or sets it"),
    )


def _changed(variable: Wanted, arrived: Optional[str]) -> Finding:
    if variable.typed is None or arrived is None:
        difference = "it differs from the login node's value (neither is shown)"
    else:
        difference = f"{variable.typed!r} arrives as {arrived!r}"
    return Finding(
        causes.ENV_MANGLED,
        ERROR,
        f"{variable.name} reaches the worker with a different value",
        variable.name,
        evidence=evidence(difference, _sent_by(variable)),
    )
