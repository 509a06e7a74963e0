"""Paths and ports."""

from agent.findings.finding import Cause

PORT_CANNOT_BIND = Cause(
    "port.cannot-bind",
    "The ports that a worker needs are in use or not allowed",
    "Choose another port range above 1023, or end the processes that hold these ports.",
)
NET_PORT_RANGE = Cause(
    "net.port-range",
    "Only some ports are reachable",
    "Keep the service on the ports that worked, or ask the site to open the rest.",
)
NET_MTU_BLACKHOLE = Cause(
    "net.mtu-blackhole",
    "Small packets arrive but large ones are lost",
    "Ask the site to make the MTU the same along the path, or to let ICMP 'fragmentation needed' through.",
)
NET_PROXY_ONLY = Cause(
    "net.proxy-only",
    "The address is reached only through the job's proxy",
    "Keep the proxy variables in the job, and this host out of no_proxy. A worker that ignores them, as "
    "most that speak plain TCP do, needs an address that the node reaches directly.",
)
NET_TUNNEL_WORKS = Cause(
    "net.tunnel-works",
    "An ssh tunnel carries the connection",
    "If no port is open and the site's rules allow it, use the settings of `coordinator report --for TOOL`.",
)
NET_TUNNEL_FAILED = Cause(
    "net.tunnel-failed",
    "An ssh tunnel cannot be opened",
    "A tunnel needs ssh on the node, a known host key, a login without a prompt, and port forwarding. "
    "Where the site has turned forwarding off, ask it for open ports instead.",
)
NET_PROXY = Cause(
    "net.proxy",
    "A proxy setting would send the worker's connection elsewhere",
    "Add the login node to no_proxy in the job, or unset the proxy variables there.",
)
NET_IDLE_DROPPED = Cause(
    "net.idle-dropped",
    "An idle connection is dropped",
    "Turn on heartbeats or TCP keep-alive, at a shorter interval than the one that failed.",
)
NET_INBOUND_BLOCKED = Cause(
    "net.inbound-blocked",
    "The login node cannot connect to the node",
    "Let workers connect outwards (in HTCondor, set CCB_ADDRESS), or ask the site to open ports on the "
    "nodes.",
)
NET_PEER_BLOCKED = Cause(
    "net.peer-blocked",
    "Nodes cannot connect to each other",
    "Keep multi-node jobs off these nodes, and ask the site to allow TCP between them.",
)
NET_IPV6_BROKEN = Cause(
    "net.ipv6-broken",
    "A name's IPv6 address fails but its IPv4 address works",
    "Give workers the IPv4 address, or ask the site to fix IPv6 or remove the name's AAAA record.",
)
DNS_SLOW = Cause(
    "dns.slow",
    "Name look-ups take seconds",
    "Give workers an address instead of a name, and ask the site to check the first server in "
    "/etc/resolv.conf.",
)
NET_SLOW_CONNECT = Cause(
    "net.slow-connect",
    "Connections take seconds to open",
    "Allow workers at least 10 s to connect, and ask the site what delays or drops a connection's first "
    "packets.",
)
CLOCK_SKEW = Cause(
    "clock.skew",
    "The node's clock is off",
    "Ask the site to check time synchronisation on the node: tokens, certificates and MUNGE depend on it.",
)
NET_NAT = Cause(
    "net.nat",
    "Connections pass through address translation (NAT)",
    "Let workers open every connection; an address that a worker announces cannot be reached from outside.",
)
NET_INTERFACE_DIFFERS = Cause(
    "net.interface-differs",
    "The working path has different interface names at its two ends",
    "Set the interface separately for the login side and for the workers.",
)
