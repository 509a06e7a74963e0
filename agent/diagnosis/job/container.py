"""Findings about the container runtime of a job that uses one."""

import os
from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.findings.causes.node import CONTAINER_UNUSABLE
from agent.findings.finding import ERROR, LIKELY, WARNING, Finding, evidence
from probes.job import container

_UNPACK = "export APPTAINER_UNSQUASH=1 SINGULARITY_UNSQUASH=1"


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(container.Observation)
    if seen is None or seen.skipped:
        return
    settings = observed.plan.settings_of(container.Settings)
    name, subject = os.path.basename(settings.runtime), "--wrap" if settings.wraps else "container"
    if seen.namespace_error and not seen.privileged:
        yield Finding(
            CONTAINER_UNUSABLE,
            ERROR,
            f"{name} cannot start a container: user namespaces are off, and it has no setuid starter",
            subject,
            evidence=evidence(f"unshare(CLONE_NEWUSER): {seen.namespace_error}"),
            request="allow user namespaces (user.max_user_namespaces), or install the setuid starter",
        )
    elif settings.mounts_image and not (seen.unpacks or seen.has_fuse or (seen.privileged and seen.has_loop)):
        other = "there is no loop device" if seen.privileged else "loop devices need a setuid starter"
        proof = evidence(f"/dev/fuse is missing or closed to you, and {other}")
        fix = (
            f"Run a folder in its place, made once with `{name} build --sandbox FOLDER IMAGE`. Or add this "
            f"to the job, to unpack it at each start (which fails inside another container):\n{_UNPACK}"
        )
        summary = f"{name} cannot mount a SIF image"
        yield Finding(CONTAINER_UNUSABLE, WARNING, summary, subject, LIKELY, proof, fix, prelude=_UNPACK)
