"""Rules about the job's environment and transfers that need what the login node saw."""

from coordinator.diagnosis.job import noise, prelude, transfer, variable_passing

RULES = (prelude.rule, noise.rule, variable_passing.rule, transfer.rule)
NOTES = (prelude.notes, variable_passing.notes, transfer.notes)
TABLES = (variable_passing.table,)
