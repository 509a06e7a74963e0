"""Findings about Python and modules that differ from the login node's."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.findings.causes.environment import ENV_VERSION_MISMATCH
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import ERROR, INFO, WARNING, Finding, evidence
from probes.job.environment import Observation, Settings
from probes.job.versions import Versions


def rule(observed: Observed) -> Iterator[Finding]:
    observation = observed.get(Observation)
    node = observation.versions if observation else None
    if node is None:
        return
    settings = observed.plan.settings_of(Settings)
    login = settings.login_versions or Versions()
    if node.timed_out:
        summary = "the imports took too long, so versions are untested"
        fix = (
            "Look for a slow shared filesystem under the environment, or raise "
            "--dial-timeout to allow more time."
        )
        yield Finding(PROBE_FAILED, WARNING, summary, "--import", fix=fix, untested=True)
    elif not node.python:
        # Without --import, the worker may well be no Python program.
        severity = ERROR if settings.imports else WARNING if node.path else INFO
        yield _mismatch(severity, "the job's Python does not run", "python", node.problem)
    elif login.python and _minor(node.python) != _minor(login.python):
        yield _mismatch(
            WARNING if settings.imports else INFO,
            "the job's Python differs from the login node's, which breaks pickled tasks",
            "python",
            f"{node.python} ({node.path}) on the node, {login.python} ({login.path}) on the login node",
        )
    for name, error in node.errors.items():
        yield _mismatch(ERROR, f"{name} cannot be imported", name, f"{node.path} says {error}")
    for name, version in node.modules.items():
        if version and login.modules.get(name) not in (None, "", version):
            difference = f"{version} on the node, {login.modules[name]} on the login node"
            yield _mismatch(ERROR, f"{name} differs from the login node's", name, difference)


def _minor(version: str) -> str:
    return version.rpartition(".")[0]


def _mismatch(severity: str, summary: str, subject: str, detail: str) -> Finding:
    return Finding(ENV_VERSION_MISMATCH, severity, summary, subject, evidence=evidence(detail))
