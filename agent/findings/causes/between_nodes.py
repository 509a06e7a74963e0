"""Between nodes."""

from agent.findings.finding import Cause

NET_LINK_MISSING = Cause(
    "net.link-missing",
    "A network that similar nodes have is missing or down",
    "Keep multi-node jobs off these nodes or use another network, and ask the site to bring the link up.",
)
NET_SPLIT = Cause(
    "net.split",
    "The nodes fall into groups that cannot reach one another",
    "Keep each multi-node job within one group, and ask the site to allow TCP between the groups.",
)
NET_LOSS = Cause(
    "net.loss",
    "Packets between nodes are lost",
    "Keep multi-node jobs off these nodes, and ask the site to check their cables and switch ports.",
)
NET_SLOW_LINK = Cause(
    "net.slow-link",
    "A node's link is far slower than those of the others",
    "Keep multi-node jobs off these nodes, and ask the site to check the speed of their links.",
)
NET_SHARED_BRIDGE = Cause(
    "net.shared-bridge",
    "Several nodes hold the same address on a local bridge",
    "Tell MPI, NCCL or gloo which interface to use, so that they do not try the bridge.",
)
SCHED_LAUNCH_HUNG = Cause(
    "sched.launch-hung",
    "The job started, and its launcher does not come through between its nodes",
    "Keep multi-node jobs off these nodes, and ask the site to allow TCP both ways between all nodes on the "
    "scheduler's network.",
)
