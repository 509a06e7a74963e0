"""Rules about the node itself."""

from agent.diagnosis.host import folders, memory, procd, system, vm

RULES = {
    "system": [system.rule],
    "mounts": [system.login_mounts, folders.dead_mounts],
    "folders": [folders.rule],
    "shm": [memory.shared_memory],
    "memory": [memory.job_memory],
    "procd": [procd.rule],
    "cgroups": [procd.control_groups],
    "vm": [vm.rule],
}
