"""Host names that do not resolve, resolve slowly, or lead to the wrong address."""

from agent.findings.causes.addresses import (
    DNS_MISMATCH,
    DNS_UNRESOLVED,
)
from agent.findings.causes.paths import (
    DNS_SLOW,
    NET_IPV6_BROKEN,
)
from agent.findings.finding import LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        DNS_SLOW,
        LIKELY,
        "name look-ups take seconds",
        "saw slow DNS query",
        "{getaddrinfo|gethostbyname|getnameinfo|DNS lookup|name lookup|getLocalHost} ... took {#_}",
        "resolving timed out after",
        severity=WARNING,
    ),
    sign(
        DNS_MISMATCH,
        LIKELY,
        "the server and the node disagree about the node's name",
        "is reporting on node ... which pbs_server doesn't know about",
        "address not trusted check entry in server_priv/nodes",
        "hostname ... does not match ... NodeName",
        "a daemon has no recorded node",
        "no match for my hostname ... was found in exec_host2",
    ),
    sign(
        DNS_MISMATCH,
        LIKELY,
        "a host's name and address do not lead to each other",
        "forward resolution of ... {doesn't|does not} match",
        "{reverse|forward} {DNS|} lookup ... {does not match|doesn't match|mismatch}",
        "does not map back to the address",
        "reverse mapping checking getaddrinfo",
        "claims to be in our UidDomain ... does not match",
    ),
    sign(
        NET_IPV6_BROKEN,
        POSSIBLE,
        "IPv6 does not work for this name or host",
        "address family not supported by protocol",
        "address family for hostname not supported",
        "ENABLE_IPV6 is TRUE but no IPv6 address",
        severity=WARNING,
        rivals=(DNS_UNRESOLVED,),
    ),
    sign(
        DNS_UNRESOLVED,
        POSSIBLE,
        "the name {it} has no IPv6 address, which does no harm if its IPv4 address works",
        "IPv6 network addresses of {it} ... cannot be retrieved {gai error 2 name or service not known|}",
        unless=r"IPv4 network addresses",
        severity=WARNING,
    ),
    sign(
        DNS_UNRESOLVED,
        POSSIBLE,
        "sudo cannot resolve this host's own name, and goes on without it",
        "sudo: unable to resolve host {_} {name or service not known|temporary failure in name resolution|}",
        severity=WARNING,
    ),
    sign(
        DNS_UNRESOLVED,
        LIKELY,
        "no name server answers",
        "{connection timed out|} no servers could be reached",
    ),
    sign(
        DNS_SLOW,
        POSSIBLE,
        "a name server does not answer, so look-ups wait for the next",
        "communications error to {_} timed out",
        severity=WARNING,
        near=r"#53",
    ),
    sign(
        DNS_UNRESOLVED,
        LIKELY,
        "a host name cannot be resolved[: {it}]",
        (
            "{could not|couldn't|cannot|can't|unable to|failed to} resolve "
            "{hostname|host name|host address|host} {it}"
        ),
        "UnknownHostException: {it}",
        "getaddrinfo {ENOTFOUND|EAI_AGAIN} {it}",
        "lookup {it} ... no such host",
        "failed to resolve {it} errno",
        "unknown host {it}",
        (
            "{name or service not known|temporary failure in name resolution|nodename nor servname "
            "provided|no address associated with hostname}"
        ),
        "socket.gaierror",
        "socket.herror",
        "unable to {get host address for|obtain my host name}",
        "cannot initialize local hostname",
        "{EAI_NONAME|UnresolvedAddressException}",
        "mom_server_add host {it} not found",
        "{error|fatal} ... host {it} not found",
        "ipv6_getaddrinfo could not look up {it}",
        "failed to get fullhostname from {it}",
        "get_full_hostname failed",
        "network addresses of {it} ... cannot be retrieved",
        "unable to resolve {it}: unknown host",
        "no valid IP address found for",
        "failed to look up {address|host}",
        "unable to resolve {my|local} {host name|hostname}",
        "{gethostbyname|getaddrinfo} {failed|error}",
        "{can't|cannot|failed to|unable to} {find|get|look up|resolve} {IP|IP address} {for|of} {it}",
        "server can't find {it} NXDOMAIN",
        "host {it} not found ... NXDOMAIN",
        "cannot resolve default server host",
        "{host name lookup failure|bad hostname}",
        "no such host is known",
        "forward host lookup failed",
        "control host could not be resolved",
    ),
)
