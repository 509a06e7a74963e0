"""Addresses and names."""

from agent.findings.finding import Cause

NET_DUPLICATE_ADDRESS = Cause(
    "net.duplicate-address",
    "Two hosts have the same address",
    "Use another address, and ask the site to take this one off one of the two hosts.",
)
NET_WRONG_NETMASK = Cause(
    "net.wrong-netmask",
    "A host's netmask differs from that of the others on its network",
    "Use another address or other nodes, and ask the site to correct the netmask.",
)
NET_SUBNET_CLASH = Cause(
    "net.subnet-clash",
    "The subnet of a container bridge or VPN covers the address",
    "Use another address or other nodes, and ask the site to give the bridge or VPN another subnet.",
)
NET_REVERSE_PATH = Cause(
    "net.reverse-path",
    "Replies have no route, or take another interface than requests and are filtered",
    "Use another address, and ask the site to make the routes symmetric or set rp_filter to 2.",
)
NET_BOUND_ELSEWHERE = Cause(
    "net.bound-elsewhere",
    "The service listens on another address than the one that workers dial",
    "Start the service on the address that workers are given, or on 0.0.0.0.",
)
NET_NO_WORKING_ADDRESS = Cause(
    "net.no-working-address",
    "None of the login node's addresses works",
    "Ask the site which address and ports of the login node are open to compute nodes, then test them "
    "with --address and --port.",
)
DNS_LOOPBACK = Cause(
    "dns.loopback",
    "A host's name resolves to a loopback address",
    "Give workers an address instead of the name, or ask the site to take the name off the 127.x line of "
    "/etc/hosts.",
)
DNS_UNRESOLVED = Cause(
    "dns.unresolved",
    "A name cannot be resolved",
    "Give workers an address instead of the name, or ask the site to add the name to the nodes' DNS or "
    "/etc/hosts.",
)
DNS_MISMATCH = Cause(
    "dns.mismatch",
    "A name leads to an address that fails while another works",
    "Give workers the address that works instead of the name.",
)
NET_DROPPED = Cause(
    "net.dropped",
    "Packets are silently dropped",
    "Use another address, or ask the site to allow TCP from the nodes to this address and port.",
)
NET_PROHIBITED = Cause(
    "net.prohibited",
    "A firewall rejects the connection",
    "Use another address, or ask the site to allow TCP from the nodes to this address and port.",
)
NET_REFUSED = Cause(
    "net.refused",
    "The connection is refused: nothing listens, or a firewall resets it",
    "Check that the service runs and listens on this address and port. If it does, ask the site to open "
    "the port.",
)
NET_NO_ROUTE = Cause(
    "net.no-route",
    "There is no route to the address",
    "Use an address on a network that the nodes are connected to.",
)
NET_HOST_DOWN = Cause(
    "net.host-down",
    "No host has this address on the node's network",
    "Use another address: this one belongs to a network that only looks like the node's.",
)
NET_OWN_ADDRESS = Cause(
    "net.own-address",
    "The address leads to the node itself",
    "Do not give workers a loopback, link-local or container bridge address.",
)
NET_WRONG_PEER = Cause(
    "net.wrong-peer",
    "Something else answers on that address and port",
    "Use another address: from the nodes this one leads to a different host, or through a proxy.",
)
