"""A worker's trouble in choosing an interface or an address of its own host."""

from agent.findings.causes.addresses import (
    DNS_LOOPBACK,
    NET_OWN_ADDRESS,
)
from agent.findings.causes.paths import (
    NET_INTERFACE_DIFFERS,
)
from agent.findings.finding import LIKELY, POSSIBLE, WARNING
from coordinator.explain.clues import sign

SIGNATURES = (
    sign(
        NET_INTERFACE_DIFFERS,
        LIKELY,
        "the network interface that was asked for[, {it},] is missing or has no address on this host",
        "{it} is not a valid network interface",
        "interface {it} doesn't have an IPv4 address",
        "unable to find address for: {it}",
        "none match NETWORK_INTERFACE",
        "cannot find a suitable interface",
        "did not find interface matching",
        "network interface {it} specified in ... was not found",
        "error fetching interface information",
        "no such {network interface|interface} {it}",
        "ENABLE_IPV4 is TRUE but no IPv4 address",
        "bootstrap: no socket interface found",
        "NET/Socket: no {usable listening|} interface found",
        "no device found matching ... NCCL",
        "invalid value was given for {btl|oob}_tcp_if",
        "none of the TCP networks specified to be included",
        "no network interfaces were found for out-of-band",
        "no usable network interfaces were found",
        "no such device addr=tcp",
        "network device {it} is not available",
        "NETWORK_INTERFACE ... {does not match|no matching}",
        "failed to determine my IP address using NETWORK_INTERFACE",
        fix=(
            "Run `ip -brief address` on the login node and in a job, "
            "and set the interface separately for each side."
        ),
    ),
    sign(
        NET_INTERFACE_DIFFERS,
        LIKELY,
        "the network interface that was asked for is missing on this host",
        "errno {19|99} {no such device|cannot assign requested address}",
        near="address_by_interface|SIOCGIFADDR|0x8915",
    ),
    sign(
        NET_INTERFACE_DIFFERS,
        LIKELY,
        "the network interface {it} is missing on this host",
        "KeyError: {it}",
        "device {it} does not exist",
        near=r"net_if_addrs|get_ip_interface|Device .(?:ib|eth|en|bond|hsn)\w{1,12}. does",
    ),
    sign(
        DNS_LOOPBACK,
        POSSIBLE,
        "the host's own name resolves to a loopback address; Spark chose another by itself",
        "resolves to a loopback address ... using {_} instead",
        severity=WARNING,
    ),
    sign(
        DNS_LOOPBACK,
        LIKELY,
        "the host's own name resolves to a loopback address, which peers cannot use",
        "{hostname|host name} ... resolves to {a|the|} loopback address",
        "unable to resolve hostname to a local address",
        "could not find any usable IP address for host",
        "{hostname|host} {_} {resolves|resolved} to 127",
    ),
    sign(
        NET_OWN_ADDRESS,
        POSSIBLE,
        "Dask found no route outwards and fell back to an address that workers may not reach",
        "couldn't detect a suitable IP address",
        severity=WARNING,
        fix="Name the interface or host for the scheduler.",
    ),
)
