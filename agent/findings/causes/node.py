"""ProcD and the node."""

from agent.findings.finding import Cause

NODE_USER_UNKNOWN = Cause(
    "node.user-unknown",
    "The user or home folder does not exist on the node",
    "Ask the site to check the node's user database and home mount.",
)
PROCD_BINARY = Cause(
    "procd.binary",
    "condor_procd is missing or cannot be executed",
    "Ask the site to reinstall HTCondor on the node, or to correct its PROCD setting.",
)
PROCD_PROCESS_INFO = Cause(
    "procd.process-info",
    "Process information cannot be read",
    "Ask the site to mount /proc on the node (on Windows, to rebuild the performance counters with "
    "`lodctr /R`).",
)
PROCD_ADDRESS = Cause(
    "procd.address",
    "HTCondor's process tracker (ProcD) cannot create its pipe",
    "Ask the site to make the folders of PROCD_ADDRESS and LOCK exist on a local disk, writable by HTCondor.",
)
PROCD_FORK_LIMIT = Cause(
    "procd.fork-limit",
    "No more processes can be started",
    "End your leftover processes on the node, or ask the site to raise the process limit.",
)
CGROUP_UNUSABLE = Cause(
    "cgroup.unusable",
    "A control group that the scheduler needs is missing or not delegated",
    "Ask the site to enable and delegate the cpu and memory controllers to the scheduler's daemon.",
)
FS_HUNG = Cause(
    "fs.hung",
    "A mounted filesystem does not answer",
    "Keep jobs off the node, and tell the site which mount hangs.",
)
FS_FULL = Cause(
    "fs.full",
    "A folder is out of space or inodes",
    "Free space there, or point TMPDIR and the job's output at another folder.",
)
FS_NOT_WRITABLE = Cause(
    "fs.not-writable",
    "A folder cannot be written",
    "Point TMPDIR and the job's output at a writable folder, or ask the site to fix this one.",
)
FS_NOEXEC = Cause(
    "fs.noexec",
    "Programs cannot be run from the temporary folder",
    "Point TMPDIR at a filesystem that is mounted without noexec.",
)
FS_NOT_SHARED = Cause(
    "fs.not-shared",
    "A folder of the login node is not shared with the node",
    "Work in a folder on a shared filesystem, or have the scheduler transfer the files.",
)
FS_MAPPED_DRIVE = Cause(
    "fs.mapped-drive",
    "A Windows drive letter belongs to one logon, and jobs do not have it",
    "Use the share's own path in place of the letter, and let the job's account read the share.",
)
FS_TMPDIR_TOO_LONG = Cause(
    "fs.tmpdir-too-long",
    "TMPDIR is too long for Unix socket paths",
    "Set a short TMPDIR, such as /tmp, in the job script, just before the worker starts.",
)
FS_SHM_SMALL = Cause(
    "fs.shm-small",
    "/dev/shm is full, tiny or missing",
    "Remove your leftover files from /dev/shm on the node, or ask the site to clear or enlarge it.",
)
GPU_UNUSABLE = Cause(
    "gpu.unusable",
    "The job cannot use the GPUs that it needs",
    "Run `nvidia-smi` in the job, and compare its GPUs and CUDA version with what your program needs.",
)
CONTAINER_UNUSABLE = Cause(
    "container.unusable",
    "The container runtime cannot start a container",
    "Ask the site to allow user namespaces and FUSE on the node, or to install the runtime's setuid starter.",
)
CRED_MISSING = Cause(
    "cred.missing",
    "A ticket, proxy or token is absent in the job, or ends before the job does",
    "Renew it before you submit, and keep it where the job can read it.",
)
NODE_NO_PYTHON = Cause(
    "node.no-python",
    "The node has no usable Python",
    "Name a Python 3.6 or later that exists on the node with --python.",
)
NODE_LIMIT = Cause(
    "node.limit",
    "A resource limit is too low, or far lower than on the other nodes",
    "Raise it with `ulimit` in the job script, or ask the site to raise the limits of the scheduler's "
    "daemon.",
)
NODE_DIFFERS = Cause(
    "node.differs",
    "This node differs from similar nodes",
    "If jobs fail only there, keep them off the node and tell the site what differs.",
)
NODE_BLACK_HOLE = Cause(
    "node.black-hole",
    "Jobs fail on one node and succeed on the others",
    "Keep jobs off the node, and tell the site.",
)
NODE_AS_ROOT = Cause(
    "node.as-root",
    "The agent ran as root, so a user's permissions are untested",
    "Run the check as an ordinary user too.",
)
VM_NOT_ADVERTISED = Cause(
    "vm.not-advertised",
    "An HTCondor slot says HasVM but lacks the VM attributes",
    "On the node, read StartLog and VMGahpLog, run `condor_vm-gahp -t -M 0 vmtype kvm`, and restart the "
    "startd.",
)
VM_PREREQUISITE = Cause(
    "vm.prerequisite",
    "Something that VM jobs need is missing",
    "Ask the site to check /dev/kvm, condor_vm-gahp, libvirt and the bridge on the node.",
)
