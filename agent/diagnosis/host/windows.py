"""Findings that only a Windows node has, and Windows' words for the general advice."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.findings.causes import node as causes
from agent.findings.causes.transfer import TRANSFER_LIMIT
from agent.findings.finding import ERROR, INFO, WARNING, Finding, evidence
from probes.host import folders, mounts, procd
from probes.job import environment
from probes.pilot import inheritance
from probes.text import listing

_AS_ADMINISTRATOR = "On the node, in an administrator's command prompt,"
_THEN = "run this, and then restart HTCondor (`net stop condor`, `net start condor`):"
_ADVICE = {
    causes.FS_FULL: "Free space there, or set TEMP and TMP to a folder on another disk.",
    causes.FS_NOT_WRITABLE: "Set TEMP and TMP to a writable folder, or ask the site to fix this one.",
    causes.PROCD_ADDRESS: "Ask the site to end any program that holds the pipe, or else to set this in "
    "HTCondor's configuration:\n" + r"PROCD_ADDRESS = \\.\pipe\condor_procd_pipe",
}


def reworded(finding: Finding) -> Finding:
    return finding._replace(fix=finding.fix or _ADVICE.get(finding.cause, ""))


def broken_counters(checks: procd.Checks, severity: str, *proof: str) -> Finding:
    switches = [f"HKLM\\{key}" for key in checks.counters_off]
    off = (f"{key} has `Disable Performance Counters` set" for key in switches)
    lines = [f'reg add "{key}" /v "Disable Performance Counters" /t REG_DWORD /d 0 /f' for key in switches]
    state = "disabled" if lines else "broken"
    return Finding(
        causes.PROCD_PROCESS_INFO,
        severity,
        f"Windows' performance counters, which HTCondor's ProcD reads, are {state}",
        "performance counters",
        evidence=evidence(
            *checks.processes, *off, "" if lines else "no registry value disables them", *proof
        ),
        fix="\n".join([f"{_AS_ADMINISTRATOR} {_THEN}", *(lines or ["lodctr /R"])]),
    )


def mapped_drives(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(mounts.Observation)
    if seen is None or not seen.drives:
        return
    asked = observed.get(inheritance.Observation)
    wanted = [each.name for each in observed.plan.settings_of(environment.Settings).wanted]
    needed = {name.upper() for name in (*wanted, *(asked.checked if asked else ()))}
    for drive in seen.drives:
        is_needed = bool(needed.intersection(drive.variables))
        if drive.present:
            summary = f"{drive.letter} is a mapped drive, which jobs that a service starts cannot see"
            severity = WARNING if is_needed and not observed.result.job else INFO
        else:
            summary = f"there is no drive {drive.letter} here"
            severity = ERROR if is_needed else INFO
        share = drive.share or r"\\SERVER\SHARE"
        yield Finding(
            causes.FS_MAPPED_DRIVE,
            severity,
            summary,
            drive.letter,
            evidence=evidence(
                f"it is named in {listing(drive.variables)}" if drive.variables else "",
                f"at a logon of this account it stands for {share}" if drive.share else "",
            ),
            fix=f"Write {share} in place of {drive.letter}, and let the job's account read that share.",
        )


def small_files(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(folders.Observation)
    for folder in seen.folders if seen else ():
        if folder.largest_file:
            yield Finding(
                TRANSFER_LIMIT,
                WARNING if folder.role == folders.SCRATCH else INFO,
                f"{folder.role} is on a FAT volume, which holds no file of 4 GiB or more",
                folder.role,
                evidence=evidence(folder.path),
                fix="Keep files under 4 GiB, or ask the site to move the folder to an NTFS volume.",
            )
