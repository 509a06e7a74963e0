"""Findings about VM jobs."""

from typing import Iterator

from agent.diagnosis.observed import Observed
from agent.findings.causes.node import VM_NOT_ADVERTISED, VM_PREREQUISITE
from agent.findings.finding import CONFIRMED, ERROR, LIKELY, POSSIBLE, WARNING, Finding, evidence
from probes.host import vm
from probes.text import listing

_MATCHED_ON = ("VM_Type", "VM_AvailNum", "VM_Memory")  # by every VM job
_PREREQUISITES = {
    "kvm": (
        "/dev/kvm",
        "KVM cannot be used",
        "turn on virtualisation, load the kvm module, and check access",
    ),
    "gahp": ("vm-gahp", "condor_vm-gahp cannot be run", "install it, or correct VM_GAHP_SERVER"),
    "libvirt": ("libvirt", "libvirt is not running", "install libvirt, and start libvirtd or virtqemud"),
    "bridge": (
        "bridge",
        "VMs have no bridge to join",
        "make a bridge, and name it in VM_NETWORKING_BRIDGE_INTERFACE",
    ),
    "vm_type": (
        "VM_TYPE",
        "HTCondor is not set up for VM jobs",
        "set VM_TYPE and VM_MEMORY, and restart the startd",
    ),
}


def rule(observed: Observed) -> Iterator[Finding]:
    seen = observed.get(vm.Observation)
    if seen is None or seen.checks is None:
        return
    slot = seen.slot or {}
    claimed = slot.get("HasVM") == "true"
    lacking = [name for name in _MATCHED_ON if name not in slot]
    if claimed and lacking:
        proof = evidence(f"the slot's ad has HasVM = true, and no {listing(lacking)}")
        summary = "the slot claims HasVM without the VM attributes, so no VM job can match it"
        yield Finding(VM_NOT_ADVERTISED, ERROR, summary, "HasVM", evidence=proof)

    severity = ERROR if claimed or observed.plan.settings_of(vm.Settings).asked else WARNING
    says = f"the slot says HasVM = {slot['HasVM']}" if "HasVM" in slot else ""
    for field, (subject, summary, remedy) in _PREREQUISITES.items():
        problem = getattr(seen.checks, field)
        if not problem:
            continue
        fix = f"Ask the site to {remedy}."
        finding = Finding(
            VM_PREREQUISITE, severity, summary, subject, CONFIRMED, evidence(problem, says), fix
        )
        if claimed and not lacking and field != "bridge":  # the startd's own test passed, and covers these
            fix = f"A job may see less than HTCondor, so try a VM job. If it fails, ask the site to {remedy}."
            finding = finding._replace(severity=WARNING, certainty=POSSIBLE, fix=fix)
        elif field == "libvirt" and seen.libvirt_installed:  # a user's own daemon starts on demand
            finding = finding._replace(certainty=LIKELY)
        yield finding

    if seen.slot is not None and not claimed and not any(seen.checks):
        yield Finding(
            VM_PREREQUISITE,
            severity,
            "the slot offers no VMs, though every prerequisite that a job can check is met",
            "HasVM",
            POSSIBLE,
            evidence(says),
            "On the node, read StartLog and VMGahpLog for the startd's own test of VM support.",
        )
