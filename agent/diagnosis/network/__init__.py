"""Rules about the paths between a node and the login node."""

from agent.diagnosis.network import addresses, names, path, ports, services

RULES = (
    addresses.rule,
    names.slow_lookups,
    names.own_name,
    ports.passing,
    ports.binding,
    services.rule,
    path.large_packets,
    path.idle_connection,
    path.translation,
    path.clock,
    path.interface_names,
    path.proxies,
)
