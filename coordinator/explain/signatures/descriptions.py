"""Faults that leave no message, in the words in which people describe them. None is more than possible."""

from agent.findings.causes import environment, jobs, node, paths, transfer
from agent.findings.finding import POSSIBLE, Cause
from coordinator.explain.clues import Signature, sign

_STALLS = "{hang|hangs|stall|stalls|freeze|freezes|time out|times out}"
_CUT = "{lose|loses|dropped|drops|disconnected|disconnect|disconnects|cut|die|dies}"


def _described(cause: Cause, summary: str, *phrases: str, near: str) -> Signature:
    return sign(cause, POSSIBLE, f"by the description, {summary}", *phrases, near=near)


SIGNATURES = (
    _described(
        paths.NET_MTU_BLACKHOLE,
        "small messages pass and large ones do not",
        "{large|larger|big|bigger} {messages|packets|transfers|payloads|files|ones} ~ " + _STALLS,
        _STALLS + " ... {larger|bigger|more} than ~ {#_} {bytes|kB}",
        "ping -s {#_} ~ {fails|does not|doesn't|hangs}",
        near=r"\bsmall|\bmtu\b|jumbo|\bping -s 14",
    ),
    _described(
        paths.NET_IDLE_DROPPED,
        "connections die when they have been quiet",
        _CUT + " ~ after ~ {minutes|hour|hours|seconds} of {inactivity|idleness|silence|idle}",
        "{idle|quiet|inactive} for ~ {minutes|hour|hours|seconds} ~ " + _CUT,
        "{firewall|NAT|gateway} {drops|closes|kills|is dropping} idle",
        near=r"connect|socket|session",
    ),
    _described(
        paths.NET_NAT,
        "the nodes' connections come from another address than their own",
        "{sees|see|seen|arrives|arrive|comes|come} ~ {coming from|from|as} ~ {NAT|gateway} {address|IP}",
        "sees ~ {coming|come|arriving} from {_}",
        near=r"\bNAT|masquerad",
    ),
    _described(
        environment.ENV_MISSING,
        "a variable does not reach the job",
        "{variable|variables} {is|are} {not set|empty|unset|missing|undefined} {in|inside|within} ~ job",
        "{variable|variables} {is|are} not {passed|propagated|forwarded|exported} to",
        "{in|inside} the job echo {_} {prints nothing|is empty|gives nothing}",
        near=r"\b(?:jobs?|qsub|sbatch|srun|condor_submit)\b",
    ),
    _described(
        environment.ENV_MANGLED,
        "a variable's value is cut on its way to the job",
        "{truncated|cut|cut off|split} {at|after} the {first|} {comma|space}",
        "only ~ {before|up to} the first comma",
        near=r"variable|--export|qsub|environment",
    ),
    _described(
        jobs.SCRIPT_LATE_DIRECTIVE,
        "the script's directives have no effect",
        "{SBATCH|PBS} {directives|lines|options} {are|get|were} {being|all|} ignored",
        near=r"script|job",
    ),
    _described(
        node.FS_HUNG,
        "a command waits for ever on a filesystem",
        "{df|ls} {also|just|} {hangs|freezes|never returns}",
        "stuck in {D state|state D|uninterruptible sleep}",
        near=r"\bnodes?\b|mount|nfs|lustre|gpfs",
    ),
    _described(
        node.FS_NOT_SHARED,
        "a folder of the login node is not on the nodes",
        "{is|are} not {mounted|visible} {on|from} the {compute|worker|execute} {node|nodes}",
        near=r"/\w|director|folder",
    ),
    _described(
        paths.CLOCK_SKEW,
        "a host's clock is off",
        "{clock|clocks} ~ {is|was|are|were} ~ {seconds|minutes|hour|hours} {ahead|behind|off|fast|slow}",
        near=r"\bnodes?\b|worker|host|server",
    ),
    _described(
        transfer.TRANSFER_TRUNCATED,
        "large files arrive cut",
        "{file|files|output|outputs} ... {is|are|gets|get|arrives|arrive} {silently|} {truncated|cut off}",
        "{comes back|came back|arrives|stops|stopped} ~ {2147483647|2147483648|4294967295|4294967296} bytes",
        near=r"\d ?Gi?B\b|\b(?:214748364|429496729)\d\b",
    ),
    _described(
        jobs.SCRIPT_EXIT_MASKED,
        "the job counts as a success though its program failed",
        "{COMPLETED|status 0|code 0} ~ {although|though|despite|even when} ~ {crashed|failed|fails|crashes}",
        near=r"\bjob|script",
    ),
    _described(
        transfer.TRANSFER_STAGEOUT_FAILED,
        "the output is stranded on the node",
        "{find|found|are|stay|left|stuck|end up} ~ in ... undelivered",
        near="output|files",
    ),
    _described(
        node.VM_NOT_ADVERTISED,
        "a slot says HasVM and lacks the VM_* attributes",
        "VM_{Type|Memory|AvailNum} ~ {undefined|missing|not advertised}",
        near=r"HasVM",
    ),
)
