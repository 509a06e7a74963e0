"""Authentication, clocks and users."""

from agent.diagnosis.causes.jobs import SCHED_AUTH
from agent.diagnosis.causes.node import NODE_USER_UNKNOWN
from agent.diagnosis.causes.paths import CLOCK_SKEW
from agent.diagnosis.finding import CONFIRMED, LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        CLOCK_SKEW,
        LIKELY,
        "a credential is refused for its time, so two hosts' clocks disagree",
        "clock skew too great",
        "rewound credential",
        "{certificate|credential|token|proxy|ticket|CRL} {is|} not yet valid",
        "token used before issued",
        "RequestTimeTooSkewed",
        "{certificate|token|credential} ... {issued|valid|starts|created} in the future",
        "{clocks|clock} {are|is|} {out of sync|not synchronized|not synchronised}",
        "{clock|time} {skew|difference} ... {too large|too great|exceeds}",
        "node {node} ... clock ... {ahead|behind} by",
    ),
    sign(
        CLOCK_SKEW,
        LIKELY,
        "file times lie in the future, so the node's clock and the file server's disagree",
        "clock skew detected",
        "modification time ... in the future",
        "time stamp ... s in the future",
        severity=WARNING,
    ),
    sign(
        CLOCK_SKEW,
        LIKELY,
        "MUNGE finds the credential expired as it arrives, so the two clocks disagree",
        "{munge|unmunge} ... expired credential",
        near="DECODED|DECODE_TIME|out of sync clocks",
    ),
    sign(
        CLOCK_SKEW,
        POSSIBLE,
        "MUNGE finds the credential expired: the clocks differ, or the message was long delayed",
        "{munge|unmunge} ... expired credential",
        "check for out of sync clocks",
        "job credential expired",
        "certificate has expired or is not yet valid",
        rivals=(SCHED_AUTH,),
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "MUNGE does not work: munged is not running, or the hosts' keys differ",
        "munge {encode|decode} failed: ... {no such file or directory|connection refused|permission denied}",
        "munge {encode|decode} failed",
        "{munge|unmunge|munged} ... invalid credential",
        "failed to {access|connect to} ... munge.socket",
        "if munged is up restart with",
        "munged: error: {*_}",
        fix=(
            "Run `munge -n | ssh NODE unmunge`. munged must run on both hosts, "
            "with the same key and the same time."
        ),
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "Slurm's daemons do not accept each other's credentials",
        "protocol authentication error",
        "invalid {authentication|job} credential",
        "security violation ... RPC from uid",
        "{slurm_receive_msg|slurm_unpack_received_msg} ... authentication",
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "the daemon has no token that the pool accepts[ for the trust domain {domain}]",
        "will try to get a token request for trust domain {domain}",
        "token request not yet approved",
        "failed to request a new token",
        fix=(
            "The node needs a token whose issuer is the pool's TRUST_DOMAIN. Compare `condor_token_list` and "
            "`condor_config_val TRUST_DOMAIN` on the node with the central manager's: left unset, "
            "TRUST_DOMAIN can differ on every host."
        ),
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "HTCondor found no authentication method that both sides accept",
        "failed to authenticate {with any method|using}",
        "{required|} authentication {with|of|to} ... failed",
        "DC_AUTHENTICATE: ... {authenticate failed|authentication failed|command not authorized}",
        "AUTHENTICATE:{1002|1003|1004|1005|1006}",
        "SECMAN:2010",
        fix=(
            "Run the failing command, or `condor_ping -verbose WRITE`, with `_CONDOR_TOOL_DEBUG=D_SECURITY` "
            "and `-debug`; compare tokens, TRUST_DOMAIN and SEC_*_AUTHENTICATION_METHODS at both ends."
        ),
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "an HTCondor daemon does not authorise its peer[ at level {level}]",
        "permission denied to ... from host ... access level {level}",
        "permission denied to ... from host",
        "received DENIED from server",
        fix=(
            "Add the identity or host that the message names to that level's ALLOW_ setting on the daemon "
            "that refuses it."
        ),
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "PBS does not authenticate the client or host",
        "pbs_iff: {*_}",
        "{pbs_iff|trqauthd} ... {error|failed|not running|cannot|could not}",
        "{could not|cannot|unable to|can not} {connect to|communicate with|contact} trqauthd",
        "auth: {error returned|unable to authenticate}",
        "{qsub|qstat|pbsnodes}: ... invalid credential",
        "access from host not allowed or unknown host",
        "ruserok failed",
        "bad attempt to connect from",
        "unauthorized request ... {host|mom}",
        "cannot connect to server ... errno={15007|15019|15008}",
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "a token or certificate has expired",
        "{token|certificate} {has|is|} expired",
        near=r"condor|slurm|pbs|globus|voms|gsi|x509|\bjobs?\b|schedd|jwt",
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "a ticket, token or proxy certificate is missing or has expired",
        "{proxy|ticket|kerberos credentials|credential|credentials|scitoken|IDTOKEN} {has|have|is|} expired",
        "could not locate valid credential for user",
        "no credential stored for",
        "key has expired",
        "{no kerberos credentials available|no credentials cache found|credentials cache file not found}",
        "credentials cache ... not found",
        "proxy lifetime too short",
        "{could not|couldn't|unable to|can't} {find|read|determine|locate} {a valid|valid|} proxy",
        "invalid proxy file",
        "server not found in kerberos database",
        "failed to process job credential requests",
        "GSS major status: {authentication failed|general failure}",
        "job credentials are not available",
    ),
    sign(
        SCHED_AUTH,
        LIKELY,
        "ssh cannot log in without a password or a known host key",
        "permission denied {publickey|gssapi-keyex|gssapi-with-mic}",
        "host key verification failed",
        "permission denied please try again",
        fix="Make `ssh -o BatchMode=yes HOST true` work between the two hosts.",
    ),
    sign(
        NODE_USER_UNKNOWN,
        CONFIRMED,
        "the node does not know the user[ {user}]",
        "no password entry for user {user}",
        "no passwd entry for user",
        "getpwuid: uid not found",
        "cannot find name for user ID",
        "no user exists for uid",
        "user {user} does not exist in server password file",
    ),
    sign(
        NODE_USER_UNKNOWN,
        LIKELY,
        "the node cannot look the user up",
        "{getpwnam|getpwuid|getpwuid_r|getpwnam_r} ... {failed|not found}",
        "{uid|user} {_} not found {in passwd|on system|on host|in password}",
        "user not found on host",
        "{failed|unable} to {initialize user_priv|determine what user to run|look up user}",
        "unknown userid",
        "I have no name",
        "uid for {_} not found in passwd file",
        "id: ... no such user",
        "{slurmstepd|slurmd|srun}: ... {invalid user id|unable to resolve user}",
        "couldn't determine user account information",
    ),
    sign(
        NODE_USER_UNKNOWN,
        LIKELY,
        "the user's home folder is missing on the node",
        "{could not|cannot|unable to} chdir to home directory",
        "PBS: chdir to {_} failed",
        "{invalid|bad} home directory",
        "home directory {_} {does not exist|not found}",
    ),
)
