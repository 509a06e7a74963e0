"""Findings about the ProcD's prerequisites, and about control groups."""

from typing import Iterator, Tuple

from agent.diagnosis.host import windows
from agent.diagnosis.observed import Observed
from agent.findings.causes import node as causes
from agent.findings.causes.own import PROBE_FAILED
from agent.findings.finding import ERROR, INFO, LIKELY, POSSIBLE, WARNING, Cause, Finding, evidence
from probes.host import cgroups, folders, procd
from probes.text import listing

_STILL_RUNNING = "jobs still start, but HTCondor will not come back after its next restart"
_NO_GLIDEIN = "a glidein (HTCondor started inside a job) could not run here"
_NO_CONDOR = "HTCondor does not run here, and could not until this is mended"
# What the test ProcD prints as it exits; anything else is blamed on the binary.
_CAUSES = (
    ("getProcInfo", causes.PROCD_PROCESS_INFO),
    ("Resource temporarily unavailable", causes.PROCD_FORK_LIMIT),
    ("LocalServer", causes.PROCD_ADDRESS),
)


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(procd.Observation)
    if seen is None:
        return
    if seen.fork:
        yield Finding(
            causes.PROCD_FORK_LIMIT, ERROR, "no process can be started", evidence=evidence(*seen.fork)
        )
    elif seen.checks:
        yield from (_on_windows if observed.on_windows else _on_linux)(observed, seen, seen.checks)
        yield from _for_this_htcondor(observed, seen, seen.checks)
    elif not _scratch_is_at_fault(observed):
        summary = "the procd probe hung, so its checks are untested"
        first = "the query for performance counters" if observed.on_windows else "scratch"
        why = evidence(f"{first}, or a folder of HTCondor, does not answer")
        yield Finding(PROBE_FAILED, WARNING, summary, "procd", evidence=why, untested=True)


def _is_execute_node(observed: Observed, seen: procd.Observation) -> bool:
    """Under Slurm or PBS, an HTCondor in sight is a leftover, or part of a container's image."""
    return seen.execute_node and not seen.in_other_job and not observed.scheduler.owns_its_nodes


def _weight(observed: Observed, seen: procd.Observation) -> Tuple[str, str]:
    """The severity of a fault that stops this node's ProcD, and why it is no error."""
    if seen.in_job:
        return WARNING, _STILL_RUNNING
    return (ERROR, "") if _is_execute_node(observed, seen) else (INFO, _NO_CONDOR)


def _what_it_said(checks: procd.Checks) -> str:
    return f"testing condor_procd: {checks.trial}" if checks.trial not in ("", procd.STARTED) else ""


def _on_windows(observed: Observed, seen: procd.Observation, checks: procd.Checks) -> Iterator[Finding]:
    severity, outlook = _weight(observed, seen)
    if checks.processes and checks.trial == procd.STARTED:  # the real thing has the last word
        yield windows.broken_counters(checks, INFO, "a test copy of condor_procd starts all the same")
    elif checks.processes:
        yield windows.broken_counters(checks, severity, _what_it_said(checks), outlook)
    if checks.scratch_pipe:
        fix = "Ask the site whether security software forbids named pipes."
        proof = evidence(checks.scratch_pipe)
        yield Finding(
            causes.PROCD_ADDRESS, INFO, "no named pipe can be made", "pipes", evidence=proof, fix=fix
        )


def _on_linux(observed: Observed, seen: procd.Observation, checks: procd.Checks) -> Iterator[Finding]:
    has_condor = seen.in_job or _is_execute_node(observed, seen)
    if checks.processes or checks.boot_time:
        said = _what_it_said(checks)
        fatal = checks.processes or (has_condor and checks.trial != procd.STARTED)
        yield Finding(
            causes.PROCD_PROCESS_INFO,
            ERROR if fatal else WARNING,
            "process information cannot be read from /proc",
            "/proc",
            evidence=evidence(*checks.processes, checks.boot_time, said, "" if has_condor else _NO_GLIDEIN),
            fix="Ask the site to mount /proc on the node, or in the job's container, with nothing over it.",
        )
    if checks.scratch_pipe and not _scratch_is_at_fault(observed):
        yield Finding(
            causes.PROCD_ADDRESS,
            WARNING,
            f"no named pipe can be made in scratch, so {_NO_GLIDEIN}",
            "scratch",
            evidence=evidence(checks.scratch_pipe),
            fix="Point TMPDIR at a writable folder on a local disk.",
        )


def _for_this_htcondor(
    observed: Observed, seen: procd.Observation, checks: procd.Checks
) -> Iterator[Finding]:
    severity, outlook = _weight(observed, seen)
    if severity == INFO:  # an HTCondor that merely is installed
        return

    def fault(cause: Cause, summary: str, subject: str, proof: str, fix: str = "") -> Finding:
        return Finding(cause, severity, summary, subject, evidence=evidence(proof, outlook), fix=fix)

    if checks.binary:
        yield fault(causes.PROCD_BINARY, "condor_procd is missing or not executable", "PROCD", checks.binary)
    if checks.address:
        yield fault(
            causes.PROCD_ADDRESS, "no pipe can be made at PROCD_ADDRESS", "PROCD_ADDRESS", checks.address
        )
    if checks.lock:
        yield fault(causes.PROCD_ADDRESS, "HTCondor's LOCK folder is unusable", "LOCK", checks.lock)
    if checks.log:
        fix = "Ask the site to point PROCD_LOG at a file in a writable folder."
        yield fault(causes.FS_NOT_WRITABLE, "condor_procd cannot open its log", "PROCD_LOG", checks.log, fix)
    if checks.trial not in ("", procd.STARTED) and not (checks.processes or checks.boot_time):
        cause = next((cause for words, cause in _CAUSES if words in checks.trial), causes.PROCD_BINARY)
        summary = "a test copy of condor_procd does not start"
        yield fault(cause, summary, "PROCD", checks.trial)._replace(certainty=LIKELY)


def _scratch_is_at_fault(observed: Observed) -> bool:
    """Then that has a finding of its own."""
    seen = observed.get(folders.Observation)
    return seen is not None and any(
        folder.role == folders.SCRATCH and (folder.error or folder.write_error) for folder in seen.folders
    )


def control_groups(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(cgroups.Observation)
    if seen is None:
        return
    for scheduler in sorted({need.scheduler for need in seen.needs}):
        needs = [need for need in seen.needs if need.scheduler == scheduler]
        if not seen.version:  # as in most containers
            yield Finding(
                causes.CGROUP_UNUSABLE,
                INFO,
                f"{scheduler} is set to use control groups, but the job can see none",
                scheduler,
                POSSIBLE,
                fix=f"Outside any container, see whether the node has {cgroups.ROOT} mounted.",
            )
            continue
        usable = seen.delegated if seen.group else seen.available
        unmet = [need for need in needs if need.controller not in usable]
        if unmet:
            names = listing(sorted({need.controller for need in unmet}))
            reasons = (
                f"{need.setting} needs {need.controller}, which "
                + (
                    f"is not delegated to {seen.group}"
                    if need.controller in seen.available
                    else "is not enabled"
                )
                + f" (cgroup v{seen.version})"
                for need in unmet
            )
            yield Finding(
                causes.CGROUP_UNUSABLE,
                WARNING,
                f"{scheduler} lacks a cgroup controller that it is set to use: {names}",
                scheduler,
                evidence=evidence(*reasons),
                fix=f"Ask the site to enable {names} at boot, and to set Delegate=yes for {scheduler}.",
            )
