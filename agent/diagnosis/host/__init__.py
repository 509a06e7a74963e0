"""Rules about the node itself."""

from agent.diagnosis.host import folders, memory, procd, system, vm, windows

RULES = {
    "system": [system.rule],
    "mounts": [system.login_mounts, folders.dead_mounts, windows.mapped_drives],
    "folders": [folders.rule, windows.small_files],
    "shm": [memory.shared_memory],
    "memory": [memory.job_memory],
    "procd": [procd.rule],
    "cgroups": [procd.control_groups],
    "vm": [vm.rule],
}
