"""Rules about what a pilot's command line asked for."""

from agent.diagnosis.pilot import addresses, variables

RULES = (addresses.rule, variables.rule)
