"""Rules about the job's environment and transfers that need what the login node saw."""

from coordinator.diagnosis.job import noise, prelude, routes, transfer

RULES = (prelude.rule, noise.rule, routes.rule, transfer.rule)
NOTES = (prelude.notes, routes.notes, transfer.notes)
TABLES = (routes.table,)
