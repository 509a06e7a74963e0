"""What HTCondor's VM jobs need, and what the slot says of it."""

import os
import stat
from typing import Mapping, NamedTuple, Optional

from probes.context import Context
from probes.host import condor
from probes.host.files import why_not_runnable
from probes.probe import NOT_ASKED
from probes.text import clip

KVM = "/dev/kvm"
ATTRIBUTES = ("HasVM", "VM_Type", "VM_AvailNum", "VM_Memory", "VM_Networking", "VM_Networking_Types")
_LIBVIRT_SOCKETS = ("libvirt-sock", "virtqemud-sock", "virtxend-sock")
_LIBVIRT_DAEMONS = ("libvirtd", "virtqemud", "virtxend")


class Settings(NamedTuple):
    asked: bool = False


class Checks(NamedTuple):
    """Each field says what is wrong, and is empty when nothing is."""

    kvm: str = ""
    gahp: str = ""
    libvirt: str = ""
    bridge: str = ""
    vm_type: str = ""


class Observation(NamedTuple):
    checks: Optional[Checks] = None  # None where VM jobs are neither configured nor asked for
    slot: Optional[Mapping[str, str]] = None  # its VM attributes; None outside an HTCondor job
    configured: bool = False  # VM_TYPE is set
    libvirt_installed: bool = False

    @property
    def skipped(self) -> str:
        if self.checks is None:
            return NOT_ASKED
        return "only an HTCondor job sees what the slots advertise" * (self.configured and self.slot is None)


def observe(context: Context) -> Observation:
    config, ad = condor.config_of(context), condor.slot_ad()
    slot = {name: clip(ad[name.lower()], 60) for name in ATTRIBUTES if name.lower() in ad}
    configured = bool(config.get("VM_TYPE") and (config.runs_jobs or ad))
    if not (configured or slot.get("HasVM") == "true" or context.plan.settings_of(Settings).asked):
        return Observation()
    kind = (config.get("VM_TYPE") or slot.get("VM_Type", "kvm")).lower()
    installed = any(os.path.exists(f"/usr/sbin/{name}") for name in _LIBVIRT_DAEMONS)
    checks = Checks(
        kvm=_why_no_kvm(for_this_user=not (config.values or ad)) if kind == "kvm" else "",
        gahp=why_not_runnable(config.get("VM_GAHP_SERVER")) if config.get("VM_GAHP_SERVER") else "",
        libvirt=_why_no_libvirt(installed),
        bridge=_why_no_bridge(config),
        vm_type="VM_TYPE is not set" if config.values and not config.get("VM_TYPE") else "",
    )
    return Observation(checks, slot if ad else None, configured, installed)


def _why_no_kvm(for_this_user: bool) -> str:
    """HTCondor opens it as root, so there a job's own lack of permission means nothing."""
    try:
        if not stat.S_ISCHR(os.stat(KVM).st_mode):
            return f"{KVM} is not a device"
        os.close(os.open(KVM, os.O_RDWR))
    except OSError as error:
        if for_this_user or not isinstance(error, PermissionError):
            return f"{KVM}: {error.strerror}"
    return ""


def _why_no_libvirt(installed: bool) -> str:
    if any(os.path.exists(f"/run/libvirt/{name}") for name in _LIBVIRT_SOCKETS):
        return ""
    return "no socket in /run/libvirt" + ("" if installed else ", and no libvirt daemon in /usr/sbin")


def _why_no_bridge(config: condor.Config) -> str:
    if not (config.is_on("VM_NETWORKING") and "bridge" in config.get("VM_NETWORKING_TYPE").lower()):
        return ""
    name = config.get("VM_NETWORKING_BRIDGE_INTERFACE")
    if not name:
        return "VM_NETWORKING_TYPE has bridge, and VM_NETWORKING_BRIDGE_INTERFACE is not set"
    if not os.path.isdir("/sys/class/net") or os.path.isdir(f"/sys/class/net/{name}/bridge"):
        return ""
    what = "is not a bridge" if os.path.exists(f"/sys/class/net/{name}") else "does not exist"
    return f"VM_NETWORKING_BRIDGE_INTERFACE is {name}, which {what}"
