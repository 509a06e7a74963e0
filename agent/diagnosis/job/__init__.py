"""Rules about what the scheduler and the job script hand to a worker."""

from agent.diagnosis.job import variables, versions

RULES = {"environment": [variables.rule, versions.rule]}
