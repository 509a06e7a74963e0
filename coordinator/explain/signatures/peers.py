"""The ranks of Open MPI, MPICH, NCCL and PyTorch, when they cannot reach each other."""

from agent.findings.causes.addresses import (
    DNS_MISMATCH,
    NET_DROPPED,
)
from agent.findings.causes.jobs import JOB_EXITED_EARLY
from agent.findings.causes.paths import (
    NET_INTERFACE_DIFFERS,
    NET_PEER_BLOCKED,
)
from agent.findings.finding import LIKELY, POSSIBLE
from coordinator.explain.clues import sign

_PEER_DIALS = (
    "open MPI failed to TCP connect to a peer",
    "unable to complete a TCP connection to another process",
    "mca_btl_tcp_endpoint_{complete|start}_connect",
    "mca_oob_tcp_peer_try_connect",
    "{socketStartConnect|socketPollConnect|ncclSocketConnect}: ... {failed|returned|exceeded}",
    "NCCL WARN ... connect to {_}",
    "ncclOsSocketPollConnect to {_} failed",
    "connectFullMesh failed",
    "NCCL WARN ... call to connect ... failed",
    "{ORTE|PRTE} does not know how to route a message",
    "HYDU_sock_connect ... unable to connect from",
    "unable to connect to server ... check for firewalls",
)

SIGNATURES = (
    sign(
        NET_PEER_BLOCKED,
        LIKELY,
        "one of the job's nodes cannot connect to another",
        *_PEER_DIALS,
        unless=r"\A(?!(?s:.*)(?:timed out|no route|unreachable))(?s:.*)refused",
        fix=(
            "Keep the job on a network that all nodes share (`--mca btl_tcp_if_include IF`, "
            "NCCL_SOCKET_IFNAME, GLOO_SOCKET_IFNAME), or ask the site to allow TCP between them."
        ),
    ),
    sign(
        NET_PEER_BLOCKED,
        POSSIBLE,
        "a peer refuses the connection: it has died, or a firewall or the wrong network is in the way",
        *_PEER_DIALS,
        rivals=(JOB_EXITED_EARLY, NET_INTERFACE_DIFFERS),
        fix="Look for an earlier error in the other ranks' output.",
    ),
    sign(
        NET_PEER_BLOCKED,
        POSSIBLE,
        "the job's processes did not all reach each other",
        "MPI processes are unable to reach each other",
        "{ORTE|PRTE} has lost communication with {a remote|its} daemon",
        "help-mca-bml-r2.txt ... unreachable proc",
        "peer process did not complete the initial handshake",
        "daemon has unexpectedly failed after launch",
        "timed out initializing process group in store based barrier",
        "waiting for clients {_} clients joined",
        "{RendezvousTimeoutError|RendezvousConnectionError}",
        "{DistStoreError|RuntimeError}: {socket timeout|wait timeout}",
        "store->get ... {socket timeout|wait timeout}",
        "daemon did not report back when launched",
        "connection to lifeline ... lost",
        "communication retries exceeded",
        "process whose contact information is unknown",
        "pmixp ... send failed ... exceeded the retry limit",
        "proxy call to rank {#_} failed",
        "failed to handshake with a connecting peer",
        rivals=(NET_DROPPED, NET_INTERFACE_DIFFERS, DNS_MISMATCH, JOB_EXITED_EARLY),
    ),
)
