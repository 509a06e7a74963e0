"""Rules that compare the paths of many nodes."""

from coordinator.diagnosis.network import comparing, coverage, inbound, login, peers

RULES = (login.own_name, login.taken_ports, inbound.rule, peers.rule, coverage.asked_in_vain)
REFINERS = (comparing.beside_the_others, comparing.whose_clock)
NOTES = (coverage.sampled_ports, coverage.passed, coverage.left_untested)
