"""Each way that an ssh tunnel fails, and its fix."""

from agent.findings.causes.paths import NET_TUNNEL_FAILED
from agent.findings.finding import Finding, evidence
from probes.network import ssh

SITE_RULES = (
    "Check that the site's rules allow ssh tunnels. Other users of a node can reach its loopback ports, "
    "so keep the workload's own authentication on."
)
_NAME_IT = "Name the login node as the nodes know it, with {option}."

# By kind: what follows "ssh from A to B", and the fix.
_FAULTS = {
    ssh.NO_SSH: (
        "cannot start, as there is no ssh",
        "Put OpenSSH's client on the PATH on {here}; a module or a conda environment can supply it.",
    ),
    ssh.BAD_CONFIG: (
        "refuses your own ssh set-up",
        "Correct what ssh names. For permissions: `chmod go-rwx ~/.ssh ~/.ssh/config ~/.ssh/id_*`",
    ),
    ssh.UNRESOLVED: ("cannot resolve that name", _NAME_IT),
    ssh.UNREACHABLE: (
        "cannot connect",
        "If sshd listens on another address, name that with {option}. Another port goes in ~/.ssh/config.",
    ),
    ssh.BUSY: (
        "is turned away before it can log in",
        "sshd is busy (MaxStartups), or bars {here}. Start fewer jobs at once; if one alone fails, ask the "
        "site.",
    ),
    ssh.UNKNOWN_KEY: (
        "does not know that host's key",
        "Run `ssh {host} true` once by hand on {here}, or wherever you have the same ~/.ssh. Check the "
        "fingerprint against the site's, and accept it. ~/.ssh/config must not set UserKnownHostsFile to "
        "/dev/null for it.",
    ),
    ssh.CHANGED_KEY: (
        "is shown another host key than the one in known_hosts",
        "Ask the site whether the key has changed. Only if it has, run `ssh-keygen -R {name}` and then "
        "`ssh {host} true` on {here}, and check the new fingerprint.",
    ),
    ssh.NO_LOGIN: (
        "cannot log in without a prompt",
        "If the site's rules allow it, make a key with no passphrase (`ssh-keygen -t ed25519`), have it on "
        "{here}, and add its .pub line to ~/.ssh/authorized_keys on {there}. A site that wants a password "
        "or a second factor here allows no tunnel from a job.",
    ),
    ssh.FORWARDING_OFF: (
        "logs in, but port forwarding is turned off",
        "That is the site's rule, unless your key's line in ~/.ssh/authorized_keys says `restrict` or "
        "`no-port-forwarding`. Do not work round it: ask the site for open ports instead.",
    ),
    ssh.NOT_LOOPBACK: (
        "would open its port to the whole network, so it was closed",
        "Ask the site to set `GatewayPorts no` or `clientspecified` for sshd on {there}, or for open ports.",
    ),
    ssh.PORT_TAKEN: (
        "finds no port on which it may listen",
        "With --contact-ports, give a wider range. If the ports are free, sshd limits them (PermitListen): "
        "ask the site.",
    ),
    ssh.NOTHING_THERE: (
        "logs in, but does not find the service there",
        "If several login nodes share that name, name the one on which the manager runs, with {option}. "
        "Otherwise check that the manager is running.",
    ),
    ssh.NO_HELPER: (
        "could not be asked for",
        "The node asks through a folder, which it must share with the login node. For workers, "
        "`coordinator tunnels FOLDER` must be running there.",
    ),
    ssh.OTHER: ("fails", "Run `ssh -v {host} true` on {here} to see why."),
}
_NODE_NAMES = "Give the nodes' addresses or ssh port in ~/.ssh/config, if the site lets you ssh to them."


def tunnel_failed(kind: str, words: str, severity: str, host: str = "", option: str = "") -> Finding:
    """Of ssh from the node to `host`, which `option` names; with no host, from the login node to the node."""
    what, fix = _FAULTS.get(kind, _FAULTS[ssh.OTHER])
    if host:
        here, there, target = "the node", host.rpartition("@")[2], host
    else:
        here, there, target = "the login node", "the node", "NODE"
        fix = _NODE_NAMES if "{option}" in fix else fix
    fix = fix.format(here=here, there=there, host=target, name=target.rpartition("@")[2], option=option)
    summary = f"ssh from {here} to {there} {what}"
    return Finding(NET_TUNNEL_FAILED, severity, summary, kind, evidence=evidence(words), fix=fix)
