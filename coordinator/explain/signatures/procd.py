"""HTCondor's ProcD, control groups and virtual machines."""

from agent.findings.causes.node import (
    CGROUP_UNUSABLE,
    PROCD_ADDRESS,
    PROCD_BINARY,
    PROCD_FORK_LIMIT,
    PROCD_PROCESS_INFO,
    VM_PREREQUISITE,
)
from agent.findings.finding import CONFIRMED, LIKELY, POSSIBLE
from coordinator.explain.clues import sign

_UNREADABLE = "getProcInfo failed on {own|parent|root} PID"
_WINDOWS = r"\.\.\\src|[A-Z]:\\|GetBinaryType|softkill|WINNT|\.exe\b(?<!exec\.exe)|Windows"

SIGNATURES = (
    sign(
        PROCD_PROCESS_INFO,
        LIKELY,
        "on Windows, the ProcD cannot read process information, so no job can start",
        _UNREADABLE,
        near=_WINDOWS,
        fix=(
            "The log does not say why; check each on the node. "
            "(1) Performance counters disabled: `lodctr /q:PerfProc` must say Enabled; "
            "`lodctr /e:PerfProc` enables them. "
            "(2) Counters corrupt, though no registry value disables them: "
            '`typeperf "\\Process(*)\\ID Process" -sc 1` must list processes; `lodctr /R` rebuilds them. '
            "(3) The service's account may not read them or open processes: "
            "`sc qc condor` should show LocalSystem. "
            "(4) Security software blocks condor_procd.exe: look in its log. Then restart HTCondor."
        ),
    ),
    sign(
        PROCD_PROCESS_INFO,
        LIKELY,
        "the ProcD cannot read process information, so no job can start",
        _UNREADABLE,
        "ProcAPI ... {failed|unable|error} ... {/proc|boot time|boottime}",
        fix=(
            "On the node, as HTCondor's user, `cat /proc/self/stat` and the same for the parent daemon must "
            "work: mount /proc, and with hidepid start the daemons as root. On Windows, "
            "rebuild the performance counters with `lodctr /R`."
        ),
    ),
    sign(
        PROCD_PROCESS_INFO,
        LIKELY,
        "Windows' performance counters are disabled or corrupt",
        "unexpected performance counter size",
        "ProcAPI ... failed to get performance info",
        "failed to read performance {text|key}",
        "{unable|failed} to {get|read|open} performance {data|counters}",
    ),
    sign(
        PROCD_FORK_LIMIT,
        LIKELY,
        "the ProcD cannot be forked: the process limit is reached",
        "fork for ... condor_procd failed: resource temporarily unavailable",
    ),
    sign(
        PROCD_BINARY,
        CONFIRMED,
        "condor_procd is missing or cannot be executed",
        (
            "{cannot access specified executable|cannot execute|failed to exec|failed to execute} ... "
            "condor_procd"
        ),
        "condor_procd: {no such file or directory|permission denied|error while loading shared libraries}",
        "PROCD not defined in configuration",
        "condor_procd ... child {failed|failed because exec failed} with errno {2|8|13}",
    ),
    sign(
        PROCD_ADDRESS,
        LIKELY,
        "the ProcD's pipe cannot be made or opened[ at {path}]",
        (
            "mkfifo of {path} error ... "
            "{no such file or directory|permission denied|read-only file system|not supported|not permitted}"
        ),
        "mkfifo of {path} error",
        "failed to initialize {watchdog|} named pipe at {path}",
        "SharedPortEndpoint: failed to bind to {path} {no such file or directory|permission denied}",
        "ProcFamilyServer: could not initialize LocalServer",
        "PROCD_ADDRESS not defined in configuration",
    ),
    sign(
        PROCD_ADDRESS,
        POSSIBLE,
        "the ProcD's pipe is not there[ at {path}]: it could not be made, or the ProcD died",
        "error opening watchdog pipe {path}",
        "error opening ... procd_pipe",
        "ProcFamilyClient: {error initializing LocalClient|failed to start connection with ProcD}",
        "error writing to named pipe: watchdog pipe has closed",
        rivals=(PROCD_BINARY,),
        fix=(
            "Read ProcLog on the node, "
            "and check that the folders of PROCD_ADDRESS and LOCK exist and belong to HTCondor."
        ),
    ),
    sign(
        PROCD_ADDRESS,
        LIKELY,
        "HTCondor cannot use its LOCK folder",
        (
            "{can't|cannot|failed to|unable to} {open|create|bind|get lock on} ... "
            "{/var/lock/condor|/var/run/condor|/run/condor|InstanceLock} ... "
            "{permission denied|no such file or directory}"
        ),
    ),
    sign(
        PROCD_BINARY,
        POSSIBLE,
        "the ProcD did not start, and this line does not say why",
        "unable to {spawn|restart|execute} the ProcD",
        "ProcD has failed",
        "ProcD communication error",
        "restarting the ProcD failed",
        "error received from ProcD",
        "failed to {register itself with the|read response from} ProcD",
        "failed to register the job with the ProcD",
        "procd pid ... exited unexpectedly",
        rivals=(PROCD_PROCESS_INFO, PROCD_ADDRESS, PROCD_FORK_LIMIT),
        fix="Read the lines just before this one, and ProcLog on the node.",
    ),
    sign(
        CGROUP_UNUSABLE,
        LIKELY,
        "the scheduler cannot set up the job's control group",
        (
            "{cannot|can't|couldn't|could not|unable to|failed to} "
            "{create|mount|initialize|init|instantiate|setup|set up|load|find|enable|attach to} ... "
            "{cgroup|cgroups|cpuset}"
        ),
        "cgroup {namespace|controller} {_} {not mounted|is not enabled|not found}",
        "controller {_} is not enabled",
        "{cannot use|failing to use} cgroups",
        "{task|proctrack|jobacct_gather}/cgroup: {unable to|cannot|failed to}",
        "cgroup mountpoint does not align",
        "{could not|failed to} add {process|pid} to {all|} {cgroup|cgroups}",
        "error {setting|chowning|chown'ing|creating|enabling} cgroup",
        "error writing procid ... cgroup",
        "{error|failed} ... cgroup.subtree_control",
        "{cannot|unable to|failed to} ... /sys/fs/cgroup",
        "/sys/fs/cgroup ... {permission denied|read-only file system}",
        "{cgroup|cgroups} ... {not mounted|mountpoint does not exist|not delegated}",
        "Cgroup{Config|Processing|Limit}Error",
        "error tracking family ... via cgroup",
        "cgroup ... {cannot|can't|unable to} connect to dbus",
        "{failed|unable} to {add|attach} ... to ~ cgroup",
        "cgroups {v1|v2|} {is|are} not {supported|available|enabled|writable|writeable}",
        "cannot create ... context for {cgroup/v1|cgroup/v2|proctrack/cgroup|task/cgroup}",
    ),
    sign(
        VM_PREREQUISITE,
        LIKELY,
        "condor_vm-gahp is missing or fails, so the startd cannot offer the VM universe",
        "test of vmgahp for VM_TYPE ... failed",
        "VM universe will be disabled",
        "failed to launch VM universe job",
        "to support vm universe ... must {be|}",
        (
            "{cannot|can't|failed to|unable to} {access|exec|execute|find|start|run} ... "
            "{vm-gahp|vmgahp|VM_GAHP_SERVER}"
        ),
        "VM_GAHP_SERVER ... {is not defined|not found|does not exist|no such file}",
        "VM-gahp server reported an internal error",
        "VMGAHP_ERR {*_}",
        "warning VM-gahp ... {doesn't exist|not executable}",
    ),
    sign(
        VM_PREREQUISITE,
        LIKELY,
        "KVM, libvirt or the bridge is unusable on the node",
        "/dev/kvm ... {no such file|permission denied|does not exist|not found}",
        "could not access KVM kernel module",
        "failed to initialize KVM",
        "kvm: {disabled by bios|no hardware support}",
        "CPU does not support KVM extensions",
        "network default is not active",
        "{LIBVIRT_XML_SCRIPT|VM_NETWORKING_BRIDGE_INTERFACE|VM_MEMORY|VM_TYPE} is not defined",
        "KVM acceleration can not be used",
        "failed to connect socket to ... {libvirt-sock|virtqemud-sock}",
        "failed to {connect to|get connection to} {the|} hypervisor",
        "{unable to add bridge|cannot get interface MTU on} {_}",
        "failed to create libvirt {domain|connection}",
        "is not a bridge {device|interface}",
        "emulator ... does not support virt type kvm",
    ),
)
