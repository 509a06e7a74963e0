"""Rules about the job's environment and transfers that need what the login node saw."""

from coordinator.diagnosis.job import bad_settings, job_output, prelude, transfer, variable_passing

RULES = (prelude.rule, job_output.rule, variable_passing.rule, bad_settings.rule, transfer.rule)
NOTES = (prelude.notes, variable_passing.notes, transfer.notes)
TABLES = (variable_passing.table,)
