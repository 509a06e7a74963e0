"""Lines that look alarming and also appear when all is well."""

from agent.findings.causes.own import LOG_HARMLESS
from agent.findings.finding import CONFIRMED, INFO
from coordinator.explain.clues import Signature, sign


def _harmless(summary: str, *phrases: str, near: str = "") -> Signature:
    return sign(LOG_HARMLESS, CONFIRMED, summary, *phrases, severity=INFO, near=near)


SIGNATURES = (
    _harmless(
        "`.update.ad` is harmless: the starter logs it for healthy jobs too", "failed to open .update.ad"
    ),
    _harmless(
        "the missing ToE tag is harmless: healthy jobs log it too",
        "failed to write ToE tag ... {permission denied|no such file or directory}",
        "can't forward ToE tag",
    ),
    _harmless(
        "the shared port's address file is always missing for a moment while the daemons start",
        "SharedPortEndpoint: failed to open ... shared_port_ad",
        "did not successfully find SharedPortServer address",
    ),
    _harmless(
        "the failed mail to the administrator has no bearing on jobs",
        "failed to exec {/usr|}/bin/{mail|mailx|sendmail}",
        "failed to launch mailer process",
    ),
    _harmless(
        "the hibernation errors have no bearing on jobs",
        "ioctl SIOCETHTOOL GWOL failed",
        "condor_power_state: initialization error",
    ),
    _harmless(
        "the ProcD's complaint about an unregistered family follows the job's end and does not cause it",
        "no family with the given PID is registered",
    ),
    _harmless(
        "the Kerberos error is only one of the methods that were tried in turn",
        (
            "AUTH_ERROR: {cannot resolve network address for KDC|configuration file does not specify default "
            "realm}"
        ),
        near=r"using (?:IDTOKENS|TOKEN|FS|SSL|PASSWORD)",
    ),
    _harmless(
        "only administrators may query a node's daemons directly, so this refusal is ordinary",
        "{DC_AUTHENTICATE|AUTHENTICATE} ... failed to authenticate {with|using} {*_}",
        "required authentication of {_} failed",
        "failed to contact startd",
        "couldn't connect to daemon",
        near=r"condor_fetchlog|condor_status -direct|condor_config_val -name",
    ),
    _harmless(
        "csh always says this in a batch job; `#PBS -S /bin/sh` silences it",
        "no access to tty {inappropriate ioctl for device|bad file descriptor|}",
        "thus no job control in this shell",
    ),
    _harmless(
        "PyTorch tries IPv6 first and then falls back to IPv4",
        "socket cannot be initialized ... address family not supported by protocol",
    ),
    _harmless(
        "NCCL only says that it does without an optional plugin or InfiniBand",
        (
            "NCCL INFO ... {plugin|libibverbs|libnccl} ... "
            "{cannot open shared object file|no such file or directory}"
        ),
        "NCCL INFO ... {no plugin found|failed to open libibverbs}",
    ),
    _harmless(
        "an optional GPU library or MPI component is skipped",
        "could not {load dynamic library|dlopen} ... cannot open shared object file",
        "unable to open ... cannot open shared object file ... ignored",
        "cannot be preloaded ... ignored",
    ),
    _harmless(
        "the worker started before its server, and tries again",
        "is not yet listening errno 111 connection refused",
    ),
    _harmless(
        "Slurm's extern step only holds the allocation; the job's own state is on the other lines",
        "extern extern ... {OUT_OF_MEMORY|OUT_OF_ME} ... 0:125",
        near=r"COMPLETED",
    ),
    _harmless(
        "a control group that cannot be removed after the job has no bearing on it",
        "{cgroup|cgroups} ... {unable to|failed to|error} {remove|removing|delete|destroy} {*_}",
    ),
    _harmless(
        "Slurm's controller has no saved state when it first starts",
        "could not open {node|job|reservation|trigger} state file ... no such file or directory",
    ),
    _harmless(
        "the startd says this before it tests the VM universe; the test's outcome follows",
        "VM-gahp server reported an internal error",
        near=r"VM universe will be tested",
    ),
    _harmless(
        "HTCondor skips a transfer plugin that it cannot run",
        "failed to execute {_} ignoring",
    ),
    _harmless("Dask's dashboard moves to another port by itself", "port 8787 is already in use"),
    _harmless(
        "ssh only notes a new host key, or that it has no terminal",
        "permanently added ... to the list of known hosts",
        "pseudo-terminal will not be allocated",
    ),
)
