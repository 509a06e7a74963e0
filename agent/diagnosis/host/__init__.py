"""Rules about the node itself."""

from agent.diagnosis.host import folders, procd, system, vm

RULES = {
    "system": [system.rule],
    "mounts": [system.login_mounts, folders.dead_mounts],
    "folders": [folders.rule],
    "procd": [procd.rule],
    "cgroups": [procd.control_groups],
    "vm": [vm.rule],
}
