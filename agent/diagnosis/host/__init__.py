"""Rules about the node itself."""

from agent.diagnosis.host import folders, procd, system, vm

RULES = (
    system.rule,
    system.login_mounts,
    folders.dead_mounts,
    folders.rule,
    procd.rule,
    procd.control_groups,
    vm.rule,
)
