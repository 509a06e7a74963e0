"""Rules about what the scheduler and the job script hand to a worker."""

from agent.diagnosis.job import startup, variables, versions

RULES = (startup.rule, variables.rule, versions.rule)
