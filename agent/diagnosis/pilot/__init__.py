"""Rules about what a pilot's command line asked for."""

from agent.diagnosis.pilot import addresses, inheritance

RULES = {"addresses": [addresses.rule], "environment": [inheritance.rule]}
