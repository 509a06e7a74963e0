"""The vocabulary of a diagnosis: causes, findings, their order, and the JSON of a report. No I/O."""
