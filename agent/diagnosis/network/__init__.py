"""Rules about the paths between a node and the login node."""

from agent.diagnosis.network import addresses, names, path, ports, services

RULES = {
    "addresses": [
        addresses.rule,
        names.slow_lookups,
        names.own_name,
        ports.passing,
        path.interface_names,
        path.slow_connections,
    ],
    "ports": [ports.binding],
    "targets": [services.rule],
    "mtu": [path.large_packets],
    "idle": [path.idle_connection],
    "hello": [path.translation, path.clock],
    "proxy": [path.proxies],
}
