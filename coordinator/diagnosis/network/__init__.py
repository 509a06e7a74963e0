"""Rules that compare the paths of many nodes."""

from coordinator.diagnosis.network import (
    comparing,
    coverage,
    inbound,
    interfaces,
    listeners,
    login,
    matrix,
    peer_names,
    peers,
    tunnels,
)

RULES = {
    "": [login.own_name, login.taken_ports],
    "inbound": [inbound.rule, coverage.asked_in_vain],
    "peers": [
        peers.rule,
        peer_names.rule,
        interfaces.missing_links,
        interfaces.shared_bridges,
        interfaces.rdma_ports,
    ],
    "via_proxy": [tunnels.proxy_rule],
    "tunnel": [tunnels.tunnel_rule],
}
REFINERS = (comparing.beside_the_others, comparing.whose_clock)
NOTES = (coverage.sampled_ports, listeners.notes, matrix.untested_pairs)
TABLES = (matrix.tables,)
