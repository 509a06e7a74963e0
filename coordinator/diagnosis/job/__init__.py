"""Rules about the job's environment and transfers that need what the login node saw."""

from coordinator.diagnosis.job import printed, routes, transfer

RULES = (printed.rule, routes.rule, transfer.rule)
NOTES = (routes.notes, transfer.notes)
TABLES = (routes.table,)
