"""Rules about the paths between a node and the login node."""

from agent.diagnosis.network import addresses, names, ports

RULES = (addresses.rule, names.slow_lookups, names.own_name, ports.rule)
