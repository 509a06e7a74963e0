"""Rules about the job's environment and transfers that need what the login node saw."""

from coordinator.diagnosis.job import bad_settings, job_output, pmi, prelude, transfer, variable_passing

RULES = {
    "environment": [prelude.rule, job_output.rule, variable_passing.rule],
    "job_settings": [bad_settings.rule],
    "pmi": [pmi.rule],
    "transfer": [transfer.rule],
}
NOTES = (prelude.notes, variable_passing.notes)
TABLES = (variable_passing.table,)
